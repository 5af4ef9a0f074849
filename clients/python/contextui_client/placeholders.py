"""What cannot travel as JSON is described to the server in its place, and stays as it is here."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from .connection import LARGEST_BODY, plain

# Each is within the server's limits, with room for the step around a message.
DEEPEST, MOST_MARKS, PART_BYTES = 90, 2_000_000, 16 * 2**20
# The longest string and list that stay whole; each pair is tried until the message is small enough.
ALLOWANCES = ((LARGEST_BODY, MOST_MARKS), (1_000_000, 1000), (1000, 30))


class Placeholders:
    """Only the offending value is replaced, so that the server still sees calls and results."""

    def __init__(self) -> None:
        self._originals: dict[str, Any] = {}

    def message(self, message: Any) -> Any:
        sendable = self.value(message)
        return sendable if isinstance(sendable, dict) else {"opaque": self._placeholder(message)}

    def value(self, value: Any) -> Any:
        for chars, entries in ALLOWANCES:
            reduced = self._reduce(value, chars, entries, within=())
            text = json.dumps(reduced)
            if len(text) < LARGEST_BODY - PART_BYTES and sum(map(text.count, ",[{")) < MOST_MARKS:
                return reduced
        return self._placeholder(value)

    def restore(self, value: Any) -> Any:
        """An undo hands messages back, and must not hand back our description of them."""
        if not self._originals:
            return value
        if isinstance(value, list):
            return [self.restore(inner) for inner in value]
        if isinstance(value, dict):
            inner = {key: self.restore(inner) for key, inner in value.items()}
            return inner["opaque"] if inner.keys() == {"opaque"} and inner != value else inner
        return self._originals.get(value, value) if isinstance(value, str) else value

    def _reduce(self, value: Any, chars: int, entries: int, *, within: tuple[int, ...]) -> Any:
        if isinstance(value, str):
            return value if len(value) <= chars else self._placeholder(value, ends=chars // 2)
        if _is_scalar(value):
            return value
        if len(within) >= DEEPEST or id(value) in within:
            return self._placeholder(value)
        within = (*within, id(value))
        if isinstance(value, list | tuple) and len(value) <= entries:
            return [self._reduce(inner, chars, entries, within=within) for inner in value]
        if isinstance(value, dict) and len(value) <= entries and all(map(_is_scalar, value)):
            return {k: self._reduce(v, chars, entries, within=within) for k, v in value.items()}
        try:
            return self._reduce(plain(value), chars, entries, within=within)
        except TypeError, ValueError:
            return self._placeholder(value)

    def _placeholder(self, value: Any, *, ends: int = 0) -> str:
        text = f"[{type(value).__name__} {_fingerprint(value)}, not sent to contextui]"
        if ends:
            text = f"{value[:ends]}\n{text}\n{value[-ends:]}"
        self._originals[text] = value
        return text


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float)


def _fingerprint(value: Any) -> str:
    """The same after a restart, where it can be, so that the message keeps its folds."""
    try:
        described = repr(value)
    except Exception:
        described = object.__repr__(value)
    return hashlib.blake2b(described.encode(errors="replace"), digest_size=8).hexdigest()


def in_parts(messages: list[Any]) -> Iterator[list[Any]]:
    part: list[Any] = []
    used = 0
    for message in messages:
        size = len(json.dumps(message))
        if part and used + size > PART_BYTES:
            yield part
            part, used = [], 0
        part.append(message)
        used += size
    yield part
