"""Bounds on JSON from outside, far above what real sessions bring."""

from typing import Any

# Far from where Python's recursion ends.
DEEPEST = 100
# Two bytes of JSON can become seventy in memory, so a limit on size is not enough.
MOST_VALUES = 10_000_000
CHUNK = 2**20
NESTING = (dict, list)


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


def too_many_values(data: bytes) -> bool:
    """Told without parsing. Marks within strings are discounted only where that could matter."""
    if len(data) <= MOST_VALUES or _marks(data) <= MOST_VALUES:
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
    return sum(map(data.count, (b",", b"[", b"{")))


def let_others_run(value: Any) -> Any:
    """A JSON hook that does nothing. Without one, a long document holds up every other thread."""
    return value
