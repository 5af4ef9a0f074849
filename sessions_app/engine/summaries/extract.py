"""Summaries that need no model: of a range for a fold, and of a turn for its record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from .. import calls, marks, rounds, tokens
from ..marks import Speaker
from ..nodes import Entry
from ..parts import Kind
from ..rounds import NO_RESULT, Exchange
from ..secrets import redact
from ..text import clip, gist


class Detail(NamedTuple):
    """How much of each thing an extract keeps, in characters or lines."""

    conclusion: int
    remark: int
    calls: int  # per turn; older calls are only counted
    quoted: int | None = None  # the person's words and earlier summaries; None keeps them whole


DETAILS = (
    Detail(conclusion=2000, remark=200, calls=200),
    Detail(conclusion=800, remark=0, calls=60),
    Detail(conclusion=400, remark=0, calls=15),
    Detail(conclusion=200, remark=0, calls=3),
    Detail(conclusion=120, remark=0, calls=0),
)
LAST_RESORT = Detail(conclusion=120, remark=0, calls=0, quoted=1000)


# These two cache their lines, since each level of detail that is tried asks for them again.
@dataclass
class Speech:
    entry: Entry

    @cached_property
    def masked(self) -> str:
        return redact(self.entry.content.words)

    @cached_property
    def line(self) -> str:
        content = self.entry.content
        text = content.text if self.entry.node.kind is Kind.CONTEXT else content.words
        return gist(text, DETAILS[0].conclusion)


@dataclass
class Deed:
    exchange: Exchange

    @cached_property
    def line(self) -> str:
        call, result = self.exchange.call, self.exchange.result
        head = f"- {gist(call.name, 80)} {calls.target(call)}".rstrip()
        outcome = "no result" if result is NO_RESULT else calls.outcome(result)
        return f"{head} → {outcome} (#{self.exchange.holder.item})"

    @cached_property
    def failed(self) -> bool:
        return bool(calls.failure(self.exchange.result))


@dataclass(slots=True)
class Episode:
    events: list[Speech | Deed] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    conclusion: Entry | None = None


def of_range(entries: Sequence[Entry], *, most_tokens: int | None = None) -> str:
    """The fullest extract that stays well below the size of what it replaces."""
    size = sum(entry.node.tokens for entry in entries)
    budget = min(size // 4, most_tokens or 2000 + size // 20)
    turns = _turns(entries)
    quoted = sum(e.node.tokens for e in entries if e.node.kind in (Kind.PERSON, Kind.SUMMARY))
    for detail in DETAILS:
        text = _write(turns, detail)
        if tokens.of_text(text) <= budget + quoted // 2:
            return text
    return text if tokens.of_text(text) < size * 0.9 else _write(turns, LAST_RESORT)


def of_turn(entries: Sequence[Entry], *, summary: int, description: int) -> tuple[str, str]:
    """What was asked, and what came of it, within these lengths."""
    turn = _turns(entries)[-1]
    asked = gist(entries[0].content.words, summary) or "(a request without text)"
    last = next(e for e in reversed(entries) if e.node.kind not in (Kind.CONTEXT, Kind.SYSTEM))
    if turn.conclusion is last and not last.node.calls:
        return asked, gist(last.content.words, description)
    stopped = f"after {_tally(turn.deeds)}" if turn.deeds else "before a reply"
    return asked, clip(f"Interrupted {stopped}.", description)


def _turns(entries: Sequence[Entry]) -> list[Episode]:
    turns = [Episode()]
    deeds = map(Deed, rounds.paired(entries))
    for entry in entries:
        if entry.node.kind is Kind.PERSON:
            turns.append(Episode())
        turn = turns[-1]
        if entry.node.kind in (Kind.PERSON, Kind.CONTEXT) or entry.content.words:
            turn.events.append(Speech(entry))
        if entry.node.kind is Kind.ASSISTANT and entry.content.words:
            turn.conclusion = entry
        for deed in islice(deeds, len(entry.content.of("call"))):
            turn.events.append(deed)
            turn.deeds.append(deed)
    return turns


def _write(turns: Sequence[Episode], detail: Detail) -> str:
    lines = [line for turn in turns for line in _turn_lines(turn, detail)]
    return "\n".join(lines) or "(tool output and harness text, left out)"


def _turn_lines(turn: Episode, detail: Detail) -> Iterator[str]:
    counted = turn.deeds[: max(len(turn.deeds) - detail.calls, 0)]
    unlisted = set(map(id, counted))
    for event in turn.events:
        if isinstance(event, Speech):
            yield from _said(event, detail, concludes=event.entry is turn.conclusion)
        elif id(event) not in unlisted:
            yield event.line
        elif event is counted[0]:
            yield from _counted_lines(counted)


def _said(speech: Speech, detail: Detail, *, concludes: bool) -> Iterator[str]:
    node = speech.entry.node
    match node.kind:
        case Kind.PERSON:
            images = " (with an image)" if speech.entry.content.of("image") else ""
            yield f"{Speaker.USER.at(node.item)}{images}: {_quote(speech.masked, detail)}"
        case Kind.CONTEXT if detail.calls:
            length = min(detail.conclusion, 400)
            yield f"{Speaker.HARNESS.at(node.item)}: {clip(speech.line, length)}"
        case Kind.SUMMARY:
            yield _quote(marks.without_heading(speech.masked), detail)
        case Kind.ASSISTANT if length := detail.conclusion if concludes else detail.remark:
            yield f"{Speaker.ASSISTANT.at(node.item)}: {clip(speech.line, length)}"


def _quote(text: str, detail: Detail) -> str:
    return clip(text, detail.quoted) if detail.quoted else text


def _counted_lines(deeds: Sequence[Deed]) -> Iterator[str]:
    yield f"- {_tally(deeds)} (#{deeds[0].exchange.caller.item}-#{deeds[-1].exchange.holder.item})"
    failures = [deed for deed in deeds if deed.failed]
    yield from (deed.line for deed in failures[-2:])


def _tally(deeds: Sequence[Deed]) -> str:
    names = Counter(deed.exchange.call.name for deed in deeds).most_common(6)
    listed = ", ".join(
        gist(name, 80) + (f" x{count}" if count > 1 else "") for name, count in names
    )
    return f"{len(deeds)} tool call{'s' if len(deeds) > 1 else ''}: {listed}"
