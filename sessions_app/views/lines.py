"""A message in one line: what was said, which tools were called, and what they returned."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from sessions_app.engine import calls
from sessions_app.engine.marks import Opening, without_heading
from sessions_app.engine.parts import Kind, Part
from sessions_app.engine.summaries.extract import LEGEND
from sessions_app.engine.text import storable
from sessions_app.models import Edit
from sessions_app.services.reports.conversation import Row

LENGTH = 220
MOST_PHRASES = 3
# Longer arguments are shown as they came, unparsed.
LONGEST_PARSED = 20_000
# A message stands out when it holds at least this many tokens, and more so past the second.
HEAVY, HEAVIEST = 1000, 5000
ASIDES = {"note": Opening.NOTE.header(), "notice": Opening.NOTICE.header()}


class Phrase(NamedTuple):
    text: str
    tool: str = ""
    calls: int = 0
    target: str = ""  # of the call that a result answers


@dataclass(frozen=True)
class RowLine:
    row: Row
    phrases: list[Phrase]

    @property
    def failed(self) -> bool:
        return any(part.failed for part in self.row.parts)

    @property
    def weight(self) -> str:
        if self.row.tokens >= HEAVIEST:
            return "heaviest"
        return "heavy" if self.row.tokens >= HEAVY else ""


def purpose(row: Row) -> str:
    """What a message of ours is for, where its kind does not say."""
    if row.fold and row.fold.is_handoff:
        return "checkpoint" if row.fold.source == Edit.Source.SLIDING else "handoff"
    if row.kind is Kind.INJECTION:
        return next((name for name, header in ASIDES.items() if row.text.startswith(header)), "")
    return ""


def of(rows: Sequence[Row]) -> list[RowLine]:
    asked: dict[str, Part] = {}
    lines = []
    for row in rows:
        asked |= row.calls | {call.call_id: call for call in row.content.of("call") if call.call_id}
        lines.append(RowLine(row, list(_phrases(row, asked))))
    return lines


def _phrases(row: Row, asked: dict[str, Part]) -> Iterator[Phrase]:
    if (name := purpose(row)) or row.kind is Kind.SUMMARY:
        # The row's label says what the heading would.
        told = without_heading(row.text).removeprefix(ASIDES.get(name, "")).lstrip()
        yield Phrase(_short(told.partition("\n")[2] if told.startswith(LEGEND) else told))
        return
    made = row.content.of("call")
    said = row.content.of("text", "result") or ([] if made else row.parts)
    if said and all(part.type == "reasoning" and not part.text.strip() for part in said):
        yield Phrase(_("(Reasoning that the provider does not show)"))
    for part in said[:MOST_PHRASES]:
        if call := asked.get(part.call_id):
            yield Phrase(
                _short(part.text), _short(call.name), target=_short(calls.short_target(call))
            )
        elif text := _short(part.text):
            yield Phrase(text)
    for tool in list(dict.fromkeys(call.name for call in made))[:MOST_PHRASES]:
        targets = [
            _short(calls.short_target(call) or call.text) for call in made if call.name == tool
        ]
        yield Phrase(_short(", ".join(targets)), _short(tool), calls=len(targets))


def _short(text: str) -> str:
    return storable(" ".join(text[: 4 * LENGTH].split())[:LENGTH])


def arguments(call: Part) -> dict[str, str]:
    """A call's arguments by name, or nothing if they are not a JSON object of modest size."""
    is_modest = call.type == "call" and len(call.text) <= LONGEST_PARSED
    pairs = calls.arguments(call).items() if is_modest else ()
    return {storable(name): storable(_as_text(value)) for name, value in pairs}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
