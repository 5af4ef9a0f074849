"""Narrowing the view to one kind of message, one tool or some text."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.utils.translation import gettext as _

from sessions_app.engine.matching import is_long_prompt
from sessions_app.engine.outline import CALL, Outline
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import searchable
from sessions_app.models import Session

from .. import log, states
from ..edits import protection
from ..errors import InvalidFieldsError, too_long
from ..state import State

PROTECTED = "protected"
KINDS = (*(kind.value for kind in Kind if kind is not Kind.TOOLS), CALL, PROTECTED)
LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Filter:
    kind: str = ""
    tool: str = ""
    text: str = ""

    def __post_init__(self) -> None:
        if self.kind and self.kind not in KINDS:
            why = _("“{kind}” is not one of: {kinds}.")
            raise InvalidFieldsError({"kind": why.format(kind=self.kind, kinds=", ".join(KINDS))})
        if why := too_long(self.text, LONGEST_TEXT):
            raise InvalidFieldsError({"text": why})

    def __bool__(self) -> bool:
        return bool(self.kind or self.tool or self.text)


EVERYTHING = Filter()


@contextmanager
def applied(session: Session, only: Filter) -> Iterator[tuple[State, Sequence[int]]]:
    """The session's open state, and the indexes of the view's nodes that pass."""
    # Before the lock, so that no step waits for the scan.
    hits = _hits(session, session.created, session.revision, only.text) if only.text else None
    with states.opened(session) as state:
        outline = state.outline
        passing = [] if hits is None else [_standing(outline, hits)]
        if only.kind == PROTECTED:
            passing.append(_standing(outline, protection.protected(session)))
        elif only.kind:
            passing.append(outline.kinds.get(only.kind, []))
        if only.tool:
            passing.append(outline.tools.get(only.tool, []))
        everything = range(len(outline.nodes))
        yield state, sorted(set(passing[0]).intersection(*passing[1:])) if passing else everything


def _standing(outline: Outline, items: set[int]) -> list[int]:
    return [outline.indexes[item] for item in outline.indexes.keys() & items]


@lru_cache(maxsize=8)
def _hits(session: Session, _created: datetime, _revision: int, text: str) -> set[int]:
    """Kept for each revision, since every scroll asks again."""
    with states.opened(session) as state:
        ours = [
            n for n in state.view.nodes if n.covers or n.kind is Kind.INJECTION or is_long_prompt(n)
        ]
    # The log's search column is empty for what we wrote, has the reasoning that we dropped, and of
    # a system prompt only what has changed.
    logged = set(log.containing(session, text).values_list("item", flat=True))
    entries, wanted = log.entries(session, ours), text.strip().casefold()
    found = {e.node.item for e in entries if wanted in searchable(e.content.transcript).casefold()}
    return logged.difference(node.item for node in ours) | found
