"""A quicker proof that old messages have not been edited in place."""

from collections.abc import Iterator
from gc import get_referents
from typing import Any

RECENT = 1000
# This many messages fit a processor's cache, so checking them in turn reads each from memory once.
BATCH = 250


class Witness:
    """Remembers messages that equalled their copies, and the values in each of their dicts and
    lists. Listing those again reads half the memory that `==` does, and memory is the cost.

    It lists no keys, so it would miss a key that is renamed and keeps its value and place. The
    newest messages, which are all of most histories, are therefore compared in full.
    """

    def __init__(self) -> None:
        self._first: Any = None
        self._forget()

    def _forget(self) -> None:
        self._messages: list[Any] = []
        self._copies: list[Any] = []
        self._batches: list[tuple[list[Any], list[Any]]] = []  # containers, and their values

    def starts_with(self, messages: list[Any], copies: list[Any]) -> bool:
        # A harness that builds its messages anew at each step has nothing to remember.
        first = messages[0] if messages else None
        same_objects, self._first = first is self._first, first
        if not (same_objects and self._is_intact(messages, copies)):
            self._forget()
        rest = slice(len(self._messages), len(copies))
        if messages[rest] != copies[rest]:
            return False
        if same_objects:
            for stop in range(rest.start + BATCH, len(copies) - RECENT + 1, BATCH):
                self._remember(messages[stop - BATCH : stop], copies[stop - BATCH : stop])
        return True

    def _is_intact(self, messages: list[Any], copies: list[Any]) -> bool:
        same_lists = _starts(messages, self._messages) and _starts(copies, self._copies)
        return same_lists and all(get_referents(*held) == values for held, values in self._batches)

    def _remember(self, messages: list[Any], copies: list[Any]) -> None:
        # One that is its own copy is not watched: it is sealed, an SDK's object, or holds itself.
        watched = [m for m, copy in zip(messages, copies, strict=True) if m is not copy]
        containers = list(_containers(watched))
        self._messages += messages
        self._copies += copies
        self._batches.append((containers, get_referents(*containers)))


def _starts(whole: list[Any], start: list[Any]) -> bool:
    """Without a slice of `whole`, which would touch every message twice."""
    size = len(start)
    start += whole[size:]
    try:
        return whole == start
    finally:
        del start[size:]


def _containers(values: list[Any]) -> Iterator[Any]:
    while values:
        level = [value for value in values if isinstance(value, dict | list)]
        yield from level
        values = [v for c in level for v in (c.values() if isinstance(c, dict) else c)]
