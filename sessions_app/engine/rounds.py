"""A view as rounds, with each call beside its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import pairing
from .nodes import Entry, Node
from .parts import Part

NO_RESULT = Part("result", "(no result)")


@dataclass(slots=True)
class Exchange:
    call: Part
    caller: Node
    holder: Node  # the message with the result, or with the call while there is none
    position: int  # the holder's
    result: Part = NO_RESULT

    @property
    def item(self) -> int:
        return self.holder.first_item


@dataclass(slots=True)
class Round:
    """A reply with its results, or a message that stands alone."""

    span: range
    entries: Sequence[Entry]
    exchanges: list[Exchange]

    @property
    def words(self) -> str:
        return "\n".join(filter(None, (entry.content.words for entry in self.entries)))


def of(entries: Sequence[Entry], *, offset: int = 0) -> list[Round]:
    """`offset` is the position of the first entry in its view."""
    spans = pairing.rounds([entry.node for entry in entries])
    return [at(range(s.start + offset, s.stop + offset), entries[s.start : s.stop]) for s in spans]


def at(span: range, entries: Sequence[Entry]) -> Round:
    return Round(span, entries, paired(entries, span.start))


def paired(entries: Sequence[Entry], start: int = 0) -> list[Exchange]:
    """Each call with its result. Ids get reused, so a result answers the nearest open call."""
    exchanges: list[Exchange] = []
    waiting: dict[str, list[Exchange]] = {}
    for position, entry in enumerate(entries, start):
        for part in entry.content.parts:
            if part.type == "call":
                exchanges.append(Exchange(part, entry.node, entry.node, position))
                waiting.setdefault(part.call_id, []).append(exchanges[-1])
            elif part.type == "result" and waiting.get(part.call_id):
                exchange = waiting[part.call_id].pop()
                exchange.result, exchange.holder, exchange.position = part, entry.node, position
    return exchanges
