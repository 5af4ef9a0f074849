"""Searching the history of one session, or of all."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from sessions_app.models import Session
from sessions_app.services.errors import InvalidFieldsError
from sessions_app.services.memory import search

from .frame import render_page
from .http import owner, view

EXCERPT_CHARS = 240


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    return render_page(request, "search/page.html", {})


@view("GET")
def hits(request: HttpRequest, session: Session | None = None) -> HttpResponse:
    """The search runs as the person types, so a half-written regex is an answer, not a failure."""
    query = _asked(request)
    if not query.text.strip():
        return HttpResponse()
    within = None if request.GET.get("scope") == "all" else session
    try:
        found = search.search(within, query) if within else search.everywhere(owner(request), query)
    except InvalidFieldsError as error:
        return render(request, "search/_hits.html", {"problem": " ".join(error.fields.values())})
    context = {"found": found, "everywhere": within is None, "continued": bool(query.cursor)}
    return render(request, "search/_hits.html", context)


def _asked(request: HttpRequest) -> search.Query:
    return search.Query(
        request.GET.get("q", ""),
        "regex" if request.GET.get("mode") == "regex" else "keyword",
        excerpt_chars=EXCERPT_CHARS,
        cursor=request.GET.get("cursor", ""),
    )
