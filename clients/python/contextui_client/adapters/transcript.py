"""A framework's message objects as JSON, with each one dumped only once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

from ..mirror import Draft, Sealed, Splice, apply, freeze, shared_start
from .watch import Place, Watch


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
