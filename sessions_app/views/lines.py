"""A message in one line: what was said, which tools were called, and what they returned."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import NamedTuple

from sessions_app.engine import budget
from sessions_app.engine.excerpts import PATH_KEYS
from sessions_app.engine.extract import TARGET_KEYS, without_heading
from sessions_app.engine.parts import Kind, Part
from sessions_app.engine.text import storable
from sessions_app.models import Edit
from sessions_app.services import asides
from sessions_app.services.conversation import Row

LENGTH = 220
MOST_PHRASES = 3
LONGEST_PATH = 24
# Longer arguments are shown as they came, unparsed.
LONGEST_PARSED = 20_000
# A message stands out when it holds at least this many tokens, and more so past the second.
HEAVY, HEAVIEST = 1000, 5000
ASIDES = {"note": asides.NOTE_HEADER, "notice": budget.HEADER}


class Phrase(NamedTuple):
    text: str
    tool: str = ""
    calls: int = 0
    target: str = ""  # of the call that a result answers


@dataclass(frozen=True)
class Line:
    row: Row
    phrases: list[Phrase]

    @property
    def failed(self) -> bool:
        return any(part.failed for part in self.row.parts)

    @property
    def weight(self) -> str:
        return "heaviest" if self.row.tokens >= HEAVIEST else "heavy" * (self.row.tokens >= HEAVY)


def purpose(row: Row) -> str:
    """What a message of ours is for, where its kind does not say."""
    if row.fold and hasattr(row.fold, "window"):
        return "checkpoint" if row.fold.source == Edit.Source.SLIDING else "handoff"
    if row.kind is Kind.INJECTION:
        return next((name for name, header in ASIDES.items() if row.text.startswith(header)), "")
    return ""


def of(rows: Sequence[Row]) -> list[Line]:
    calls: dict[str, Part] = {}
    lines = []
    for row in rows:
        calls |= row.calls | {call.call_id: call for call in row.content.of("call") if call.call_id}
        lines.append(Line(row, list(_phrases(row, calls))))
    return lines


def _phrases(row: Row, asked: dict[str, Part]) -> Iterator[Phrase]:
    if name := purpose(row):
        # The row's label says what the heading would.
        yield Phrase(_short(without_heading(row.text).removeprefix(ASIDES.get(name, ""))))
        return
    calls = row.content.of("call")
    said = row.content.of("text", "result") or ([] if calls else row.parts)
    for part in said[:MOST_PHRASES]:
        if call := asked.get(part.call_id):
            yield Phrase(_short(part.text), _short(call.name), target=_short(_target(call)))
        elif text := _short(part.text):
            yield Phrase(text)
    for tool in list(dict.fromkeys(call.name for call in calls))[:MOST_PHRASES]:
        targets = [_short(_target(call) or call.text) for call in calls if call.name == tool]
        yield Phrase(_short(", ".join(targets)), _short(tool), calls=len(targets))


def _short(text: str) -> str:
    return storable(" ".join(text[: 4 * LENGTH].split())[:LENGTH])


def _target(call: Part) -> str:
    named = arguments(call)
    key = next((key for key in TARGET_KEYS if key in named), "")
    target = named.get(key, "")
    if key not in PATH_KEYS or len(target) <= LONGEST_PATH:
        return target
    # A row has room for little, and it is a path's end that tells files apart.
    return PureWindowsPath(target).name or target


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
