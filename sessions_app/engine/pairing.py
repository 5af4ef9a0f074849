"""Where a list of messages may be cut: never between a call and its results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, pairwise

from .nodes import Node
from .parts import Kind

FURTHEST_NEED = 2000


@dataclass(slots=True)
class Cuts:
    """For each gap of a growing list, both ends included, whether one round ends there and the
    next begins."""

    allowed: list[bool] = field(default_factory=lambda: [True])
    _waiting: dict[str, list[int]] = field(default_factory=dict)  # by id, where the open calls are

    def follow(self, nodes: Sequence[Node]) -> list[bool]:
        allowed, waiting, start = self.allowed, self._waiting, len(self.allowed) - 1
        allowed += [True] * (len(nodes) - start)
        for index, node in enumerate(nodes[start:], start):
            if index and (node.results or (node.joins and nodes[index - 1].joins)):
                allowed[index] = False
            for call_id in node.results:
                # Ids get reused, so a result answers the nearest open call.
                if calls := waiting.pop(call_id, None):
                    if between := index - calls.pop() - 1:
                        allowed[index - between : index] = [False] * between
                    if calls:
                        waiting[call_id] = calls
            if node.needs and (between := _distance(nodes, index)):
                allowed[index - between + 1 : index + 1] = [False] * between
            for call_id in node.calls:
                waiting.setdefault(call_id, []).append(index)
        return allowed


def _distance(nodes: Sequence[Node], index: int) -> int:
    """How far back the earliest of the calls stands that this node needs."""
    wanted, found = set(nodes[index].needs), index
    for earlier in reversed(range(max(index - FURTHEST_NEED, 0), index)):
        if wanted.intersection(nodes[earlier].calls):
            wanted, found = wanted.difference(nodes[earlier].calls), earlier
    return index - found


def rounds_back(nodes: Sequence[Node], since: int = 0) -> Iterator[range]:
    """The positions of each round from `since` on, newest first."""
    edges = compress(count(len(nodes), -1), reversed(Cuts().follow(nodes[since:])))
    return (range(start, stop) for stop, start in pairwise(edges))


def rounds(nodes: Sequence[Node]) -> list[range]:
    return list(rounds_back(nodes))[::-1]


def snap(nodes: Sequence[Node], wanted: range) -> range:
    """Widen a range to whole rounds."""
    return widened(Cuts().follow(nodes), wanted)


def widened(allowed: Sequence[bool], wanted: range) -> range:
    start, stop = wanted.start, wanted.stop
    while not allowed[start]:
        start -= 1
    while not allowed[stop]:
        stop += 1
    return range(start, stop)


def newest(nodes: Sequence[Node], kind: Kind) -> int | None:
    return next((i for i in reversed(range(len(nodes))) if nodes[i].kind is kind), None)


def newest_requests(nodes: Sequence[Node]) -> set[int]:
    """Text that rides along with tool results may be the harness's, so the last request that
    stands alone counts as well."""
    found: set[int] = set()
    for index in reversed(range(len(nodes))):
        if nodes[index].kind is Kind.PERSON:
            if not (found and nodes[index].results):
                found.add(index)
            if not nodes[index].results:
                break
    return found


def answers_latest_calls(nodes: Sequence[Node], new: Sequence[Node]) -> bool:
    """Whether every result in `new` answers a call before it there, or in `nodes`' last round."""
    unanswered: set[str] = set()
    for node in reversed(new):
        unanswered.difference_update(node.calls)
        unanswered.update(node.results)
    for node in reversed(nodes):
        unanswered.difference_update(node.calls)
        if not unanswered or not (node.results or node.joins):
            break
    return not unanswered
