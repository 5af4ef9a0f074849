"""A view as whole steps, with each call beside its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import pairing
from .nodes import Entry, Node
from .parts import Part

NO_RESULT = Part("result", "(no result)")


@dataclass(slots=True)
class Exchange:
    call: Part
    holder: Node  # the message with the result, or with the call while there is none
    position: int  # the holder's
    result: Part = NO_RESULT

    @property
    def item(self) -> int:
        return self.holder.first_item


@dataclass(slots=True)
class Step:
    span: range
    entries: Sequence[Entry]
    exchanges: list[Exchange]

    @property
    def words(self) -> str:
        return "\n".join(filter(None, (entry.content.words for entry in self.entries)))


def of(entries: Sequence[Entry], *, offset: int = 0) -> list[Step]:
    """`offset` is the position of the first entry in its view."""
    spans = pairing.steps([entry.node for entry in entries])
    return [
        step(range(s.start + offset, s.stop + offset), entries[s.start : s.stop]) for s in spans
    ]


def step(span: range, entries: Sequence[Entry]) -> Step:
    return Step(span, entries, _paired(entries, span.start))


def _paired(entries: Sequence[Entry], start: int) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for position, entry in enumerate(entries, start):
        for part in entry.content.parts:
            if part.type == "call":
                exchanges.append(Exchange(part, entry.node, position))
            elif part.type == "result":
                for waiting in reversed(exchanges):
                    if waiting.result is NO_RESULT and waiting.call.call_id == part.call_id:
                        waiting.result = part
                        waiting.holder, waiting.position = entry.node, position
                        break
    return exchanges
