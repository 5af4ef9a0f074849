"""The Global pins tab, which is also a page of its own, and pinning."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import trigger_client_event

from sessions_app.models import Record, Session
from sessions_app.services import settings
from sessions_app.services.memory import injection
from sessions_app.services.records import pins, records

from . import ranked
from .frame import render_page, render_tab
from .http import changed, flag, number, owner, view


@view("GET")
def listing(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    """Seen from a session, each pin also says whether it is injected there."""
    pinned = list(pins.of_owner(owner(request)))
    preview = injection.preview(session) if session else None
    context = {"entries": ranked.entries(pinned, [record.pk for record in pinned], preview)}
    if session:
        return render_tab(request, session, "pins", context)
    return render_page(request, "pins/page.html", context)


@view("POST")
def pin(request: HttpRequest, session: Session, record_id: int) -> HttpResponse:
    return pin_record(request, session, records.get(session, record_id))


def pin_record(request: HttpRequest, session: Session, record: Record) -> HttpResponse:
    if misfit := pins.pin(session, record):
        return trigger_client_event(_offer_room(request, session, misfit), "changed")
    if record.pin.project_only:
        return changed(_("Pinned, for this project only. Widen it under Global pins."))
    return changed(_("Pinned. It now goes into all your sessions."))


@view("GET")
def make_room(request: HttpRequest, session: Session, record_id: int) -> HttpResponse:
    misfit = pins.misfit(session, pins.get(owner(request), record_id))
    return _offer_room(request, session, misfit) if misfit else changed()


def _offer_room(request: HttpRequest, session: Session, misfit: pins.Misfit) -> HttpResponse:
    # Raising a global setting would not help a session that overrides it.
    overridden = bool(misfit.remedy.keys() & settings.overrides(session).keys())
    context = {"session": session, "misfit": misfit, "overridden": overridden}
    return render(request, "pins/_misfit.html", context)


@view("GET", "POST")
def unpin(request: HttpRequest, record_id: int) -> HttpResponse:
    record = pins.get(owner(request), record_id)
    if request.method == "GET":
        return render(request, "pins/_unpin_orphan.html", {"record": record})
    pins.unpin(record)
    if record.session is None:
        return changed(_("Unpinned."))
    stays = _("Unpinned. It stays a record of “{session}”, and may still be injected there.")
    return changed(stays.format(session=record.session))


@view("POST")
def limit(request: HttpRequest, record_id: int) -> HttpResponse:
    record = pins.get(owner(request), record_id)
    pins.limit_to_project(record, project_only=flag(request.POST, "project_only"))
    return changed()


@view("POST")
def move(request: HttpRequest, record_id: int) -> HttpResponse:
    neighbour, after = number(request.POST, "neighbour"), flag(request.POST, "after")
    pins.move(owner(request), record_id, neighbour=neighbour, after=after)
    return changed()
