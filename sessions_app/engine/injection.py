"""What the injection says and where it goes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from .marks import Label, Opening
from .nodes import Node
from .parts import Kind
from .text import clip


class Reason(StrEnum):
    """Why a pin or record is left out."""

    OFF = "off"
    IMPORTED = "imported"
    PIN_COUNT = "pin_count"
    RECORD_COUNT = "record_count"
    BUDGET = "budget"
    REPEAT = "repeat"
    SUMMARIZING = "summarizing"
    ABANDONED = "abandoned"
    IN_VIEW = "in_view"
    SHOWN = "shown"
    WAITING = "waiting"


# A record that stands in a block is taken out for these.
OUTDATED = (Reason.IN_VIEW, Reason.SHOWN)


class Line(NamedTuple):
    source: str  # "custom", "pin" or "record"; in a block of its own, "note", "notice" or "content"
    record: int
    text: str


class Block(NamedTuple):
    """One injected message, and the item that it stays behind."""

    node: int
    anchor: int
    lines: Sequence[Line]

    @property
    def is_notice(self) -> bool:
        return self.lines[0].source == "notice"

    @property
    def is_folded_along(self) -> bool:
        """Whether it leaves the view with the step that it follows."""
        return self.lines[0].source in ("notice", "content")


class Candidate(NamedTuple):
    record: int
    summary: str
    description: str
    turn: int = 0  # the request of an automatic record that nobody has touched
    held_back: Reason | None = None

    @property
    def text(self) -> str:
        return f"{self.summary} — {self.description}" if self.description else self.summary

    def within(self, length: int) -> str:
        """A long summary leaves room for the description, which often holds the outcome."""
        room = max(length * 3 // 5, length - len(self.text) + len(self.summary))
        text = clip(self._replace(summary=clip(self.summary, room)).text, length)
        return f"{text} (a past turn, #{self.turn})" if self.turn else text


class Limits(NamedTuple):
    pins: int | None
    records: int
    chars: int  # in all records together
    chars_per_record: int


def write(lines: Sequence[Line], *, before: Sequence[Line] = ()) -> str:
    """The text of a block; numbering goes on from the lines injected `before` it."""
    number = sum(line.source != "custom" for line in before)
    rows = [Opening.INJECTION.header()]
    for line in lines:
        number += line.source != "custom"
        rows.append(line.text if line.source == "custom" else _row(line, number))
    return "\n".join(rows)


def _row(line: Line, number: int) -> str:
    return f"{number}. {Label.PIN if line.source == 'pin' else Label.RECORD}: {line.text}"


def texts(blocks: Sequence[Sequence[Line]]) -> list[str]:
    before: list[Line] = []
    written = []
    for lines in blocks:
        written.append(write(lines, before=before))
        before += lines
    return written


@dataclass
class Composition:
    """The injection as it would be written afresh."""

    limits: Limits
    lines: list[Line] = field(default_factory=list)
    left_out: dict[int, Reason] = field(default_factory=dict)


def record_chars(lines: Iterable[Line]) -> int:
    return sum(len(line.text) for line in lines if line.source == "record")


def _refusal(line: Line, listed: Sequence[Line], limits: Limits) -> Reason | None:
    """Why this line cannot follow those."""
    if any(line.text == other.text for other in listed):
        return Reason.REPEAT
    count = sum(line.source == other.source for other in listed)
    if line.source != "record":
        is_past = line.source == "pin" and limits.pins is not None and count >= limits.pins
        return Reason.PIN_COUNT if is_past else None
    if count >= limits.records:
        return Reason.RECORD_COUNT
    return Reason.BUDGET if record_chars([*listed, line]) > limits.chars else None


def compose(
    custom: str, pins: Sequence[Candidate], records: Sequence[Candidate], limits: Limits
) -> Composition:
    """The custom text and the pins, whole; then records in their order, until one does not fit."""
    result, stopped = Composition(limits, [Line("custom", 0, custom)] if custom else []), None
    for pin in pins:
        line = Line("pin", pin.record, pin.text)
        _list(result, line, _refusal(line, result.lines, limits))
    for record in records:
        line = Line("record", record.record, record.text)
        reason = record.held_back or stopped or (Reason.REPEAT if _repeats(line, result) else None)
        if not reason:
            line = line._replace(text=record.within(limits.chars_per_record))
            reason = _refusal(line, result.lines, limits)
            stopped = None if reason is Reason.REPEAT else reason
        _list(result, line, reason)
    return result


def _repeats(line: Line, result: Composition) -> bool:
    return any(line.text == other.text for other in result.lines)


def _list(result: Composition, line: Line, reason: Reason | None) -> None:
    if reason:
        result.left_out[line.record] = reason
    else:
        result.lines.append(line)


def arrange(
    wanted: Composition, standing: list[Block], *, stale: bool, edited: bool, is_free: bool
) -> tuple[list[Block], list[Line]]:
    """The blocks that stay put, and the lines of a new one. A rewrite costs the cache, so it needs
    a cause: the person acted (`stale`), words were taken back, the person's own text is not whole,
    an edit has outdated a record (`edited`), or an edit has paid for it already (`is_free`)."""
    lines = [line for block in standing for line in block.lines]
    reasons = {wanted.left_out.get(line.record) for line in lines}
    rewrite = (
        stale
        or Reason.ABANDONED in reasons
        or any(line not in wanted.lines for line in lines if line.source == "custom")
        or (edited and not reasons.isdisjoint(OUTDATED))
        or (is_free and any(line not in wanted.lines for line in lines))
    )
    if (rewrite or not standing) and lines != wanted.lines:
        return [], wanted.lines
    added: list[Line] = []
    for line in wanted.lines:
        is_new = all(line.record != other.record for other in lines)
        if is_new and not _refusal(line, lines + added, wanted.limits):
            added.append(line)
    return standing, added


def place(branch: Sequence[Node]) -> int | None:
    """The gap for a new block: before a new request, or else after the step's last result."""
    for position in reversed(range(len(branch))):
        node = branch[position]
        if node.results and branch[-1].kind is not Kind.ASSISTANT:
            return len(branch)
        if node.kind is Kind.PERSON and not node.results:
            return position
    return None


def place_in_system(branch: Sequence[Node]) -> int:
    """The gap after the system messages that open a history."""
    return next((at for at, node in enumerate(branch) if node.kind is not Kind.SYSTEM), len(branch))
