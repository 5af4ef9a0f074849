"""The Overview tab: how the requests grew, what weighs most, and what could go."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from sessions_app.engine.meter import Meter
from sessions_app.engine.weights import UNSEEN, in_real_tokens, no_tokens
from sessions_app.models import Session
from sessions_app.services import settings
from sessions_app.services.edits import trims
from sessions_app.services.reports import breaks, conversation, costs, overview, requests, schemas

from . import lines
from .frame import render_tab
from .http import ACTOR, Context, flag, number, numbers, queued, view
from .names import CHANGE_NAMES, KIND_NAMES, MARKS, why_broken

PER_PAGE = 50


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    broken, chosen = breaks.of_session(session), number(request.GET, "request", 0)
    context = {
        "breaks": broken,
        "broken": next((each for each in broken if each.request == chosen), None),
        "has_requests": session.steps.filter(sent=True).exists(),
        "first": number(request.GET, "first", 0),
        "last": number(request.GET, "last", 0),
        "marks": MARKS,
    }
    below = _request(request, session, chosen) if chosen else _present(session)
    return render_tab(request, session, "overview", context | below)


def _present(session: Session) -> Context:
    heaviest, offered = overview.heaviest(session), schemas.of_session(session)
    return {
        "spending": costs.spending(session.owner, session=session),
        "schemas": offered,
        "schema_tokens": sum(schema.tokens for schema in offered),
        "unused_tokens": sum(schema.tokens for schema in offered if not schema.calls),
        "heavy_lines": lines.of(heaviest.messages),
        "tools": heaviest.tools,
        "suggestions": overview.suggestions(session),
    }


def _request(request: HttpRequest, session: Session, chosen: int) -> Context:
    offset = number(request.GET, "offset", 0)
    found = requests.detail(session, chosen, offset=offset, limit=PER_PAGE)
    whole = request.GET.get("show") == "all"
    longest = found.messages.count if whole else max(found.added.count, found.removed.count)
    return {
        "detail": found,
        "whole": whole,
        "cause": found.request.broken_by and CHANGE_NAMES[found.request.broken_by],
        "sent": lines.of(found.messages.rows) if whole else [],
        "added": lines.of(found.added.rows),
        "removed": lines.of(found.removed.rows),
        "earlier": max(offset - PER_PAGE, 0) if offset else None,
        "later": offset + PER_PAGE if offset + PER_PAGE < longest else None,
        "final": max(longest - 1, 0) // PER_PAGE * PER_PAGE,
    }


@view("GET")
def newest(request: HttpRequest, session: Session) -> HttpResponse:
    count = len(requests.of_session(session))
    return redirect(reverse("overview", args=[session.key], query={"request": count}))


@view("GET")
def chart(request: HttpRequest, session: Session) -> HttpResponse:
    """In the shape that request-chart.js draws."""
    first, last = number(request.GET, "first", 0), number(request.GET, "last", 0)
    broken = {each.request: why_broken(each) for each in breaks.of_session(session)}
    listed = requests.of_session(session)[max(first - 1, 0) : last or None]
    shown, scale = requests.sample(listed, broken), Meter(**session.meter).scale
    sizes = [
        in_real_tokens(r.by_kind, r.usage["prompt"], scale) if r.usage else r.by_kind for r in shown
    ]
    kinds = [
        {"kind": kind, "label": KIND_NAMES[kind], "values": values}
        for kind in (UNSEEN, *no_tokens())
        if any(values := [each.get(kind, 0) for each in sizes])
    ]
    reported = [entry.usage["prompt"] if entry.usage else None for entry in shown]
    return JsonResponse(
        {
            "x": {"label": _("Request"), "values": [entry.number for entry in shown]},
            "kinds": kinds,
            "estimated": {"label": _("Estimated"), "values": [entry.tokens for entry in shown]},
            "reported": {"label": _("Reported"), "values": reported},
            "marks": [next((m for m in MARKS if m in entry.changes), None) for entry in shown],
            "breaks": [broken.get(entry.number) for entry in shown],
            "breakLabel": _("Cache break"),
            "limit": settings.of_session(session).limit(session),
        }
    )


@view("GET", "POST")
def suggestion(request: HttpRequest, session: Session) -> HttpResponse:
    """One that would cost reasoning too is shown first, even if nobody asked to see it."""
    ids = numbers(request.POST or request.GET, "ids")
    preview = trims.preview(session, ids)
    if request.method == "GET" or (preview.reasoning_freed and not flag(request.POST, "seen")):
        return render(request, "overview/_preview.html", {"session": session, "preview": preview})
    trims.queue(session, ids, actor=ACTOR)
    later = _("Trims queued. They apply at the next step.")
    return queued(session, at_once=_("Results trimmed."), later=later, effect=preview)


@view("GET")
def message(request: HttpRequest, session: Session, item: int) -> HttpResponse:
    """A message of a past request, which the conversation may no longer hold."""
    context = {"session": session, "row": conversation.message(session, item)}
    return render(request, "overview/_message.html", context)


@view("GET")
def schema(request: HttpRequest, session: Session) -> HttpResponse:
    found = schemas.named(session, request.GET.get("name", ""))
    return render(request, "overview/_schema.html", {"schema": found})
