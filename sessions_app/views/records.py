"""The Records tab."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from sessions_app.models import Session
from sessions_app.services.edits import folds
from sessions_app.services.errors import ConflictError, InvalidFieldsError, RefusedError
from sessions_app.services.memory import injection
from sessions_app.services.records import clearing, pins, records

from . import ranked
from .frame import render_tab
from .http import ACTOR, Context, changed, flag, number, owner, queued, rejected, view

SHOWN = 40


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    query, limit = request.GET.get("q", ""), number(request.GET, "limit", SHOWN)
    found = records.of_session(session, search=query)
    shown, preview = list(found[:limit]), injection.preview(session)
    entries = ranked.entries(shown, session.records.values_list("id", flat=True), preview)
    ranges = records.ranges(session, shown)
    for entry in entries:
        entry.range = ranges.get(entry.record.pk)
    ranked.draw_line(entries)
    context = {
        "entries": entries,
        "query": query,
        "found": found.count(),
        "next_limit": limit * 5,
    }
    return render_tab(request, session, "records", context)


@view("GET", "POST")
def create(request: HttpRequest, session: Session) -> HttpResponse:
    typed = _typed(request)
    context = {"session": session, "typed": typed}
    if request.method == "GET":
        return render(request, "records/_create.html", context)
    try:
        records.create(session, summary=typed["summary"], description=typed["description"])
    except InvalidFieldsError as error:
        return rejected(request, "records/_create.html", context, error)
    return changed(_("Record added."))


@view("GET", "POST")
def edit(request: HttpRequest, record_id: int, session: Session | None = None) -> HttpResponse:
    """Without a session it is a pin, which may have outlived its own."""
    record = records.get(session, record_id) if session else pins.get(owner(request), record_id)
    context: Context = {"session": session, "record": record}
    if request.method == "GET":
        opened = {"typed": record, "version": record.version}
        return render(request, "records/_edit.html", context | opened)
    version = request.POST.get("version")
    context |= {"typed": _typed(request), "version": version}
    try:
        records.update(record, **_typed(request), version=version)
    except InvalidFieldsError as error:
        return rejected(request, "records/_edit.html", context, error)
    except ConflictError as error:
        # Now that the person has seen the other text, saving again replaces it.
        context |= {"conflict": True, "version": record.version}
        return rejected(request, "records/_edit.html", context, error)
    return changed()


def _typed(request: HttpRequest) -> dict[str, str]:
    return {name: request.POST.get(name, "") for name in ("summary", "description")}


@view("POST")
def move(request: HttpRequest, session: Session, record_id: int) -> HttpResponse:
    neighbour, after = number(request.POST, "neighbour"), flag(request.POST, "after")
    records.move(session, record_id, neighbour=neighbour, after=after)
    return changed()


@view("GET", "POST")
def delete(request: HttpRequest, session: Session, record_id: int) -> HttpResponse:
    record = records.get(session, record_id)
    if request.method == "GET":
        context = {"session": session, "record": record}
        found = records.ranges(session, [record]).get(record.pk)
        return render(request, "records/_delete.html", context | _fold_offer(session, found))
    undo = reverse("restore-record", args=[session.key, record.pk])
    if flag(request.POST, "fold"):
        offer = _fold_offer(session, records.ranges(session, [record]).get(record.pk))
        records.delete_and_fold(session, record, actor=ACTOR)
        at_once = _("Record deleted, and its messages folded.")
        later = _("Record deleted. Its fold applies at the next step.")
        return queued(session, at_once=at_once, later=later, undo=undo, effect=offer.get("preview"))
    records.delete(record)
    return changed(_("Record deleted."), undo=undo)


@view("POST")
def restore(request: HttpRequest, session: Session, record_id: int) -> HttpResponse:
    records.restore(session, record_id)
    return changed(_("Record restored."))


def _fold_offer(session: Session, found: records.Range | None) -> Context:
    if found is None:
        return {}
    try:
        return {"preview": folds.preview(session, first=found.first, last=found.last)}
    except RefusedError as error:
        return {"problem": str(error)}


@view("GET", "POST")
def clear(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    """Clear one session's records or, having asked a second time, every session's."""
    with_pins = flag(request.POST, "pins")
    if request.method == "POST" and (session or flag(request.POST, "sure")):
        gone = clearing.clear(owner(request), session, pins=with_pins)
        count = gone.records + gone.pins
        message = ngettext("{count} record removed.", "{count} records removed.", count)
        undo = reverse("restore-records", args=[session.key] if session else [])
        return changed(message.format(count=count), undo=undo if count else "")
    template = "records/_clear.html" if request.method == "GET" else "records/_clear_again.html"
    counts = clearing.counts(owner(request), session)
    return render(request, template, {"session": session, "counts": counts, "pins": with_pins})


@view("POST")
def restore_cleared(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    clearing.restore(owner(request), session)
    return changed(_("Records restored."))
