"""Past requests, replayed from the splices of each step. Sizes are estimated tokens."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from . import cost, weights
from .nodes import Node, total_tokens, unfold, unpack
from .parts import Kind

Splices = list[list[Any]]


class Change(StrEnum):
    """What rewrote something that the model had already been sent."""

    HANDOFF = "handoff"
    FOLD = "fold"
    TRIM = "trim"
    UNDO = "undo"
    INJECTION = "injection"
    HISTORY = "history"  # the harness changed its own messages
    PREAMBLE = "preamble"  # the system prompt or the tool schemas


@dataclass(slots=True)
class Request:
    number: int  # from 1
    revision: int
    tokens: int
    cached: int  # those that the request before it began with too
    unmanaged: int  # had we changed nothing
    by_kind: dict[str, int]
    preamble: Sequence[int]
    steps: Sequence[Splices]  # from the request before
    changes: Collection[Change]
    broken_by: Change | None  # the change nearest to the start
    intact: int  # messages before that change
    usage: Mapping[str, int] | None = None  # as reported, one step later


class Ledger:
    def __init__(self, log: Mapping[int, Node], *, marked: bool) -> None:
        self.log, self.marked = log, marked
        self.handoffs: Collection[int | None] = ()
        self._compacted: dict[int, int] = {}  # by item, what the harness has left of it
        self.requests: list[Request] = []
        self.revision = 0
        self._nodes: list[Node] = []
        self._by_kind = weights.no_tokens()
        self._plain = 0
        self._begin()

    def _begin(self) -> None:
        self._intact = self._sent = len(self._nodes)
        self._steps: list[Splices] = []
        self._changes: tuple[Change, ...] = ()
        self._broken_by: Change | None = None

    def step(self, revision: int, splices: Splices, usage: Mapping[str, int] | None) -> None:
        self.revision = revision
        self._steps.append(splices)
        if usage and self.requests:
            self.requests[-1].usage = usage
        for start, stop, runs in reversed(splices):
            gone, come = self._nodes[start:stop], [self.log[item] for item in unpack(runs)]
            if gone or start < self._intact:
                self._rewrite(start, gone, come)
            for node in (node for node in come if node.imposed):
                self._compacted |= dict.fromkeys(node.covers, 0) | {node.first_item: node.tokens}
            weights.count(self._by_kind, come)
            self._plain += self._unmanaged(come)
            self._nodes[start:stop] = come

    def _rewrite(self, start: int, gone: list[Node], come: list[Node]) -> None:
        weights.count(self._by_kind, gone, -1)
        self._plain -= self._unmanaged(gone)
        found = self._classify(gone, come)
        self._changes = tuple({*self._changes, *found})
        if start < self._intact:
            self._intact, self._broken_by = start, found[0]

    def _unmanaged(self, nodes: list[Node]) -> int:
        """Their size without our edits. What the harness has compacted stays so."""
        plain = (one for n in nodes for one in ([n] if n.imposed else unfold([n], self.log)))
        return sum(self._compacted.get(node.id, node.tokens) for node in plain)

    def _classify(self, gone: list[Node], come: list[Node]) -> list[Change]:
        if any(node.imposed for node in come):
            return [Change.HISTORY, *(self._edit(node) for node in come if node.covers)]
        if edits := [self._edit(node) for node in come if node.covers]:
            return edits
        if all(node.kind is Kind.INJECTION for node in gone or come[:1]):
            return [Change.INJECTION]
        restored = {node.id for node in come}
        undone = any(node.covers and node.first_item in restored for node in gone)
        return [Change.UNDO if undone else Change.HISTORY]

    def _edit(self, node: Node) -> Change:
        if node.kind is not Kind.SUMMARY:
            return Change.TRIM
        return Change.HANDOFF if node.id in self.handoffs else Change.FOLD

    def send(self, preamble: Sequence[int]) -> None:
        apart, by_kind = [self.log[item] for item in preamble], self._by_kind.copy()
        weights.count(by_kind, apart)
        fixed, last = total_tokens(apart), self.requests[-1] if self.requests else None
        cached = 0
        if last and last.preamble != preamble:
            self._intact, self._broken_by = 0, Change.PREAMBLE
        elif last:
            whole = self._intact == self._sent
            kept = cost.still_cached(self._nodes, self._intact) if self.marked else self._intact
            cached = last.tokens if whole else fixed + total_tokens(self._nodes[:kept])
        request = Request(
            number=len(self.requests) + 1,
            revision=self.revision,
            tokens=sum(by_kind.values()),
            cached=cached,
            unmanaged=self._plain + fixed,
            by_kind=by_kind,
            preamble=preamble,
            steps=self._steps,
            changes=self._changes,
            broken_by=self._broken_by,
            intact=self._intact,
        )
        self.requests.append(request)
        self._begin()
