"""The client's copy of what the server knows, so that a step sends only what is new."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice
from operator import is_not, ne
from typing import Any, NamedTuple

LOOKAHEAD = 32


class Splice(NamedTuple):
    start: int
    stop: int
    messages: list[Any]


class Delta(NamedTuple):
    """A history in terms of a list that the server knows: ranges of it, and other messages."""

    base: str | None
    pieces: list[Any]
    appended: list[Any] | None = None  # if the history is just the base and these


class Sealed(dict[str, Any]):
    """A message that nobody will edit. It needs no copy, so it is compared by identity."""


def freeze(value: Any) -> Any:
    """A copy that shows up edits made in place. It shares the strings, so `==` on it is fast."""
    if isinstance(value, dict) and type(value) is not Sealed:
        return {key: freeze(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [freeze(inner) for inner in value]
    return value


def _kept(message: Any) -> Any:
    try:
        return freeze(message)
    except RecursionError:  # It holds itself, or nearly so.
        return message


def apply(messages: list[Any], splices: Sequence[Splice]) -> list[Any]:
    result: list[Any] = []
    done = 0
    for start, stop, inserted in splices:
        result += messages[done:start]
        result += inserted
        done = stop
    result += messages[done:] if done else messages
    return result


class Mirror:
    def __init__(self) -> None:
        self.history: list[Any] = []  # as the harness last gave it
        self.request: list[Any] = []  # the same, with the splices applied
        self.splices: list[Splice] = []
        self._lent: list[Splice] = []  # the copies that the harness gets, and may write on

    @property
    def bases(self) -> dict[str, list[Any]]:
        """A harness goes on from the request that we returned, or keeps its own history."""
        returned = {"request": self.request} if self.splices else {}
        return returned | {"history": self.history}

    def compare(self, messages: list[Any]) -> Delta:
        for name, base in self.bases.items():
            size = len(base)
            # The last message first, which rules out the wrong base at once.
            if messages[size - 1 : size] == base[-1:] and messages[:size] == base:
                return Delta(name, [range(size), *messages[size:]], messages[size:])
        own = Delta("history", list(_pieces(messages, self.history)))
        if not self.splices:
            return own
        # Following the wrong base to its end would miss every folded message.
        misses_left, pieces = _cost(own)[0], []
        for piece in _pieces(messages, self.request):
            pieces.append(piece)
            misses_left -= not isinstance(piece, range)
            if misses_left < 0:
                return own
        return min(Delta("request", pieces), own, key=_cost)

    def accept(self, delta: Delta, kept: int, splices: list[Splice]) -> None:
        """The server has stored `delta`, and answered with `kept` of its last splices and these."""
        if delta.base == "history" and delta.appended is not None:
            frozen = list(map(_kept, delta.appended))
            self.history += frozen
            if kept == len(self.splices) and not splices:
                self.request += frozen
                return
        else:
            self.history = self.spell_out(delta, new=_kept)
        self.splices = self.splices[:kept] + splices
        self.request = apply(self.history, self.splices)

    def spell_out(self, delta: Delta, *, new: Callable[[Any], Any] = lambda m: m) -> list[Any]:
        base = self.request if delta.base == "request" else self.history
        runs = (base[p.start : p.stop] if type(p) is range else [new(p)] for p in delta.pieces)
        return list(chain.from_iterable(runs))

    def lend(self) -> list[Splice]:
        """The splices for the history that was just accepted: the same list while they last."""
        intact = shared_start(self._lent, self.splices)
        if not len(self._lent) == intact == len(self.splices):
            self._lent = self._lent[:intact] + _copies(self.splices[intact:])
        return self._lent

    def guess(self, messages: list[Any]) -> list[Splice]:
        """Without the server: the last known splices, as far as they still fit."""
        delta = self.compare(messages)
        if delta.base == "request":
            return []
        if delta.appended is not None:
            return self.lend()
        return _copies(list(_surviving(self.splices, delta.pieces)))


def _first_change(old: Iterable[Any], new: Iterable[Any], otherwise: int) -> int:
    return next(compress(count(), map(ne, old, new)), otherwise)


def shared_start(old: Sequence[Any], new: Sequence[Any]) -> int:
    """How many entries two lists begin with alike."""
    most = min(len(old), len(new))
    same = next(compress(count(), map(is_not, old, new)), most)
    return same + _first_change(old[same:], new[same:], most - same)


def _cost(delta: Delta) -> tuple[int, int]:
    return sum(not isinstance(piece, range) for piece in delta.pieces), len(delta.pieces)


def _copies(splices: Sequence[Splice]) -> list[Splice]:
    return [splice._replace(messages=list(map(_kept, splice.messages))) for splice in splices]


def _pieces(messages: list[Any], base: list[Any]) -> Iterator[Any]:
    """Follow `base` through edits, insertions and short gaps. A miss only resends a message."""
    position = done = 0
    while position < len(messages):
        try:
            start = base.index(messages[position], done, done + LOOKAHEAD)
        except ValueError:
            yield messages[position]
            position += 1
            continue
        most = min(len(messages) - position, len(base) - start)
        length = _first_change(islice(messages, position, None), islice(base, start, None), most)
        yield range(start, start + length)
        position, done = position + length, start + length


def _surviving(splices: Sequence[Splice], pieces: list[Any]) -> Iterator[Splice]:
    """The splices that lie in an unchanged range, along with the message after them."""
    position = 0
    for piece in pieces:
        if isinstance(piece, range):
            shift = position - piece.start
            for start, stop, inserted in splices:
                if piece.start <= start and stop < piece.stop:
                    yield Splice(start + shift, stop + shift, inserted)
        position += len(piece) if isinstance(piece, range) else 1


def between(old: list[Any], new: list[Any]) -> list[Splice]:
    """The splices that lead from one list to another which has some of the same objects."""
    places, splices = {id(message): at for at, message in enumerate(old)}, []
    done, inserted = 0, list[Any]()
    for message in new:
        if (at := places.get(id(message), -1)) < done:
            inserted.append(message)
            continue
        if inserted or at > done:
            splices.append(Splice(done, at, inserted))
        done, inserted = at + 1, []
    return [*splices, Splice(done, len(old), inserted)] if inserted or done < len(old) else splices
