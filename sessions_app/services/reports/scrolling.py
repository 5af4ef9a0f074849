"""The stretch of rows that the Conversation tab holds, and where it lies among them all.

A position counts the view's messages; a slot counts those that pass the filter. Both start at 1.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sessions_app.engine.nodes import Node
from sessions_app.engine.outline import Outline
from sessions_app.models import Session

from . import conversation, filters
from .filters import Filter

MARGIN = 20
PEAKS = 120


@dataclass(frozen=True)
class Aim:
    """Which row comes first in sight: the first of these that is given, or else the end."""

    item: int = 0
    slot: int = 0
    position: int = 0
    turn: int = 0


class Place(NamedTuple):
    position: int
    slot: int


@dataclass(frozen=True)
class Stretch:
    page: conversation.Page
    start: int  # its first row's slot
    at: int  # the slot aimed at
    tracked: dict[int, Place]  # by item
    peaks: list[Node]


def around(
    session: Session, aim: Aim, *, in_sight: int, only: Filter, track: Sequence[int]
) -> Stretch:
    with filters.applied(session, only) as (state, shown):
        outline, length = state.outline, in_sight + 2 * MARGIN
        at = _slot(outline, shown, aim)
        offset = max(min(at - MARGIN, len(shown) - length), 0)
        found = {item: index for item in track if (index := outline.find(item)) is not None}
        tracked = {item: Place(i + 1, bisect_left(shown, i) + 1) for item, i in found.items()}
        page = conversation.page(session, offset=offset, limit=length, only=only)
        return Stretch(page, offset + 1, at, tracked, outline.peaks(shown, PEAKS))


def _slot(outline: Outline, shown: Sequence[int], aim: Aim) -> int:
    if (index := outline.find(aim.item)) is not None:
        return bisect_left(shown, index) + 1
    if aim.slot:
        return aim.slot
    if aim.position:
        return bisect_left(shown, aim.position - 1) + 1
    if 0 < aim.turn <= len(outline.turns):
        return bisect_left(shown, outline.turns[aim.turn - 1]) + 1
    return len(shown)


def tools(session: Session) -> list[str]:
    """The names of the tools that the view calls."""
    with filters.applied(session, filters.EVERYTHING) as (state, _shown):
        return sorted(state.outline.tools, key=str.casefold)
