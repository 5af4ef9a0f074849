"""What the injection says and where it goes."""

from collections.abc import Sequence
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
    WAITING = "waiting"


class Line(NamedTuple):
    source: str  # "custom", "pin" or "record"; in a block of its own, "note" or "notice"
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


class Candidate(NamedTuple):
    record: int
    summary: str
    description: str
    chosen: bool = True  # written, edited or ranked by the person
    held_back: Reason | None = None

    @property
    def text(self) -> str:
        return f"{self.summary} — {self.description}" if self.description else self.summary

    def within(self, length: int) -> str:
        """A long summary leaves room for the description, which often holds the outcome."""
        room = max(length * 3 // 5, length - len(self.text) + len(self.summary))
        return clip(self._replace(summary=clip(self.summary, room)).text, length)


class Limits(NamedTuple):
    pins: int
    records: int
    chars: int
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

    custom: str
    limits: Limits
    shown: int = 0  # characters of the custom text
    listed: list[Line] = field(default_factory=list)
    left_out: dict[int, Reason] = field(default_factory=dict)

    @property
    def lines(self) -> list[Line]:
        text = self.custom if self.shown == len(self.custom) else f"{self.custom[: self.shown]}…"
        return [Line("custom", 0, text), *self.listed] if self.shown else self.listed

    @property
    def room(self) -> int:
        return self.limits.chars - len(write(self.lines))

    def grow_custom(self, most: int) -> None:
        others = len(write(self.listed)) + len("\n")
        room = self.limits.chars - others
        fits = len(self.custom) if len(self.custom) <= room else room - len("…")
        self.shown = max(self.shown, min(fits, most))

    def offer(self, line: Line, *, most: int, too_many: Reason) -> Reason | None:
        """List the line whole, or say why not."""
        if any(line.text == other.text for other in self.listed):
            return Reason.REPEAT
        if sum(line.source == other.source for other in self.listed) >= most:
            return too_many
        if len("\n" + _row(line, len(self.listed) + 1)) > self.room:
            return Reason.BUDGET
        self.listed.append(line)
        return None


def compose(
    custom: str, pins: Sequence[Candidate], records: Sequence[Candidate], limits: Limits
) -> Composition:
    """Share out the budget: half to the custom text, then pins, then records in their order."""
    result = Composition(custom, limits)
    result.grow_custom(max(limits.chars // 2, limits.chars_per_record))
    for pin in pins:
        line = Line("pin", pin.record, pin.text)
        if reason := result.offer(line, most=limits.pins, too_many=Reason.PIN_COUNT):
            result.left_out[pin.record] = reason
    _offer_records(result, records)
    result.grow_custom(len(custom))
    return result


def _offer_records(result: Composition, records: Sequence[Candidate]) -> None:
    limits, stopped = result.limits, None
    for record in records:
        reason = stopped or record.held_back
        if not reason:
            if not record.chosen:
                # What the person typed is never cut for a record that nobody asked for.
                result.grow_custom(len(result.custom))
            line = Line("record", record.record, record.within(limits.chars_per_record))
            reason = result.offer(line, most=limits.records, too_many=Reason.RECORD_COUNT)
            stopped = None if reason is Reason.REPEAT else reason
        if reason:
            result.left_out[record.record] = reason


def limits_for(custom: str, pins: Sequence[Candidate], limits: Limits) -> Limits:
    """Limits, raised in round steps, under which all of these pins are injected."""
    limits = limits._replace(pins=max(limits.pins, len(pins)))
    while Reason.BUDGET in compose(custom, pins, [], limits).left_out.values():
        limits = limits._replace(chars=limits.chars // 100 * 100 + 100)
    return limits


def arrange(
    wanted: Composition, placed: list[Block], standing: list[Block], *, stale: bool, is_free: bool
) -> tuple[list[Block], list[Line]]:
    """The blocks that stay put, and the lines of a new one. A rewrite costs the cache, so it needs
    a cause: the person acted (`stale`), words were taken back, or an edit has paid (`is_free`)."""
    lines = [line for block in standing for line in block.lines]
    rewrite = (
        stale
        or standing != placed[: len(standing)]
        or any(wanted.left_out.get(line.record) is Reason.ABANDONED for line in lines)
        or (is_free and any(line not in wanted.lines for line in lines))
    )
    if (rewrite or not standing) and lines != wanted.lines:
        return [], wanted.lines
    return standing, _additions(standing, wanted.lines, wanted.limits)


def _additions(blocks: Sequence[Block], wanted: Sequence[Line], limits: Limits) -> list[Line]:
    """The wanted lines that can follow the placed blocks without passing a limit."""
    placed = [line for block in blocks for line in block.lines]
    room = limits.chars - sum(map(len, texts([block.lines for block in blocks])))
    added: list[Line] = []
    for line in wanted:
        if any(line.record == other.record or line.text == other.text for other in placed):
            continue
        records = sum(other.source == "record" for other in [*placed, *added, line])
        if records > limits.records or len(write([*added, line], before=placed)) > room:
            break
        added.append(line)
    return added


def place(branch: Sequence[Node]) -> int | None:
    """The gap for a new block: before a new request, or else after the step's last result."""
    for position in reversed(range(len(branch))):
        node = branch[position]
        if node.results and branch[-1].kind is not Kind.ASSISTANT:
            return len(branch)
        if node.kind is Kind.PERSON and not node.results:
            return position
    return None
