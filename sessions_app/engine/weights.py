"""Where a list of messages has its tokens: by kind of content, by tool, and the heaviest."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .nodes import Node
from .parts import Kind

# A reply's reasoning and calls are counted apart from its text.
KINDS = (
    *(Kind.SYSTEM, Kind.TOOLS, Kind.PERSON, Kind.CONTEXT, Kind.ASSISTANT, "reasoning", "call"),
    *(Kind.RESULT, Kind.SUMMARY, Kind.INJECTION),
)
HEAVIEST = 8
LARGE_RESULT = 1000


def no_tokens() -> dict[str, int]:
    return dict.fromkeys(map(str, KINDS), 0)


def count(by_kind: dict[str, int], nodes: Iterable[Node], sign: int = 1) -> None:
    for node in nodes:
        by_kind[node.kind] += sign * (node.tokens - node.reasoning_tokens - node.call_tokens)
        by_kind["reasoning"] += sign * node.reasoning_tokens
        by_kind["call"] += sign * node.call_tokens


class Placed(NamedTuple):
    tokens: int
    position: int  # from 1
    node: Node


@dataclass(slots=True)
class ToolWeight:
    calls: int = 0
    tokens: int = 0  # calls and results; those that share a message share its tokens evenly


class Weights:
    """Running totals of a list that only grows."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.by_kind = no_tokens()
        self.tools: dict[str, ToolWeight] = defaultdict(ToolWeight)
        self.heaviest: list[Placed] = []  # a heap
        self.large_results: dict[str, list[Placed]] = defaultdict(list)  # by tool
        self._counted = self._examined = 0
        self._unanswered: dict[str, str] = {}

    def count(self) -> None:
        """Bring `by_kind` up to date."""
        count(self.by_kind, self.nodes[self._counted :])
        self._counted = len(self.nodes)

    def examine(self) -> None:
        """Bring the rest up to date, which only the overview needs."""
        for position, node in enumerate(self.nodes[self._examined :], self._examined + 1):
            tool = self._charge_tools(node) if node.calls or node.results else ""
            if len(self.heaviest) < HEAVIEST:
                heapq.heappush(self.heaviest, Placed(node.tokens, position, node))
            elif node.tokens > self.heaviest[0].tokens:
                heapq.heapreplace(self.heaviest, Placed(node.tokens, position, node))
            if tool and node.tokens >= LARGE_RESULT and not node.covers:
                self.large_results[tool].append(Placed(node.tokens, position, node))
        self._examined = len(self.nodes)

    def _charge_tools(self, node: Node) -> str:
        """Gives the tool whose result this is, if any."""
        for call, tool in zip(node.calls, node.tools, strict=False):
            self._unanswered[call] = tool
            self.tools[tool].calls += 1
            self.tools[tool].tokens += node.call_tokens // len(node.calls)
        answered = [self._unanswered.pop(call, "") for call in node.results]
        for tool in filter(None, answered):
            self.tools[tool].tokens += node.tokens // len(answered)
        return answered[0] if answered else ""
