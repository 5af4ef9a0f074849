"""Noticing that a framework's messages have been replaced or edited in place."""

from collections.abc import Iterator
from gc import get_referents
from operator import is_
from typing import Any

from ..mirror import freeze
from ..witness import BATCH

Place = tuple[dict[str, Any], str]  # an object's `vars`, and the name of an attribute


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
