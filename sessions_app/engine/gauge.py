"""Whether an edit that was planned earlier still fits the view, and what it saves."""

from collections.abc import Sequence
from enum import Enum, auto

from .layout import Layout
from .nodes import total_tokens
from .parts import Kind
from .view import View


class Problem(Enum):
    GONE = auto()
    NOT_WHOLE = auto()
    NO_SAVING = auto()


class Gauge:
    """What a range of the branch, from the place `since` on, weighs in a view."""

    def __init__(self, layout: Layout, view: View, *, since: int) -> None:
        self.layout, self.view, self.edges = layout, view, layout.edges(view, since)

    def problem(self, items: Sequence[int], size: int, *, fold: bool) -> Problem | None:
        span = self.layout.span(items)
        if span is None:
            return Problem.GONE
        whole = span.start in self.edges and span.stop in self.edges
        if not whole or (fold and not self.layout.may_fold(span)):
            return Problem.NOT_WHOLE
        return None if self.weight(items) > size else Problem.NO_SAVING

    def weight(self, items: Sequence[int]) -> int:
        start = self.layout.index[items[0]]
        nodes = self.view.nodes[self.edges[start] : self.edges[start + len(items)]]
        return total_tokens(node for node in nodes if node.kind is not Kind.INJECTION)
