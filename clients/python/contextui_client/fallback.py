"""A request that is valid and fits, made without the server.

Old steps give way to one message with the person's words, and large results are clipped. The cut
stays where it is until the window is full again, so that the prompt cache holds.
"""

import re
from dataclasses import dataclass
from typing import Any

from . import shapes
from .marks import unmarked
from .shapes import Json

OPENING = (
    "[Summary of earlier messages, not a new request]\n"
    "Earlier steps were left out to fit the context. These are the user's messages among them, "
    "oldest first; where two disagree, the later one holds."
)
SUMMARY, INJECTION = "[Summary of earlier", "[Standing context, not a new request]"
ASIDES = (INJECTION, "[Context notice,")
OURS = re.compile(r"\n\n(?=\[[^\]\n]*, not a new request\])")
# Shares of the room: for the newest steps, and for the person's words.
TAIL, WORDS = 0.3, 0.35
LEAST_CHARS, MOST_STAYING = 400, 20
# The fields in which a reply names a call of an earlier one.
NEEDS = ("tool_use_id", "tool_id", "caller_id", "approval_request_id")
HOSTED = ("tool_search_output", "shell_call_output", "program_output")


@dataclass
class Fallback:
    format: str
    start: int = 0  # of the steps that stay
    first: Any = None  # the message there
    made_at: int | None = None  # the request's length when its start last changed
    head: tuple[int | Json, ...] = ()  # before `start`: the positions that stay, and our message
    chars: int | None = None  # to which the results of that time were clipped

    def request(self, known: list[Any], *, room: int | None, binds: bool) -> list[Any]:
        """`known` is the last known view with the new messages."""
        if self.start and unmarked(known[self.start : self.start + 1]) != [self.first]:
            self.start, self.head, self.chars = 0, (), None
        request = self._made(known, binds=binds)
        if room and shapes.tokens(request) > room:
            self._cut(known, room)
            request = self._made(known, binds=binds)
            while shapes.tokens(request) > room * 0.8 and self.chars != LEAST_CHARS:
                self.chars = max((self.chars or room * 4) // 2, LEAST_CHARS)
                request = self._made(known, binds=binds)
        return request

    def _made(self, known: list[Any], *, binds: bool) -> list[Any]:
        stop = max(self.made_at or 0, self.start)
        old = known[self.start : stop]
        if self.chars:
            old = [_clipped(m, self.chars) if _role(m) == "result" else m for m in old]
        # Thinking is bound to the messages before it, which are no longer those it was made under.
        head = (known[each] if isinstance(each, int) else each for each in self.head)
        return [*head, *(map(shapes.without_thinking, old) if binds else old), *known[stop:]]

    def _cut(self, known: list[Any], room: int) -> None:
        messages = list(map(shapes.as_json, known))
        start = _tail_start(messages, int(room * TAIL))
        self.made_at, self.chars = len(known), None
        roles = list(map(shapes.role, messages[:start]))
        if "reply" not in roles:
            return
        leading = _leading(messages[:start])
        staying = [at for at in range(leading, start) if roles[at] == "stays"]
        text = _summary(messages[leading:start], int(room * WORDS))
        ours = shapes.user_message(self.format, text)
        self.start, self.first = start, unmarked(known[start])
        self.head = (*range(leading), ours, *staying[-MOST_STAYING:])


def _leading(messages: list[Json]) -> int:
    """How many stay ahead of our message. A provider reads nothing before its own compaction."""
    compactions = [at for at, message in enumerate(messages) if shapes.is_compaction(message)]
    rest = range(max(compactions, default=0), len(messages))
    kept = ("stays", "result") if compactions else ("stays",)
    return next((at for at in rest if shapes.role(messages[at]) not in kept), len(messages))


def _role(message: Any) -> shapes.Role:
    return shapes.role(shapes.as_json(message))


def _tail_start(messages: list[Json], room: int) -> int:
    """The start of the oldest reply from which the rest fits, or else of the newest that can be
    parted from what came before."""
    start, needed = 0, set[str]()
    for at in reversed(range(1, len(messages))):
        message, previous = messages[at], messages[at - 1]
        if (room := room - shapes.tokens(message)) < 0 and start:
            break
        is_reply = shapes.role(message) == "reply"
        if is_reply:
            named = list(shapes.strings(message))
            needed |= {text for key, text in named if key in NEEDS}
            needed -= {text for key, text in named if key in ("id", "call_id")}
        is_hosted = previous.get("type") in HOSTED and "id" in previous
        if is_reply and not (needed or is_hosted or shapes.role(previous) == "reply"):
            start = at
    return start


def _summary(messages: list[Json], room: int) -> str:
    """The newest words have the first claim. Our injection may have travelled in a result."""
    pieces = [(shapes.role(m), piece) for m in messages for piece in OURS.split(shapes.words(m))]
    kept = [piece for _role, piece in pieces if piece.startswith(INJECTION)][-1:]
    said = [piece for role, piece in pieces if role == "user" and not piece.startswith(ASIDES)]
    for count, text in enumerate(reversed(said)):
        label = "" if text.startswith(SUMMARY) else "User: "
        line = label + _clip(text, max(room * 2 if count else room * 3, LEAST_CHARS))
        if (room := room - shapes.tokens(line)) < 0 and count:
            kept.append(f"[The user's {len(said) - count} oldest messages do not fit here.]")
            break
        kept.append(line)
    return "\n\n".join([OPENING, *reversed(kept)])


def _clip(text: str, chars: int) -> str:
    if len(text) <= chars + 100 or shapes.is_encoded(text):
        return text
    gap = f"[… {len(text) - chars:,} characters left out to fit the context …]"
    return f"{text[: chars // 2]}\n{gap}\n{text[-(chars // 2) :]}"


def _clipped(value: Any, chars: int) -> Any:
    if isinstance(value, str):
        return _clip(value, chars)
    if isinstance(value, list):
        return [_clipped(inner, chars) for inner in value]
    return {k: _clipped(v, chars) for k, v in value.items()} if isinstance(value, dict) else value
