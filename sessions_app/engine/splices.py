"""The difference between two lists of nodes, as ranges to replace."""

from collections.abc import Iterable, Sequence
from itertools import compress, count
from operator import ne
from typing import Any, NamedTuple

from .nodes import Node, ids, pack, unpack


class Splice(NamedTuple):
    start: int
    stop: int
    nodes: list[Node]


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many entries two lists begin with alike."""
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


def diff(old: Sequence[Node], new: Sequence[Node], *, start: int = 0) -> list[Splice]:
    """The splices that turn `old`, from `start` on, into `new`: in order, by position in `old`."""
    staying = compress(count(start), map(set(new).__contains__, old[start:]))
    index = {old[position]: position for position in staying}
    splices: list[Splice] = []
    inserted: list[Node] = []
    done = start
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


def rediff(
    old: Sequence[Node], new: Sequence[Node], *, was: Sequence[Node], splices: list[Splice]
) -> list[Splice]:
    """The same as `diff`, at the cost of what has changed since `splices` led to `was`."""
    same, kept = shared_start(was, new), len(splices)
    shift = len(old) - len(was)  # between the two lists' positions, after the kept splices
    while kept and splices[kept - 1].stop - shift >= same:
        kept -= 1
        start, stop, inserted = splices[kept]
        shift -= stop - start - len(inserted)
        same = min(same, start - shift)
    return splices[:kept] + diff(old, new[same:], start=same + shift)


class Mark:
    """Remembers a list that will either grow in place or be replaced."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.length = nodes, len(nodes)

    def move_to(self, now: list[Node]) -> list[list[Any]]:
        """Returns the splices that lead there, as they are stored."""
        if now is self.nodes:
            splices = [Splice(self.length, self.length, now[self.length :])]
        else:
            was = self.nodes[: self.length]
            same = shared_start(was, now)
            if same < min(len(was), len(now)) and was[same + 1 :] == now[same + 1 : len(was)]:
                added = Splice(len(was), len(was), now[len(was) :])
                splices = [Splice(same, same + 1, [now[same]]), added]
            else:
                splices = diff(was, now[same:], start=same)
        self.nodes, self.length = now, len(now)
        return [[a, b, pack(ids(nodes))] for a, b, nodes in splices if nodes or a < b]


def replayed(steps: Iterable[list[list[Any]]], before: Iterable[int] = ()) -> list[int]:
    """The list of ids that these stored splices lead to."""
    result = list(before)
    for splices in steps:
        for start, stop, runs in reversed(splices):
            result[start:stop] = unpack(runs)
    return result
