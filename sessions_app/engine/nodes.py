"""What the engine keeps in memory about a message: enough to plan with, and none of its text."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from .parts import Content, Kind

Runs = list[list[int]]


@dataclass(slots=True, eq=False)
class Node:
    id: int  # negative for the bare twin of the item with the opposite id
    kind: Kind
    tokens: int
    fingerprint: int
    follows: int = 0  # the item that it came after when it was logged
    calls: Sequence[str] = ()
    tools: Sequence[str] = ()  # the name of each call's tool
    results: Sequence[str] = ()
    reasoning_tokens: int = 0  # these two are among `tokens`
    call_tokens: int = 0
    joins: bool = False
    instructs: bool = False  # it holds standing instructions
    needs: Sequence[str] = ()  # earlier calls that it must stay with, beside those it answers
    lasting: bool = False  # see Content, for these two
    restarts: bool = False
    images: int = 0
    media_bytes: int = 0
    wording: int = 0  # of a system message: equal for two that differ only in numbers
    bundled: Sequence[Node] = ()  # those that travel in it; with `joins`, as a reply
    stands_in: bool = False  # see Content; known only while the node is new
    imposed: bool = False  # the harness left us no choice, so it may cover the newest request
    covers: Sequence[int] = ()  # the items that it stands in for
    bare: Node | None = None  # the same reply without its signed reasoning
    prefix: int | None = None  # the request that this reasoning is bound to

    @property
    def item(self) -> int:
        return abs(self.id)

    @property
    def items(self) -> Sequence[int]:
        """The items that it is, or stands in for."""
        return self.covers or [self.id]

    @property
    def first_item(self) -> int:
        return self.covers[0] if self.covers else self.id

    @property
    def last_item(self) -> int:
        return self.covers[-1] if self.covers else self.id


@dataclass(slots=True)
class Entry:
    """A node with its text loaded."""

    node: Node
    content: Content


Reader = Callable[[list[Node]], list[Entry]]


def unfold(nodes: Iterable[Node], log: Mapping[int, Node]) -> list[Node]:
    """The items behind these nodes: the harness's history, had we never touched it."""
    items: list[Node] = []
    for node in nodes:
        if node.bundled:
            items += unfold(node.bundled, log)
        elif node.covers:
            items += map(log.__getitem__, node.covers)
        elif node.kind is not Kind.INJECTION:
            items.append(node)
    return items


def unbundled(nodes: Iterable[Node]) -> list[Node]:
    return [part for node in nodes for part in node.bundled or [node]]


def total_tokens(nodes: Iterable[Node]) -> int:
    return sum(node.tokens for node in nodes)


def ids(nodes: Iterable[Node]) -> list[int]:
    return [node.id for node in nodes]


def pack(numbers: Iterable[int]) -> Runs:
    """Store ids compactly: 1, 2, 3, 9 becomes [[1, 3], [9, 9]]."""
    return _joined(_runs(numbers))


def extent(items: Iterable[int]) -> tuple[int, int]:
    """The lowest and highest id. A harness may have put a newer message before older ones."""
    runs = pack(items)
    return min(first for first, _ in runs), max(last for _, last in runs)


def items_of(nodes: Iterable[Node]) -> Sequence[int]:
    """The items that these are, or stand in for."""
    return unpack(_joined(run for node in nodes for run in _runs(node.items)))


def _runs(numbers: Iterable[int]) -> Iterable[Sequence[int]]:
    if isinstance(numbers, range):
        return [(numbers[0], numbers[-1])]
    return numbers.runs if isinstance(numbers, Packed) else ((n, n) for n in numbers)


def _joined(runs: Iterable[Sequence[int]]) -> Runs:
    joined: Runs = []
    for first, last in runs:
        if joined and joined[-1][1] == first - 1:
            joined[-1][1] = last
        else:
            joined.append([first, last])
    return joined


class Packed(Sequence[int]):
    """Ids that stay in their runs. Each handoff covers all that came before it, so as lists
    their ids would grow with the square of the session."""

    __slots__ = ("_length", "runs")

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._length = sum(last - first + 1 for first, last in runs)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(first, last + 1) for first, last in self.runs)

    def __contains__(self, item: Any) -> bool:
        return any(first <= item <= last for first, last in self.runs)

    def __getitem__(self, at: Any) -> Any:
        # The first run's first id and the last run's last are all that is asked for often.
        return self.runs[at][at] if at in (0, -1) else list(self)[at]


def unpack(runs: Runs) -> Sequence[int]:
    return range(runs[0][0], runs[0][1] + 1) if len(runs) == 1 else Packed(runs)
