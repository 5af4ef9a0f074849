"""The list of sessions, the first visit, and deleting a session."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.models import Session
from sessions_app.services import demo, families, sessions
from sessions_app.services.records import clearing
from sessions_app.services.reports import costs, session_list

from . import imports
from .adapters import ADAPTERS
from .frame import render_page
from .http import Context, changed, owner, view

PER_PAGE = 50
COLUMNS = {
    "title": _("Session"),
    "project": _("Project"),
    "harness": _("Harness"),
    "model": _("Model"),
    "fill": _("Fill"),
    "cost": _("Cost"),
    "activity": _("Last step"),
}
LARGEST_FIRST = ("fill", "cost", "activity")
UNFILTERED = {"project": _("All projects"), "harness": _("All harnesses"), "model": _("All models")}


@view("GET")
def home(request: HttpRequest) -> HttpResponse:
    if not sessions.of_owner(owner(request)).exists():
        return connect(request)
    query, sort = request.GET.get("q", ""), request.GET.get("sort") or session_list.NEWEST_FIRST
    chosen = {name: request.GET.get(name, "") for name in session_list.FILTERS}
    found = session_list.find(owner(request), search=query, sort=sort, **chosen)
    page = Paginator(families.heads(found), PER_PAGE).get_page(request.GET.get("page"))
    listed = families.gather(page, found)
    shown = [session for head, subagents in listed for session in (head, *subagents)]
    totals = costs.of_sessions(owner(request), shown)
    for session in shown:
        vars(session)["cost"] = totals.get(session.key)
    context = {
        "page": page,
        "families": listed,
        "query": query,
        "filters": [_filter(request, name, value) for name, value in chosen.items()],
        "columns": [_column(name, sort) for name in COLUMNS],
        "harnesses": sessions.harnesses(owner(request)),
    }
    return render_page(request, "sessions/list.html", context)


def _filter(request: HttpRequest, name: str, value: str) -> Context:
    # A value from an old address stays in its menu, where it can be seen and changed.
    choices = sorted({*session_list.choices(owner(request), name), value} - {""}, key=str.casefold)
    label, everything = COLUMNS[name], UNFILTERED[name]
    return {"name": name, "label": label, "all": everything, "value": value, "choices": choices}


def _column(name: str, sort: str) -> Context:
    """A click sorts by it, and a second click the other way."""
    state = {name: "ascending", f"-{name}": "descending"}.get(sort, "")
    descends = state == "ascending" or (not state and name in LARGEST_FIRST)
    onward = f"-{name}" if descends else name
    return {"name": name, "label": COLUMNS[name], "state": state, "sort": onward}


@view("GET")
def connect(request: HttpRequest) -> HttpResponse:
    begun = sessions.of_owner(owner(request)).filter(key=demo.KEY).first()
    context = {
        "demo_session": begun,
        "found": imports.offer(),
        "harnesses": sessions.harnesses(owner(request)),
        "adapters": ADAPTERS,
    }
    return render_page(request, "sessions/welcome.html", context)


@view("GET")
def launched(request: HttpRequest, launch: str) -> HttpResponse:
    """An agent's address is printed before it has a session. A live update ends the wait."""
    if session := sessions.of_launch(owner(request), launch):
        return redirect("session", session.key)
    return render_page(request, "sessions/awaited.html", {})


@view("GET", "POST")
def delete(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "POST":
        sessions.delete(session, for_good=True)
        if request.headers.get("HX-Current-URL", "").endswith(reverse("storage")):
            return changed(str(_("Session deleted.")))
        return HttpResponseClientRedirect(reverse("home"))
    context = {
        "session": session,
        "counts": clearing.counts(owner(request), session),
        "logged": session.messages.filter(written=False).count(),
        "subagents": len(families.subagents(session)),
    }
    return render(request, "sessions/_delete.html", context)
