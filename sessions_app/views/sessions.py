"""The list of sessions, the first visit, and deleting a session."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from sessions_app.models import Session
from sessions_app.services import demo, families, records, sessions

from . import imports
from .adapters import ADAPTERS
from .frame import render_page
from .http import owner, view

PER_PAGE = 50


@view("GET")
def home(request: HttpRequest) -> HttpResponse:
    if not sessions.of_owner(owner(request)).exists():
        return connect(request)
    query = request.GET.get("q", "")
    found = sessions.of_owner(owner(request), search=query)
    page = Paginator(families.heads(found), PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "families": families.gather(page, found),
        "query": query,
        "harnesses": sessions.harnesses(owner(request)),
    }
    return render_page(request, "sessions/list.html", context)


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


@view("GET", "POST")
def delete(request: HttpRequest, session: Session) -> HttpResponse:
    if request.method == "POST":
        sessions.delete(session)
        return HttpResponseClientRedirect(reverse("home"))
    context = {
        "session": session,
        "counts": records.counts(owner(request), session),
        "logged": session.messages.filter(written=False).count(),
        "subagents": sessions.of_owner(owner(request)).filter(parent=session.key).count(),
    }
    return render(request, "sessions/_delete.html", context)
