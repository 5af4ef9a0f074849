"""Bounds on JSON from outside: far above what real sessions bring, and within 2 GB of memory."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from sys import getsizeof
from typing import Any

from pydantic_core import from_json

# Far from where Python's recursion ends.
DEEPEST = 100
# Two bytes of JSON can become seventy in memory, so a limit on size is not enough.
MOST_VALUES, VALUES_PER_OBJECT = 10_000_000, 3
MOST_MESSAGES = 500_000
# One emoji makes Python hold all of a text in four bytes a character.
MOST_TEXT = 384 * 2**20
CHUNK = 2**20
NESTING = (dict, list)


def loads(data: bytes, *, constant: Callable[[str], Any] = float) -> Any:
    """The fast parser needs less memory, but it holds up other threads, and refuses half
    characters, which we keep."""
    if not CHUNK < len(data) < MOST_TEXT // 8:
        with suppress(ValueError):
            return from_json(data, allow_inf_nan=False, cache_strings="keys")
    return json.loads(data.decode(), parse_constant=constant, object_hook=_let_others_run)


def _let_others_run(value: Any) -> Any:
    return value


def shallow(value: Any) -> Any:
    """The value, if it is nested no deeper than the limit."""
    level = [value] if isinstance(value, NESTING) else []
    for _ in range(DEEPEST - 1):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, NESTING)
        ]
        if not level:
            return value
    raise RecursionError


def too_much_text(value: Any, *, size: int) -> bool:
    """`size` is that of its JSON."""
    return size * 4 > MOST_TEXT and sum(_text_sizes(value)) > MOST_TEXT


def _text_sizes(value: Any) -> Iterator[int]:
    if isinstance(value, NESTING):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _text_sizes(inner)
    elif isinstance(value, str):
        yield len(value) if value.isascii() else getsizeof(value)


def too_many_values(data: bytes) -> bool:
    """Told without parsing. Marks within strings are discounted only where that could matter."""
    if len(data) * VALUES_PER_OBJECT <= MOST_VALUES * 2 or _marks(data) <= MOST_VALUES:
        return False
    plain = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = inside = 0
    for start in range(0, len(plain), CHUNK):
        pieces = plain[start : start + CHUNK].split(b'"')
        count += _marks(b"".join(pieces[inside::2]))
        inside ^= (len(pieces) - 1) % 2
        if count > MOST_VALUES:
            return True
    return False


def _marks(data: bytes) -> int:
    return data.count(b",") + data.count(b"[") + VALUES_PER_OBJECT * data.count(b"{")
