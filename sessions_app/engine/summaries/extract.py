"""Summaries that need no model: of a span of the branch, and of a turn for its record.

They are written from the log, never from an earlier extract, so nothing fades with each handoff.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from .. import calls, tokens
from ..marks import Speaker
from ..nodes import Entry, Node, Reader
from ..parts import Kind
from ..text import clip, gist, gist_of_ends, quotable
from . import deeds, sections
from .deeds import Deed
from .quotes import Quote

# How far back calls are read: all in this many messages, and beyond those this many edits.
RECENT_MESSAGES, OLDER_EDITS, LOOKBACK = 300, 100, 5000
NEWEST_STEPS = 12
LEGEND = "…/ stands for "
# The characters kept of the newest conclusions; each older one gets the last figure.
CONCLUSION_CHARS, MOST_CONCLUSIONS = (2400, 1200, 800, 800, 500, 500, 300), 60
REMARK_CHARS, TERSE = 320, 9
# What a summary said was to come is out of date by the time that it is summarised in turn.
FORWARD_LOOKING = ("Pending Jobs", "Current Work", "Next Step", "Primary Request")
UNFINISHED = "(The user spoke again before this work was finished.)"
NOTHING = "(tool output and harness text, left out)"


class Told(NamedTuple):
    place: int
    text: str


@dataclass
class Room:
    """What a text may still take."""

    tokens: int
    chars: int = 10**9

    def take(self, text: str) -> bool:
        size = tokens.of_text(text) + 1
        if fits := size <= self.tokens and len(text) < self.chars:
            self.tokens, self.chars = self.tokens - size, self.chars - len(text) - 1
        return fits

    def part(self, share: float) -> Room:
        return Room(int(self.tokens * share), int(self.chars * share))


@dataclass
class Past:
    """What a summary of this span is written from."""

    branch: Sequence[Node]
    span: range
    read: Reader
    quotes: Sequence[Quote] = ()
    summaries: Sequence[Told] = ()  # those that a model or the harness wrote of parts of it
    replaced: Sequence[range] = ()  # by the person's own summaries
    since: int = 0  # the place from which single calls and remarks are worth telling
    untold: Sequence[str] = ()  # lines that stand elsewhere in the text

    @property
    def quoted(self) -> str:
        return _joined(Told(quote.place, quote.line) for quote in self.quotes)

    def shows(self, place: int) -> bool:
        return not any(place in span for span in self.replaced)

    @cached_property
    def work(self) -> list[tuple[int, Entry]]:
        """The newest messages and some older edits, with what came just after the span."""
        start = max(self.span.stop - RECENT_MESSAGES, 0)
        older = range(start - 1, max(start - LOOKBACK, 0), -1)
        editing = (at for at in older if any(map(calls.writes, self.branch[at].tools)))
        places = set(range(start, min(self.span.stop + RECENT_MESSAGES, len(self.branch))))
        for at in islice(editing, OLDER_EDITS):
            places.update(range(at, at + 1 + len(self.branch[at].calls)))
        read = [at for at in sorted(places) if self.branch[at].kind is not Kind.CONTEXT]
        return list(zip(read, self.read([self.branch[at] for at in read]), strict=True))

    @cached_property
    def deeds(self) -> list[Deed]:
        return deeds.of([entry for _, entry in self.work], [at for at, _ in self.work])

    def is_recent(self, place: int) -> bool:
        start = max(self.since, self.span.start, self.span.stop - RECENT_MESSAGES)
        return start <= place < self.span.stop and self.shows(place)

    def concludes(self, place: int) -> bool:
        """Whether the agent stopped after this message."""
        node, following = self.branch[place], self.branch[place + 1 : place + 2]
        goes_on = following and (following[0].kind is Kind.ASSISTANT or following[0].results)
        return node.kind is Kind.ASSISTANT and not (node.calls or goes_on)


def of_span(past: Past, room: Room) -> str:
    """Its quotes and, in time order between them, as much as fits of what happened."""
    told: list[Told] = []

    def tell(lines: Iterable[Told], share: float = 1) -> None:
        part = room.part(share)
        for line in (line for line in lines if line not in told):
            if not (part.take(line.text) and room.take(line.text)):
                return
            told.append(line)

    conclusions = list(_conclusions(past, longest=room.tokens))
    steps, root = _steps(past), ""
    if steps and (root := deeds.root([d for d in past.deeds if past.is_recent(d.place)])):
        steps = [(Told(at, text.replace(root, "…/")), weighty) for (at, text), weighty in steps]
        tell([Told(-1, LEGEND + root)])
    tell(_interruptions(past))
    tell(conclusions[:1])
    tell(_summaries(past, room.part(0.4)))
    tell((line for line, _ in steps[:NEWEST_STEPS]), 0.5)
    tell(conclusions[:6], 0.6)
    tell((line for line, weighty in steps if weighty), 0.7)
    tell(conclusions)
    tell(line for line, _ in steps)
    order = {line: -rank for rank, (line, _) in enumerate(steps)}
    told.sort(key=lambda line: order.get(line, 1))
    return _joined([*(Told(quote.place, quote.line) for quote in past.quotes), *told]) or NOTHING


def _joined(lines: Iterable[Told]) -> str:
    """A blank line ends whatever runs over several lines."""
    texts = (text for _, text in sorted(lines, key=lambda line: line.place))
    return "\n".join(f"{sections.close_fence(t)}\n" if "\n" in t else t for t in texts).rstrip("\n")


def _conclusions(past: Past, *, longest: int) -> Iterator[Told]:
    """What the agent said as it stopped, newest first."""
    every = (at for at in reversed(past.span) if past.concludes(at) and past.shows(at))
    places = list(islice(every, MOST_CONCLUSIONS))
    entries = past.read([past.branch[at] for at in places])
    for rank, (at, entry) in enumerate(zip(places, entries, strict=True)):
        length = CONCLUSION_CHARS[min(rank, len(CONCLUSION_CHARS) - 1)]
        if any(node.tokens <= TERSE for node in past.branch[at + 1 : at + 2]):
            length *= 2  # "Yes, do 1" means nothing without the choices.
        if words := gist_of_ends(entry.content.words, min(length, max(longest, 120))):
            yield Told(at, f"{Speaker.ASSISTANT.at(entry.node.id)}: {words}")


def _interruptions(past: Past) -> Iterator[Told]:
    """Where a request came before the agent had finished with the one before."""
    works = False
    for at in range(max(past.span.start, past.span.stop - RECENT_MESSAGES), past.span.stop + 1):
        for node in past.branch[at : at + 1]:
            if works and node.kind is Kind.PERSON and not node.results and past.shows(at - 1):
                yield Told(at - 1, UNFINISHED)
            works = bool(node.results) or (works and node.kind in (Kind.CONTEXT, Kind.SYSTEM))


def _steps(past: Past) -> list[tuple[Told, bool]]:
    """Recent calls and remarks, newest first, and whether each decides or changes something."""
    if not past.is_recent(past.span.stop - 1):
        return []
    remarks = [
        (Told(at, f"{Speaker.ASSISTANT.at(e.node.id)}: {gist_of_ends(words, REMARK_CHARS)}"), True)
        for at, e in past.work
        if e.node.kind is Kind.ASSISTANT and past.is_recent(at) and not past.concludes(at)
        if (words := e.content.words)
    ]
    recent = [(deed, deed.line) for deed in past.deeds if past.is_recent(deed.place)]
    done = [(Told(d.place, line), bool(d.files)) for d, line in recent if line not in past.untold]
    return sorted(remarks + done, key=lambda step: step[0].place)[::-1]


def _summaries(past: Past, room: Room) -> Iterator[Told]:
    newest = past.summaries[::-1][:3]
    for at, text in newest:
        split = sections.split(quotable(text), untitled="")
        kept = [s for s in split if not s.title.startswith(FORWARD_LOOKING)]
        whole = "\n".join(f"{s.title}:\n{s.text}" if s.title else s.text for s in kept)
        length = len(whole) * room.tokens // max(tokens.of_text(whole), 1)
        shown = sections.shorten(whole, max(min(length, room.chars) // len(newest) - 60, 0))
        yield Told(at, f"An earlier summary, as things stood then:\n{shown}")


def of_turn(
    turn: Sequence[Node], read: Reader, *, summary: int, description: int
) -> tuple[str, str]:
    """What was asked, and what came of it, within these lengths."""
    ending = next(node for node in reversed(turn) if node.kind not in (Kind.CONTEXT, Kind.SYSTEM))
    first, last = read([turn[0], ending])
    asked = gist(first.content.words, summary) or "(a request without text)"
    if last.node.kind is Kind.ASSISTANT and last.content.words and not last.node.calls:
        return asked, gist(last.content.words, description)
    tools = [tool for node in turn for tool in node.tools]
    stopped = f"after {_tally(tools)}" if tools else "before a reply"
    return asked, clip(f"Interrupted {stopped}.", description)


def _tally(tools: Sequence[str]) -> str:
    names = Counter(tools).most_common(6)
    listed = ", ".join(gist(name, 80) + (f" x{n}" if n > 1 else "") for name, n in names)
    return f"{len(tools)} tool call{'s' if len(tools) > 1 else ''}: {listed}"
