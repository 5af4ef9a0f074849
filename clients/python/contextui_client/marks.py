"""Cache marks. The server ignores them, so the client sees to it that an edit wastes none.

A provider with marks keeps a prefix only where an earlier request had one, and a mark looks back
no more than 20 blocks. So after an edit, the unchanged start needs a mark of its own.
"""

from collections.abc import Sequence
from typing import Any

from . import shapes
from .mirror import Splice, shared_start
from .shapes import Json

CLAUDE, OPENAI = "cache_control", "prompt_cache_breakpoint"
MOST = 4
# A harness marks its newest messages, and their own look-back covers an edit among them.
NEWEST = 3


def marks_in(value: Any) -> list[Json]:
    if isinstance(value, list):
        return [mark for inner in value for mark in marks_in(inner)]
    if not isinstance(value, dict):
        return []
    own = [{key: value[key]} for key in (CLAUDE, OPENAI) if value.get(key)]
    return marks_in(value.get("content") or value.get("output")) + own


def unmarked(message: Any) -> Any:
    """The message itself if it has no mark."""
    if not marks_in(message):
        return message
    if isinstance(message, list):
        return list(map(unmarked, message))
    return {key: unmarked(inner) for key, inner in message.items() if key not in (CLAUDE, OPENAI)}


def _put(request: list[Any], at: int, mark: Json) -> None:
    """On the last block that takes one, at this position or just before it."""
    for position in reversed(range(max(at - NEWEST, 0), at + 1)):
        message = shapes.as_json(request[position])
        key = "output" if "output" in message else "content"
        content, text = message.get(key), "text" if CLAUDE in mark else "input_text"
        if content and isinstance(content, str):
            is_chat = OPENAI in mark and key == "content" and "type" not in message
            content = [{"type": "text" if is_chat else text, "text": content}]
        if not (content and isinstance(content, list)) or shapes.role(message) == "stays":
            continue
        last = shapes.as_json(content[-1])
        if shapes.type_of(last) not in shapes.THINKING and last.get("text") != "":
            request[position] = message | {key: [*content[:-1], mark | last]}
            return


class Marks:
    def __init__(self) -> None:
        self._last: list[Any] = []  # the last request, without marks of ours
        self._standing: int | None = None  # the position of its newest edit

    def placed(
        self, history: list[Any], splices: Sequence[Splice], plain: list[Any], apart: list[Any]
    ) -> list[Any]:
        """`plain` is the history with its splices, and `apart` the system prompt and tools."""
        # A harness that marks the request later may need all four.
        if not (mark := next(reversed(marks_in(history[-NEWEST:])), None)):
            return plain
        request, last, shift, edited = plain.copy(), self._last, 0, None
        for start, stop, messages in splices:
            shift += len(messages) - (stop - start)
            replaced = marks_in(history[max(start, stop - NEWEST) : stop])
            if replaced and messages:
                _put(request, stop + shift - 1, replaced[-1])
            elif stop > start and stop + shift < len(plain) - NEWEST:
                edited = stop + shift - 1
        intact, wanted = shared_start(last, plain), []
        if intact < len(last) - NEWEST:
            self._standing, wanted = edited, [intact - 1]
        self._last, self._standing = plain, self._standing if edited is None else edited
        wanted = [at for at in (*wanted, self._standing) if at is not None and at >= 0]
        if wanted and CLAUDE in mark:
            # What we are not shown may have a mark.
            unseen = sum(len(marks_in(each)) if each else 1 for each in apart)
            for at in wanted[: max(MOST - unseen - len(marks_in(request)), 0)]:
                _put(request, min(at, len(request) - 1), next(iter(marks_in(request[at:])), mark))
        return request
