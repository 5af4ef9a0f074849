"""One message in full, and what can be done with it."""

import json
from pathlib import PurePosixPath

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from sessions_app.engine.calls import PATH_KEYS
from sessions_app.engine.parts import Part
from sessions_app.engine.text import storable
from sessions_app.models import Session
from sessions_app.services.edits import protection, trims
from sessions_app.services.errors import InvalidFieldsError, NotFoundError, RefusedError
from sessions_app.services.records import records
from sessions_app.services.reports import conversation
from sessions_app.services.reports.conversation import Row

from . import lines, pins, rendering
from .folds import render_fold
from .http import ACTOR, Context, changed, flag, number, queued, rejected, view

# Browsers stall on laying out megabytes, so long text comes in chunks: a small one first.
FIRST_CHUNK, LATER_CHUNK = 20_000, 400_000
MOST_PARTNERS = 10
LANGUAGE_OF_ARGUMENT = {"command": "bash", "cmd": "bash"}
FILE_ARGUMENTS = ("content", "old_string", "new_string", "old_str", "new_str", "file_text")


@view("GET")
def message(request: HttpRequest, session: Session) -> HttpResponse:
    row, form = conversation.message(session, number(request.GET, "id")), request.GET.get("as")
    if row.fold and not form:
        return render_fold(request, row.fold, summary=row.text, row=row)
    if form == "json":
        text = storable(json.dumps(row.message, indent=2, ensure_ascii=False))
        shown = {"json": rendering.code(text[:FIRST_CHUNK], "json"), "cut": text[FIRST_CHUNK:]}
    else:
        form = "text" if form == "text" else ""
        shown = _in_full(session, row, rendered=not form) | _partners(
            session, row, rendered=not form
        )
    context = {"session": session, "row": row, "form": form}
    return render(request, "conversation/_message.html", shown | context)


@view("GET")
def show(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    """Go to a message's row, or to that of the summary that has taken it."""
    conversation.message(session, item)
    at = conversation.positions(session, [item]).get(item)
    if at is None:
        raise NotFoundError(_("Message #{id} has no row in the conversation.").format(id=item))
    return redirect(f"{reverse('conversation', args=[session.key])}?at={at}&to={at}")


@view("GET")
def parts(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    row = conversation.message(session, item)
    return render(request, "conversation/_parts.html", _in_full(session, row, rendered=True))


def _in_full(session: Session, row: Row, *, rendered: bool) -> Context:
    chunks = [_part(row, index, row.calls, rendered=rendered) for index in range(len(row.parts))]
    pictures = list(rendering.pictures(row.message)) if row.content.of("image") else []
    return {"session": session, "row": row, "chunks": chunks, "pictures": pictures}


def _partners(session: Session, row: Row, *, rendered: bool) -> Context:
    """The calls that it answers, or the results of those that it makes."""
    own = {part.call_id: part for part in row.content.of("call", "result")}
    found = [
        _part(other, index, own, rendered=rendered)
        for other in conversation.partners(session, row.id, most=MOST_PARTNERS)
        for index, part in enumerate(other.parts)
        if part.type in ("call", "result") and part.call_id in own
    ]
    return {"asked" if row.content.of("result") else "answers": found}


def _part(row: Row, index: int, calls: dict[str, Part], *, rendered: bool) -> Context:
    part = row.parts[index]
    chunk: Context = _chunk(row, index, 0, FIRST_CHUNK) | {"part": part}
    if not rendered or chunk["left"]:
        return chunk
    if part.type in ("text", "reasoning"):
        return chunk | {"prose": rendering.markdown(chunk["text"])}
    if part.type == "result" and part.call_id in calls and not part.failed:
        return chunk | {"text": rendering.code(chunk["text"], _language(calls[part.call_id]))}
    languages = LANGUAGE_OF_ARGUMENT | dict.fromkeys(FILE_ARGUMENTS, _language(part))
    named = lines.arguments(part).items()
    return chunk | {"arguments": [(k, rendering.code(v, languages.get(k, ""))) for k, v in named]}


def _language(call: Part) -> str:
    """That of the file which the call names. Most extensions are a language's short name."""
    named = lines.arguments(call)
    path = next((named[key] for key in PATH_KEYS if key in named), "")
    return PurePosixPath(path).suffix.removeprefix(".")


@view("GET")
def more_text(request: HttpRequest, session: Session, item: int, index: int) -> HttpResponse:
    row = conversation.message(session, item)
    if index >= len(row.parts):
        raise NotFoundError(_("This message has no such part."))
    chunk = _chunk(row, index, number(request.GET, "offset"), LATER_CHUNK)
    return render(request, "conversation/_chunk.html", {"session": session, "chunk": chunk})


def _chunk(row: Row, index: int, offset: int, length: int) -> Context:
    text, stop = row.parts[index].text, offset + length
    place = {"item": row.id, "index": index, "stop": stop, "left": max(len(text) - stop, 0)}
    return place | {"text": storable(text[offset:stop])}


@view("GET")
def raw(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    return JsonResponse(
        conversation.message(session, item).message, json_dumps_params={"indent": 2}
    )


@view("GET", "POST")
def trim(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    given = request.POST if request.method == "POST" else request.GET
    context: Context = {"session": session, "item": item}
    # Once the pane is open, only its figures change.
    template = "conversation/_trimmed.html" if "keep" in given else "conversation/_trim.html"
    try:
        context["keep"] = keep = number(given, "keep", trims.kept_by_default(session))
        preview = trims.preview(session, [item], keep=keep)
        if request.method == "GET":
            return render(request, template, context | {"preview": preview})
        trims.queue(session, [item], keep=keep, actor=ACTOR)
    except RefusedError as error:
        if request.method == "GET":
            return render(request, template, context | {"problem": str(error)})
        return rejected(request, "conversation/_trimmed.html", context, error)
    later = _("Trim queued. It applies at the next step.")
    return queued(session, at_once=_("Trimmed."), later=later, effect=preview)


@view("POST")
def protect(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    protection.change(session, item, protected=flag(request.POST, "protected"))
    context = {"session": session, "row": conversation.message(session, item)}
    return render(request, "conversation/_protect.html", context)


@view("GET", "POST")
def record(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    template, pinned = "conversation/_record.html", flag(request.POST or request.GET, "pinned")
    context = {"session": session, "pinned": pinned}
    if request.method == "GET":
        return render(
            request,
            template,
            context | {"typed": records.texts_of_message(session, item, pinned=pinned)},
        )
    typed = {name: request.POST.get(name, "") for name in ("summary", "description")}
    try:
        made = records.create_from_message(session, item, **typed)
    except InvalidFieldsError as error:
        return rejected(request, template, context | {"typed": typed}, error)
    if pinned:
        return pins.pin_record(request, session, made)
    return changed(_("Record added."))
