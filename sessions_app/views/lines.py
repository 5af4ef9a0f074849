"""A message in one line: what was said, which tools were called, and what they returned."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sessions_app.engine.extract import TARGET_KEYS
from sessions_app.engine.parts import Part
from sessions_app.engine.text import storable
from sessions_app.services.conversation import Row

LENGTH = 220
MOST_PHRASES = 6
# Longer arguments are shown as they came, unparsed.
LONGEST_PARSED = 20_000
# A message stands out when it holds at least this many tokens.
HEAVY = 500


class Phrase(NamedTuple):
    text: str
    tool: str = ""
    is_call: bool = False


@dataclass(frozen=True)
class Line:
    row: Row
    phrases: list[Phrase]

    @property
    def failed(self) -> bool:
        return any(part.failed for part in self.row.parts)

    @property
    def heavy(self) -> bool:
        return self.row.tokens >= HEAVY


def of(rows: Sequence[Row]) -> list[Line]:
    tools: dict[str, str] = {}
    lines = []
    for row in rows:
        tools |= {call.call_id: call.name for call in row.content.of("call")}
        lines.append(Line(row, list(_phrases(row, tools))))
    return lines


def _phrases(row: Row, tools: dict[str, str]) -> Iterator[Phrase]:
    parts = row.content.of("text", "call", "result") or row.parts
    for part in parts[:MOST_PHRASES]:
        if part.type == "call":
            yield Phrase(_short(_target(part)), _short(part.name), is_call=True)
        else:
            yield Phrase(_short(part.text), _short(tools.get(part.call_id, "")))


def _short(text: str) -> str:
    return storable(" ".join(text[: 4 * LENGTH].split())[:LENGTH])


def _target(call: Part) -> str:
    named = arguments(call)
    return next((named[key] for key in TARGET_KEYS if key in named), call.text)


def arguments(call: Part) -> dict[str, str]:
    """A call's arguments by name, or nothing if they are not a JSON object of modest size."""
    if call.type != "call" or len(call.text) > LONGEST_PARSED:
        return {}
    try:
        parsed = json.loads(call.text)
    except (ValueError, RecursionError):
        return {}
    pairs = parsed.items() if isinstance(parsed, dict) else ()
    return {storable(name): storable(_as_text(value)) for name, value in pairs}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
