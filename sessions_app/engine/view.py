"""The view: a pure function of the live items, the edits in force and the injection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from . import pairing
from .injection import Block
from .nodes import Node, ids
from .parts import Kind

PRIME = 2**61 - 1


def roll(prefix: int, node: Node) -> int:
    """The hash of a request, one message further on."""
    return (prefix * 1_000_003 + node.digest) % PRIME


@dataclass(slots=True)
class View:
    binds: bool = False  # whether the model rejects reasoning made under another prefix
    nodes: list[Node] = field(default_factory=list)
    tokens: int = 0
    prefix: int = 0
    settled: bool = True  # false while more messages could wake a suspended edit

    def extend(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            stale = node.bare if self.binds and node.prefix != self.prefix else None
            shown = stale or node
            self.nodes.append(shown)
            self.tokens += shown.tokens
            self.prefix = roll(self.prefix, shown)

    def can_append(self, items: Sequence[Node]) -> bool:
        """Whether `extend` gives what a fresh `render` would, so a step costs what is new."""
        if not (self.settled and self.nodes):
            return False
        last = self.nodes[-1]
        if last.kind in (Kind.SUMMARY, Kind.INJECTION):
            return not items or not (items[0].results or items[0].joins or _has_orphans(items))
        return pairing.answers_latest_calls(self.nodes, items)


def _has_orphans(items: Sequence[Node]) -> bool:
    return not pairing.answers_latest_calls([], items)


class Layout:
    """Where edits and injected blocks fit on a branch: the items that the harness has now."""

    def __init__(self, branch: Sequence[Node]) -> None:
        self.branch = branch
        self.ids = ids(branch)
        self.index = {item: position for position, item in enumerate(self.ids)}
        self.cuts = pairing.cuts(branch)
        self.requests = pairing.newest_requests(branch)

    def span(self, items: Sequence[int]) -> range | None:
        """Where these items stand, if they are all still there, in one piece."""
        start = self.index.get(items[0])
        if start is None or self.ids[start : start + len(items)] != list(items):
            return None
        return range(start, start + len(items))

    def may_fold(self, span: range) -> bool:
        whole = self.cuts[span.start] and self.cuts[span.stop]
        return whole and not any(request in span for request in self.requests)

    def gap(self, anchor: int) -> int | None:
        """The gap after this item (0: at the start), if a message of ours may stand there."""
        if anchor == 0:
            return 0 if self.branch and self.branch[0].kind is not Kind.SYSTEM else None
        if anchor not in self.index:
            return None
        gap = self.index[anchor] + 1
        # After a closing reply it would read as the person's next request.
        dangling = gap == len(self.branch) and self.branch[-1].kind is Kind.ASSISTANT
        return gap if self.cuts[gap] and not dangling else None

    def render(
        self,
        edits: Iterable[Node],
        blocks: Iterable[Block],
        log: Mapping[int, Node],
        start: View,
    ) -> View:
        """Fill `start`, an empty view that has counted the system prompt and tools."""
        changes: list[tuple[int, int, Node]] = []
        hidden = bytearray(len(self.branch) + 1)
        # The largest first, so that the many edits inside a handoff cost a lookup each.
        for edit in sorted(edits, key=lambda node: (len(node.covers), node.id), reverse=True):
            first = self.index.get(edit.covers[0])
            span = None if first is None or hidden[first] else self.span(edit.covers)
            if span is None or hidden.find(1, span.start, span.stop) >= 0:
                continue
            if edit.kind is Kind.SUMMARY and not (edit.imposed or self.may_fold(span)):
                start.settled = False
                continue
            changes.append((span.start, span.stop, edit))
            hidden[span.start : span.stop] = b"\1" * len(span)
        folds = [range(first + 1, stop) for first, stop, _ in changes if stop > first + 1]
        for block in blocks:
            if (gap := self.gap(block.anchor)) is None:
                start.settled &= block.anchor != 0 and block.anchor not in self.index
            elif not (block.is_notice and any(gap in inside for inside in folds)):
                changes.append((gap, gap, log[block.node]))
        start.extend(self._merge(changes))
        return start

    def _merge(self, changes: list[tuple[int, int, Node]]) -> list[Node]:
        """A block inside a fold follows its summary."""
        nodes: list[Node] = []
        done = 0
        for first, stop, node in sorted(changes, key=lambda change: (*change[:2], change[2].id)):
            nodes += self.branch[done:first]
            nodes.append(node)
            done = max(done, stop)
        nodes += self.branch[done:]
        return nodes
