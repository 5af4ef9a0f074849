"""Rendering a view: where edits and injected blocks fit on a branch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import NamedTuple

from . import pairing
from .injection import Block
from .nodes import Node, Runs, pack
from .parts import Kind
from .view import View


class Placement(NamedTuple):
    """A node in place of a range of the branch. A block's range is empty."""

    start: int
    stop: int
    node: Node


class Layout:
    """A branch, which is the items that the harness has now, indexed as it grows.

    A *place* counts along the branch, and a *position* along a view.
    """

    def __init__(self, log: Mapping[int, Node], items: Sequence[Node] = ()) -> None:
        self.log = log
        self.branch: list[Node] = []
        self.index: dict[int, int] = {}
        self._jumps: list[int] = []  # where an id is not the last one plus one
        self._cuts = pairing.Cuts()
        self._restart = -1  # the place before which the provider reads nothing
        self.extend(items)

    def extend(self, items: Sequence[Node]) -> None:
        for place, node in enumerate(items, len(self.branch)):
            if place and node.id != self.branch[-1].id + 1:
                self._jumps.append(place)
            self.index[node.id] = place
            self.branch.append(node)
            if node.restarts:
                self._restart = place
        self._cuts.follow(self.branch)
        self._requests: set[int] | None = None

    def swap(self, place: int, node: Node) -> None:
        """Put a new item in place of one that no other item depends on."""
        del self.index[self.branch[place].id]
        self.branch[place], self.index[node.id] = node, place
        self._jumps = sorted({*self._jumps, place, place + 1} - {0})

    def frozen(self) -> Layout:
        """A copy to read while this one grows."""
        twin = copy(self)
        twin.branch, twin.index = self.branch.copy(), self.index.copy()
        twin._cuts = pairing.Cuts(self._cuts.allowed.copy())
        return twin

    def span(self, items: Sequence[int]) -> range | None:
        """Where these items stand, if they are all still there, in one piece."""
        start = self.index.get(items[0])
        if start is None or (stop := start + len(items)) > len(self.branch):
            return None
        whole = len(items) == 1 or self._runs(start, stop) == pack(items)
        return range(start, stop) if whole else None

    def _runs(self, start: int, stop: int) -> Runs:
        jumps = self._jumps[bisect_right(self._jumps, start) : bisect_left(self._jumps, stop)]
        edges = pairwise([start, *jumps, stop])
        return [[self.branch[first].id, self.branch[after - 1].id] for first, after in edges]

    def snap(self, span: range) -> range:
        return pairing.widened(self._cuts.allowed, span)

    def may_fold(self, span: range) -> bool:
        if self._requests is None:
            self._requests = pairing.newest_requests(self.branch)
        whole = self._cuts.allowed[span.start] and self._cuts.allowed[span.stop]
        return whole and not any(request in span for request in self._requests)

    def gap(self, anchor: int) -> int | None:
        """The gap after this item (0: at the start), if a message of ours may stand there."""
        if anchor and anchor not in self.index:
            return None
        gap = self.index[anchor] + 1 if anchor else 0
        if gap <= self._restart or not self.branch:
            return None
        if gap == 0:
            return None if self.branch[0].kind is Kind.SYSTEM else 0
        if gap == len(self.branch):
            # After a closing reply it would read as the person's next request.
            return None if self.branch[-1].kind is Kind.ASSISTANT else gap
        # A result carries it, also while a call that the provider runs is still open.
        before, after = self.branch[gap - 1 : gap + 1]
        carried = before.results and (after.kind is Kind.ASSISTANT or after.joins)
        return gap if self._cuts.allowed[gap] or carried else None

    def edges(self, view: View, since: int) -> dict[int, int]:
        """For each place in the branch where a node of the view starts, that node's position.

        They run from the end back to the node that holds the place `since`.
        """
        edges = {len(self.branch): len(view.nodes)}
        for position in reversed(range(len(view.nodes))):
            if (node := view.nodes[position]).kind is not Kind.INJECTION:
                edges[start := self.index[node.first_item]] = position
                if start <= since:
                    break
        return edges

    def render(self, edits: Sequence[Node], blocks: Sequence[Block], empty: View) -> View:
        """Fill `empty`, a view that has counted the system prompt and tools."""
        empty.edits, empty.blocks = list(edits), blocks
        return self._fill(empty, edits, since=-1)

    def revise(self, view: View, edits: Sequence[Node], blocks: Sequence[Block]) -> View | None:
        """What `render` would give, by redoing a view of this branch from its first change on.

        None unless the edits only add to those of the view, and each takes whole nodes of it.
        """
        if not view.settled or edits[: len(view.edits)] != view.edits:
            return None
        added = edits[len(view.edits) :]
        spans = [span for edit in added if (span := self.span(edit.covers))]
        moved = {block[:2] for block in blocks} ^ {block[:2] for block in view.blocks}
        gaps = [gap for _node, anchor in moved if (gap := self.gap(anchor)) is not None]
        first = min([len(self.branch) - 1, *(s.start for s in spans), *(gap - 1 for gap in gaps)])
        edges = self.edges(view, first)
        if first < 0 or not all(span.start in edges and span.stop in edges for span in spans):
            return None
        since = min(edges)
        # An edit that was hidden stays so, since whatever hid it can only be covered in turn.
        shown = [node for node in view.nodes[edges[since] :] if node.covers and node.id > 0]
        head = view.head(edges[since])
        head.edits, head.blocks = list(edits), blocks
        return self._fill(head, [*shown, *added], since=since)

    def _fill(self, view: View, edits: Iterable[Node], *, since: int) -> View:
        """Add the branch from the place `since`, and the blocks after that. A block inside a fold
        follows its summary."""
        placements = self._placed_edits(view, edits)
        placements += [c for c in self._placed_blocks(view, placements) if c.start > since]
        done = max(since, 0)
        for start, stop, node in sorted(placements, key=lambda c: (c.start, c.stop, c.node.id)):
            view.extend([*self.branch[done:start], node])
            done = max(done, stop)
        view.extend(self.branch[done:])
        return view

    def _placed_edits(self, view: View, edits: Iterable[Node]) -> list[Placement]:
        placements, hidden = [], bytearray(len(self.branch) + 1)
        # The largest first, so that the many edits inside a handoff cost a lookup each.
        for edit in sorted(edits, key=lambda node: (len(node.covers), node.id), reverse=True):
            first = self.index.get(edit.covers[0])
            span = None if first is None or hidden[first] else self.span(edit.covers)
            if span is None or hidden.find(1, span.start, span.stop) >= 0:
                continue
            if edit.kind is Kind.SUMMARY and not (edit.imposed or self.may_fold(span)):
                view.settled = False
                continue
            placements.append(Placement(span.start, span.stop, edit))
            hidden[span.start : span.stop] = b"\1" * len(span)
        return placements

    def _placed_blocks(self, view: View, edits: Iterable[Placement]) -> list[Placement]:
        placements = []
        folds = [range(start + 1, stop) for start, stop, _ in edits if stop > start + 1]
        for block in view.blocks:
            if (gap := self.gap(block.anchor)) is None:
                view.settled &= block.anchor != 0 and block.anchor not in self.index
            elif not (block.is_folded_along and any(gap in inside for inside in folds)):
                placements.append(Placement(gap, gap, self.log[block.node]))
        return placements
