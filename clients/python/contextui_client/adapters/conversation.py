"""One agent serves many conversations, and each is a session of its own."""

import hashlib
import inspect
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from ..context import Context
from ..mirror import apply
from ..outage import Outage
from .dumps import Codec, Dumps

# Each holds a socket and a copy of its history. One that is closed resyncs when it is next used.
MOST_OPEN = 100
LONGEST_ID = 200

# Shared by the whole process: an agent that is built anew for each request must not resync each
# time, and two agents that take turns in one conversation must not displace each other.
_open: OrderedDict[tuple[str, str], Conversation] = OrderedDict()
_opening = threading.Lock()


class Conversation:
    """A `Context` that takes and returns a framework's own messages. Its methods block."""

    def __init__(self, key: str, format: str, codec: Codec | None, options: dict[str, Any]) -> None:
        self.context, self.options = Context(key, format, **options), options
        weakref.finalize(self, self.context.disconnect)
        self._dumps = Dumps(codec) if codec else None
        self._faults = Outage(key, lambda: True)
        self._lock = threading.Lock()
        self._memos: dict[Callable[..., Any], tuple[Any, Any]] = {}

    def before_step(
        self, messages: list[Any], *, model: str, window: int | None = None, **facts: Any
    ) -> list[Any]:
        """`model` and `window` are the framework's word, which the options override."""
        # A message that cannot be dumped or loaded must not end the agent's run.
        with self._lock, self._faults.shield():
            self.context.model = self.options.get("model") or model
            self.context.window = self.options.get("window") or window or None
            return self._request(messages, **facts)
        return messages

    def on_overflow(self, messages: list[Any], *, refused: list[Any]) -> list[Any] | None:
        """The request to retry with, or None if it would be the `refused` one again."""
        with self._lock, self._faults.shield():
            request = self._request(messages, overflow=True)
            return None if request == refused else request
        return None

    def after_turn(self, messages: list[Any], *, usage: Any) -> None:
        with self._lock, self._faults.shield():
            self.context.after_turn(self._dump(messages), usage=usage)

    def memo(self, make: Callable[[Any], Any], argument: Any) -> Any:
        """`make(argument)`, made again only when the argument has changed."""
        if make not in self._memos or self._memos[make][0] != argument:
            self._memos[make] = argument, make(argument)
        return self._memos[make][1]

    def _request(self, messages: list[Any], **facts: Any) -> list[Any]:
        splices = self.context.splices(self._dump(messages), **facts)
        if self._dumps is None:
            return apply(messages, splices)
        return self._dumps.apply(splices)

    def _dump(self, messages: list[Any]) -> list[Any]:
        return messages if self._dumps is None else self._dumps.follow(messages)


class Conversations:
    """Opens one adapter's conversations. `options` are those of `Context`."""

    def __init__(self, format: str, codec: Codec | None, options: dict[str, Any]) -> None:
        # A misspelt option is refused where it was typed, not in the middle of a run.
        inspect.signature(Context).bind("", format, **options)
        self._format, self._codec, self._options = format, codec, options

    def get(self, name: str, *, parent: str = "") -> Conversation:
        key = session_id(name)
        options = {"parent": parent and session_id(parent)} | self._options
        with _opening:
            conversation = _open.get((self._format, key))
            if conversation is None or conversation.options != options:
                conversation = Conversation(key, self._format, self._codec, options)
                _open[self._format, key] = conversation
            _open.move_to_end((self._format, key))
            if len(_open) > MOST_OPEN:
                _open.popitem(last=False)
        return conversation


def session_id(name: str) -> str:
    """A framework's conversation id may be any text, and ours is part of a URL path."""
    if name.strip(".") and "/" not in name and len(name) <= LONGEST_ID:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
    return f"{name.replace('/', '-')[: LONGEST_ID // 2]}~{digest}"
