"""The difference between two lists of nodes, as ranges to replace."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .nodes import Node, ids, pack, total_tokens


class Splice(NamedTuple):
    start: int
    stop: int
    nodes: list[Node]


def diff(old: Sequence[Node], new: Iterable[Node]) -> list[Splice]:
    """Splices in list order, with positions in `old`."""
    index = {node: position for position, node in enumerate(old)}
    splices: list[Splice] = []
    inserted: list[Node] = []
    done = 0
    for node in new:
        position = index.get(node, -1)
        if position < done:
            inserted.append(node)
            continue
        if inserted or position > done:
            splices.append(Splice(done, position, inserted))
            inserted = []
        done = position + 1
    if inserted or done < len(old):
        splices.append(Splice(done, len(old), inserted))
    return splices


def cache_cost(sent: Sequence[Node], new: Sequence[Node]) -> int:
    """Tokens that were cached and will be billed afresh: all that stay after the first change."""
    same = next((i for i, (a, b) in enumerate(zip(sent, new, strict=False)) if a is not b), None)
    if same is None:
        return 0
    cached = {node.item for node in sent[same:]}
    return total_tokens(node for node in new[same:] if node.item in cached)


class Mark:
    """Remembers a list that will either grow in place or be replaced."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.length = nodes, len(nodes)

    def changes(self, now: list[Node]) -> list[list[Any]]:
        if now is self.nodes:
            splices = [Splice(self.length, self.length, now[self.length :])]
        else:
            splices = diff(self.nodes[: self.length], now)
        return [[a, b, pack(ids(nodes))] for a, b, nodes in splices if nodes or a < b]
