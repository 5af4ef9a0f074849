"""The Memory tab, and its chain of windows."""

from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Session, Window
from sessions_app.services.edits import handoffs, windows
from sessions_app.services.errors import RefusedError
from sessions_app.services.memory import notes

from .frame import render_tab
from .http import Context, changed, number, owner, queued, view
from .lines import LENGTH
from .settings import SettingsForm

WINDOWS_SHOWN = 12


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    others = notes.of_session(session).exclude(path=notes.WORKING)
    context = {
        "working_path": notes.WORKING,
        "working": notes.text_of(session, notes.WORKING),
        "working_chars": notes.WORKING_CHARS,
        "notes": others.defer("text").annotate(start=Left("text", LENGTH)),
        "ours": notes.OURS,
        "form": SettingsForm(owner(request), session, "memory"),
    }
    limit = number(request.GET, "windows", WINDOWS_SHOWN)
    return render_tab(request, session, "memory", context | _chain(session, limit))


def _chain(session: Session, limit: int) -> Context:
    planned = session.windows.exclude(edit=None).order_by("-id").select_related("edit")
    return {
        "requested": windows.requested(session).first(),
        "windows": planned.defer("text", "whole", "facts", "edit__summary")[:limit],
        "next_limit": limit * 2 if planned.count() > limit else None,
    }


@view("GET")
def handoff(request: HttpRequest, session: Session, window_id: int) -> HttpResponse:
    window = windows.get(session, window_id)
    context = {"session": session, "window": window, "texts": windows.texts(window)}
    return render(request, "memory/_handoff.html", context)


@view("GET", "POST")
def new_window(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "POST":
        windows.request(session, Window.Trigger.PERSON)
        later = _("Requested. The new window opens at the next step.")
        return queued(session, at_once=_("The new window is open."), later=later)
    try:
        context: Context = {"preview": handoffs.preview(session)}
    except RefusedError as error:
        context = {"problem": str(error)}
    return render(request, "memory/_new_window.html", context | {"session": session})


@view("POST")
def withdraw(request: HttpRequest, session: Session) -> HttpResponse:
    windows.withdraw(session)
    return changed()
