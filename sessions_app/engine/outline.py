"""An index of the view, so that a page costs what it shows and not what the session holds."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from . import weights
from .nodes import Node
from .parts import Kind

# Not a kind of message, but one to filter by: the replies that call a tool.
CALL = "call"


class Turn(NamedTuple):
    number: int  # from 1, among those in the view
    tokens: int


class Outline:
    """Indexes count from 0, and each list of them is in view order."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.sizes: list[int] = []
        self.indexes: dict[int, int] = {}  # by item
        self.covered: dict[int, int] = {}  # by item, what stands in for it
        self.turns: list[int] = []  # where each begins
        self.kinds: defaultdict[str, list[int]] = defaultdict(list)
        self.tools: defaultdict[str, list[int]] = defaultdict(list)  # calls and their results
        self.partners: dict[int, list[int]] = {}  # a call's results; a result's calls
        self.by_kind = weights.no_tokens()
        self.tool_calls: Counter[str] = Counter()
        self.tool_tokens: Counter[str] = Counter()  # those that share a message share it evenly
        self._open: dict[str, tuple[int, str]] = {}

    def following(self, view: list[Node]) -> Outline:
        """Brought up to date if the view has only grown, or else a new one."""
        outline = self if view[: len(self.nodes)] == self.nodes else Outline()
        weights.count(outline.by_kind, new := view[len(outline.nodes) :])
        for node in new:
            outline._add(node)
        return outline

    def _add(self, node: Node) -> None:
        index = len(self.nodes)
        self.nodes.append(node)
        self.sizes.append(node.tokens)
        self.indexes[node.item] = index
        self.kinds[node.kind].append(index)
        if node.covers:
            self.covered.update(dict.fromkeys(node.covers, index))
        if node.kind is Kind.PERSON:
            self.turns.append(index)
        if node.results:
            self._answer(index, node)
        if node.calls:
            self.kinds[CALL].append(index)
            for call_id, tool in zip(node.calls, node.tools, strict=True):
                self._open[call_id] = (index, tool)
                _note(self.tools[tool], index)
                self.tool_calls[tool] += 1
                self.tool_tokens[tool] += node.call_tokens // len(node.calls)

    def _answer(self, index: int, node: Node) -> None:
        for call_id in node.results:
            if call := self._open.pop(call_id, None):
                self.tool_tokens[call[1]] += node.tokens // len(node.results)
                _note(self.tools[call[1]], index)
                _note(self.partners.setdefault(index, []), call[0])
                _note(self.partners.setdefault(call[0], []), index)

    def find(self, item: int) -> int | None:
        """Where a message stands, or the summary that has taken it."""
        return self.indexes.get(item, self.covered.get(item))

    def turn_number(self, index: int) -> int:
        return bisect_right(self.turns, index)

    def turn_opened_at(self, index: int) -> Turn | None:
        if self.nodes[index].kind is not Kind.PERSON:
            return None
        number = self.turn_number(index)
        stop = self.turns[number] if number < len(self.turns) else None
        return Turn(number, sum(self.sizes[index:stop]))

    def peaks(self, shown: Sequence[int], count: int) -> list[Node]:
        """The heaviest node in each of at most `count` equal stretches of `shown`."""
        whole = len(shown) == len(self.nodes)
        sizes = self.sizes if whole else [self.sizes[index] for index in shown]
        count = min(count, len(shown))
        edges = [len(shown) * n // max(count, 1) for n in range(count + 1)]
        tops = (sizes.index(max(sizes[a:b]), a, b) for a, b in pairwise(edges))
        return [self.nodes[shown[top]] for top in tops]


def _note(indexes: list[int], index: int) -> None:
    if not indexes or indexes[-1] != index:
        indexes.append(index)
