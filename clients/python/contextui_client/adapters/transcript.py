"""A framework's message objects as JSON, with each one dumped only once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from gc import get_referents
from operator import is_
from typing import Any

from ..mirror import Draft, Sealed, Splice, apply, freeze, shared_start
from ..witness import BATCH

Place = tuple[dict[str, Any], str]  # an object's `vars`, and the name of an attribute


class Codec(ABC):
    """How one framework's messages become the server's format, and come back."""

    @abstractmethod
    def dump(self, message: Any) -> dict[str, Any]: ...

    @abstractmethod
    def load(self, messages: list[dict[str, Any]]) -> list[Any]: ...

    @abstractmethod
    def key(self, message: Any) -> Hashable:
        """Survives saving and loading. It need not be unique."""

    @abstractmethod
    def fields(self, message: Any) -> Any:
        """Dicts and lists that are equal if the dumps would be, and far cheaper to get."""

    @abstractmethod
    def places(self, message: Any) -> list[Place]:
        """Where an edit in place would show. All of them are read at every step."""

    def split(self, message: Any, previous: Any) -> list[Any]:
        """The pieces of a message that can be folded apart, and that make the same request."""
        return [message]


class Batch:
    """Tells whether some messages are as they were, without running Python for each."""

    def __init__(self) -> None:
        self._messages: list[Any] = []
        self._owners: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._values: list[Any] = []
        # Reading all the lists' members at once touches less memory than comparing with copies.
        self._lists: list[list[Any]] = []
        self._members: list[Any] = []

    def add(self, message: Any, places: list[Place]) -> None:
        self._messages.append(message)
        for owner, name in places:
            self._owners.append(owner)
            self._names.append(name)
            if type(value := owner.get(name)) is list:
                self._values.append(value)
                self._lists.append(value)
                self._members += freeze(get_referents(value))
            else:
                self._values.append(freeze(value))

    def holds(self, messages: Iterator[Any]) -> bool:
        """Takes as many of `messages` as it has."""
        return (
            all(map(is_, self._messages, messages))
            and list(map(dict.get, self._owners, self._names)) == self._values
            and get_referents(*self._lists) == self._members
        )


class Watch:
    """The same for a whole history."""

    def __init__(self) -> None:
        self.messages: list[Any] = []
        self._batches: list[Batch] = []

    def add(self, message: Any, places: list[Place]) -> None:
        if len(self.messages) % BATCH == 0:
            self._batches.append(Batch())
        self._batches[-1].add(message, places)
        self.messages.append(message)

    def may_start(self, messages: list[Any]) -> bool:
        """Going by the last message alone."""
        size = len(self.messages)
        return 0 < size <= len(messages) and messages[size - 1] is self.messages[-1]

    def holds(self, messages: list[Any]) -> bool:
        rest = iter(messages)
        return len(messages) == len(self.messages) and all(b.holds(rest) for b in self._batches)


class Transcript(Draft):
    """The dumps of the history that it was last given."""

    def __init__(self, codec: Codec) -> None:
        super().__init__()
        self._codec = codec
        self._watch = Watch()
        self._unchecked: list[Any] | None = None
        self._pieces: list[Any] = []
        self._known: dict[Hashable, tuple[Any, Sealed]] = {}
        self._splices: list[Splice] = []
        self._loaded: list[Splice] = []

    def follow(self, messages: list[Any]) -> "Transcript":
        grew = self._watch.may_start(messages)
        self._unchecked = messages if grew else None
        self._take(messages, anew=not grew)
        return self

    def proofread(self) -> bool:
        messages = self._unchecked
        right = messages is None or self._watch.holds(messages)
        if messages and not right:
            self._take(messages, anew=True)
        # Only now, or after a failed dump `apply` would give half a history.
        self._unchecked = None
        return right

    def apply(self, splices: list[Splice]) -> list[Any]:
        """The request for that history, of the framework's own objects and ours."""
        self.proofread()
        if splices is not self._splices:
            kept = shared_start(self._splices, splices)
            new = [s._replace(messages=self._codec.load(s.messages)) for s in splices[kept:]]
            self._splices, self._loaded = splices, self._loaded[:kept] + new
        return apply(self._pieces if splices else self._watch.messages, self._loaded)

    def _take(self, messages: list[Any], *, anew: bool) -> None:
        known = self._known
        if anew:
            self._watch, self._pieces, self._known = Watch(), [], {}
            self.clear()
        seen = self._watch.messages
        for message in messages[len(seen) :]:
            pieces = self._codec.split(message, seen[-1] if seen else None)
            self.extend([self._dump(piece, known) for piece in pieces])
            self._pieces += pieces
            self._watch.add(message, self._codec.places(message))

    def _dump(self, piece: Any, known: dict[Hashable, tuple[Any, Sealed]]) -> Sealed:
        """A history that was loaded from storage is all new objects, and few new messages."""
        key, fields = self._codec.key(piece), self._codec.fields(piece)
        entry = known.get(key)
        if entry is None or entry[0] != fields:
            entry = freeze(fields), Sealed(self._codec.dump(piece))
        self._known[key] = entry
        return entry[1]
