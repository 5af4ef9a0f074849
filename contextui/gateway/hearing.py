"""Listening to the answer to a step, on its way to the agent."""

import re

from . import replies
from .bodies import Body
from .sessions import Session, report
from .tracing import Tracer

# A client sends its next request on seeing one of these, and does not wait for the stream's end.
LAST_EVENT = re.compile(rb"message_stop|response\.completed|\[DONE\]")


class Hearing:
    def __init__(self, session: Session, body: Body, tracer: Tracer | None) -> None:
        self._session, self._body, self._tracer = session, body, tracer
        self._chunks, self._is_over = list[bytes](), False
        session.answer = self._chunks
        session.open_steps += 1
        if tracer:
            tracer.note(session.key, body.history)

    def add(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        if LAST_EVENT.search(chunk):
            self._read(is_last=False)

    def end(self) -> None:
        self._read(is_last=True)

    def _read(self, *, is_last: bool) -> None:
        if self._is_over:
            return
        try:
            reply = self._body.protocol.reply(replies.events(b"".join(self._chunks)))
        except Exception as error:
            report(error)
            reply, is_last = replies.Reply(), True
        if is_last or reply.is_whole:
            self._is_over = True
            self._session.open_steps -= 1
            if self._tracer and reply.ends_turn:
                self._tracer.note(self._session.key, self._body.history + reply.messages)
            self._session.later(self._session.hear, self._body, reply)
