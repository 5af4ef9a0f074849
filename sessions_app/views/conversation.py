"""The Conversation tab, and the stretch of its rows that is in sight."""

import json
from collections import defaultdict
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from sessions_app.engine.nodes import Node
from sessions_app.engine.text import storable
from sessions_app.models import Session
from sessions_app.services.edits import audit
from sessions_app.services.reports import conversation, filters, scrolling
from sessions_app.services.reports.filters import Filter

from . import lines
from .frame import render_tab
from .http import Context, number, numbers, view

# The browser counts the rows in sight, except for the first page.
IN_SIGHT, MOST_IN_SIGHT = 30, 1000
FOLDS_SHOWN = 30
# A minimap's bar is this long, of 100, at least.
SHORTEST_BAR = 12


@view("GET")
def tab(request: HttpRequest, session: Session) -> HttpResponse:
    limit = number(request.GET, "folds", FOLDS_SHOWN)
    context = {
        "groups": audit.newest(session, limit),
        "fold_count": audit.count(session),
        "next_limit": limit * 2,
        "only": _filter(request.GET),
        "kinds": filters.KINDS,
        "tools": scrolling.tools(session),
        "preamble": conversation.page(session, limit=0).preamble,
    }
    # A live update has fetched its rows already.
    if "HX-Request" not in request.headers:
        context |= _stretch(request.GET, session)
    return render_tab(request, session, "conversation", context)


@view("GET")
def rows(request: HttpRequest, session: Session) -> HttpResponse:
    return render(request, "conversation/_stretch.html", _stretch(request.GET, session))


def _filter(given: QueryDict) -> Filter:
    return Filter(
        given.get("kind", ""), given.get("tool", ""), storable(given.get("q", "")).strip()
    )


def _stretch(given: QueryDict, session: Session) -> Context:
    opened = [
        item for name in ("message", "trim", "first", "last") for item in numbers(given, name)
    ]
    top, slot, at, turn = (number(given, name, 0) for name in ("top", "slot", "at", "turn"))
    if opened and not (top or slot or at or turn):
        top = opened[0]
    only = _filter(given)
    stretch = scrolling.around(
        session,
        scrolling.Aim(top, slot, at, turn),
        in_sight=min(number(given, "in_sight", IN_SIGHT), MOST_IN_SIGHT),
        only=only,
        track=[top, *opened, *numbers(given, "track")],
    )
    return {
        "session": session,
        "only": only,
        "stretch": stretch,
        "lines": lines.of(stretch.page.rows),
        "tracked": json.dumps({item: place._asdict() for item, place in stretch.tracked.items()}),
        "bars": _bars(stretch.peaks),
    }


def _bars(peaks: Sequence[Node]) -> list[tuple[str, str]]:
    """One SVG path for each kind. Lengths go by the square root, so no giant hides the rest."""
    heaviest = max([lines.HEAVIEST, *(node.tokens for node in peaks)])
    paths: defaultdict[str, str] = defaultdict(str)
    for y, node in enumerate(peaks):
        length = max(round(100 * (node.tokens / heaviest) ** 0.5), SHORTEST_BAR)
        paths[node.kind] += f"M0 {y}h{length}v.7H0z"
    return list(paths.items())
