"""Listening to an answer on its way to the agent."""

import re
from collections.abc import Callable

from . import replies
from .protocols import Protocol
from .replies import Reply
from .sessions import report

# A client sends its next request on seeing one of these, and does not wait for the stream's end.
LAST_EVENT = re.compile(rb"message_stop|response\.completed|\[DONE\]")


class Hearing:
    """Calls `heard` once: as soon as the reply is whole, or else when the answer has ended."""

    def __init__(self, protocol: Protocol, heard: Callable[[Reply], None]) -> None:
        self._protocol, self._heard, self._is_over = protocol, heard, False
        self.chunks: list[bytes] = []

    def __enter__(self) -> Hearing:
        return self

    def __exit__(self, *_error: object) -> None:
        self._read(is_last=True)

    def add(self, chunk: bytes) -> None:
        self.chunks.append(chunk)
        if LAST_EVENT.search(chunk):
            self._read(is_last=False)

    def _read(self, *, is_last: bool) -> None:
        if self._is_over:
            return
        try:
            reply = self._protocol.reply(replies.events(b"".join(self.chunks)))
        except Exception as error:
            report(error)
            reply, is_last = Reply(), True
        if is_last or reply.is_whole:
            self._is_over = True
            self._heard(reply)
