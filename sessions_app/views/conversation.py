"""The Conversation tab: a stretch of its rows, and any one message in full."""

import json

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.models import Session
from sessions_app.services import conversation, folds
from sessions_app.services.errors import NotFoundError

from . import lines
from .folds import render_fold
from .frame import render_tab
from .http import Context, number, numbers, view

# A page holds the rows in sight, which the browser counts, and a margin above and below them.
IN_SIGHT, MOST_IN_SIGHT, MARGIN = 40, 1000, 40
FOLDS_SHOWN = 30
# Browsers stall on laying out megabytes, so long text comes in pieces: a small one first.
FIRST_PIECE, LATER_PIECE = 20_000, 400_000


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    limit = number(request.GET, "folds", FOLDS_SHOWN)
    audit = folds.audit(session).defer("summary", "body", "window__text", "window__facts")
    context = {"edits": audit[:limit], "fold_count": audit.count(), "next_limit": limit * 2}
    return render_tab(request, session, "conversation", context | _stretch(request.GET, session))


def _stretch(given: QueryDict, session: Session) -> Context:
    """The rows around position `at` (by default the end), or around message `top` if it moved."""
    tracked = conversation.positions(session, numbers(given, "top") + numbers(given, "track"))
    at = tracked.get(number(given, "top", 0)) or number(given, "at", session.length)
    length = min(number(given, "in_sight", IN_SIGHT), MOST_IN_SIGHT) + 2 * MARGIN
    offset = max(min(at - MARGIN, session.length - length), 0)
    page = conversation.page(session, offset=offset, limit=length)
    return {
        "page": page,
        "lines": lines.of(page.rows),
        "start": offset + 1,
        "at": at,
        "tracked": json.dumps(tracked),
    }


@view("GET")
def message(request: HttpRequest, session: Session) -> HttpResponse:
    row = conversation.message(session, number(request.GET, "id"))
    if row.fold:
        return render_fold(request, row.fold, summary=row.text)
    return render(request, "conversation/_message.html", _in_full(session, row))


@view("GET")
def show(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    """Go to a message's row, or to that of the summary that has taken it."""
    at = conversation.message(session, item).position
    at = at or conversation.positions(session, [item]).get(item)
    if at is None:
        raise NotFoundError(_("Message #{id} has no row in the conversation.").format(id=item))
    return redirect(f"{reverse('conversation', args=[session.key])}?at={at}&to={at}")


@view("GET")
def parts(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    row = conversation.message(session, item)
    return render(request, "conversation/_parts.html", _in_full(session, row))


def _in_full(session: Session, row: conversation.Row) -> Context:
    pieces = [
        _piece(part.text, index, 0, FIRST_PIECE)
        | {"part": part, "arguments": list(lines.arguments(part).items())}
        for index, part in enumerate(row.parts)
    ]
    return {"session": session, "row": row, "pieces": pieces}


@view("GET")
def more_text(request: HttpRequest, session: Session, item: int, index: int) -> HttpResponse:
    row = conversation.message(session, item)
    if index >= len(row.parts):
        raise NotFoundError(_("This message has no such part."))
    piece = _piece(row.parts[index].text, index, number(request.GET, "offset"), LATER_PIECE)
    context = {"session": session, "row": row, "piece": piece}
    return render(request, "conversation/_piece.html", context)


def _piece(text: str, index: int, offset: int, length: int) -> Context:
    stop = offset + length
    left = max(len(text) - stop, 0)
    return {"index": index, "text": storable(text[offset:stop]), "stop": stop, "left": left}


@view("GET")
def raw(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    return JsonResponse(
        conversation.message(session, item).message, json_dumps_params={"indent": 2}
    )
