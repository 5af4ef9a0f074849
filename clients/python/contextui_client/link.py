"""The client's half of the step protocol."""

import time
import uuid
from operator import index
from typing import Any

from .connection import Connection, Refused
from .jobs import Lender
from .mirror import Delta, Mirror, Splice, freeze

POLL_SECONDS = 0.05
LONGEST_WAIT = 300


class Link:
    def __init__(
        self, connection: Connection, path: str, format: str, lender: Lender | None
    ) -> None:
        self.mirror = Mirror()
        self._connection, self._path, self._lender = connection, f"{path}/step", lender
        self._identity = {"format": format, "writer": uuid.uuid4().hex}
        self._revision: int | None = None
        self._told: dict[str, Any] = {}  # the facts that the server already has
        self.unconfirmed = False

    def step(self, phase: str, messages: list[Any], facts: dict[str, Any], usage: Any) -> None:
        """Sync the history. Before a request, wait for the summaries that it needs."""
        pending = self._sync(phase, messages, facts, usage)
        deadline = time.monotonic() + min(pending, LONGEST_WAIT) + self._connection.timeout
        while pending:
            if time.monotonic() > deadline:
                raise TimeoutError("a summary is still pending after its timeout")
            time.sleep(POLL_SECONDS)
            pending = self._sync(phase, messages, facts, None)

    def confirm(self) -> None:
        self._send("sync", Delta("history", [range(len(self.mirror.history))], []), {})

    def answers(self) -> bool:
        """Whether the server refuses a stale step in time, which changes nothing there."""
        stale = {**self._identity, "base": "history", "revision": 0, "messages": []}
        connection = self._connection.another()
        try:
            connection.call("POST", self._path, stale)
        except Exception as error:
            return isinstance(error, Refused)
        finally:
            connection.close()
        return False

    def _sync(self, phase: str, messages: list[Any], facts: dict[str, Any], usage: Any) -> float:
        if self._revision is not None:
            news = {name: fact for name, fact in facts.items() if self._told.get(name) != fact}
            try:
                return self._send(phase, self.mirror.compare(messages), news, usage)
            except Refused as refusal:
                if refusal.code != "resync":
                    raise
        return self._send(phase, Delta(None, messages), self._told | facts, usage)

    def _send(self, phase: str, delta: Delta, facts: dict[str, Any], usage: Any = None) -> float:
        body = {**self._identity, **facts, "phase": phase, "usage": usage}
        body["revision"], body["base"] = self._revision, delta.base
        body["messages"] = [[p.start, p.stop] if type(p) is range else p for p in delta.pieces]
        answer = self._connection.call("POST", self._path, body)
        revision, splices, pending = _understand(answer, delta)
        self.mirror.accept(delta, splices)
        self._revision, self.unconfirmed = revision, bool(answer.get("confirm"))
        self._told |= freeze(facts)
        if self._lender:
            for offer in answer["jobs"]:
                self._lender.start(offer)
        return pending


def _understand(answer: Any, delta: Delta) -> tuple[int, list[Splice] | None, float]:
    """Nothing of an answer is used unless all of it makes sense."""
    match answer:
        case {"revision": int(revision), "splices": splices, "pending": int() | float() as pending}:
            if splices is None and delta.base == "history":
                return revision, None, pending
            length = sum(len(piece) if type(piece) is range else 1 for piece in delta.pieces)
            return revision, _splices(splices, length), pending
    raise ValueError("the server's answer is not a step")


def _splices(answered: Any, length: int) -> list[Splice]:
    if not isinstance(answered, list):
        raise ValueError("the server's answer has no splices")
    splices = [Splice(s["start"], s["stop"], s["messages"]) for s in answered]
    edges = [0, *(index(edge) for splice in splices for edge in splice[:2]), length]
    messages = [message for splice in splices for message in splice.messages]
    if edges != sorted(edges) or not all(m and isinstance(m, dict) for m in messages):
        raise ValueError("the server's splices do not fit the history")
    return splices
