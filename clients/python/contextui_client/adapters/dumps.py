"""A framework's message objects as JSON, with each one dumped only once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from operator import is_
from typing import Any

from ..mirror import Sealed, Splice, apply, freeze, shared_start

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


class Dumps:
    """The history that it was last given."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._known: dict[Hashable, tuple[Any, Sealed]] = {}
        self._splices: list[Splice] = []
        self._loaded: list[Splice] = []
        self._clear()

    def _clear(self) -> None:
        self._messages: list[Any] = []
        self._pieces: list[Any] = []
        self._dumps: list[Sealed] = []
        # In three lists, so that all places can be compared without running Python for each.
        self._owners: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._values: list[Any] = []

    def follow(self, messages: list[Any]) -> list[Any]:
        known = self._known
        if not self._only_grew(messages):
            self._clear()
            self._known = {}
        for message in messages[len(self._messages) :]:
            pieces = self._codec.split(message, self._messages[-1] if self._messages else None)
            self._dumps += [self._dump(piece, known) for piece in pieces]
            self._pieces += pieces
            self._messages.append(message)
            for owner, name in self._codec.places(message):
                self._owners.append(owner)
                self._names.append(name)
                self._values.append(freeze(owner.get(name)))
        return self._dumps

    def _only_grew(self, messages: list[Any]) -> bool:
        same = len(messages) >= len(self._messages) and all(map(is_, self._messages, messages))
        return same and list(map(dict.get, self._owners, self._names)) == self._values

    def apply(self, splices: list[Splice]) -> list[Any]:
        """The request for that history, of the framework's own objects and ours."""
        if splices is not self._splices:
            kept = shared_start(self._splices, splices)
            new = [s._replace(messages=self._codec.load(s.messages)) for s in splices[kept:]]
            self._splices, self._loaded = splices, self._loaded[:kept] + new
        return apply(self._pieces if splices else self._messages, self._loaded)

    def _dump(self, piece: Any, known: dict[Hashable, tuple[Any, Sealed]]) -> Sealed:
        """A history that was loaded from storage is all new objects, and few new messages."""
        key, fields = self._codec.key(piece), self._codec.fields(piece)
        entry = known.get(key)
        if entry is None or entry[0] != fields:
            entry = freeze(fields), Sealed(self._codec.dump(piece))
        self._known[key] = entry
        return entry[1]
