"""The client's half of the step protocol."""

import os
import time
import uuid
from contextlib import closing, suppress
from operator import index
from typing import Any

from .connection import Connection, Refused, Unsendable
from .jobs import Lender
from .mirror import Delta, Mirror, Splice, freeze
from .outage import logger
from .placeholders import Placeholders, in_parts

FACTS = ("about", "system", "tools", "settings")
# In these formats the mirror holds what the provider is sent.
PLAIN = ("openai-chat", "anthropic", "openai-responses")
POLL_SECONDS, RELEASE_SECONDS = 0.05, 0.25
LONGEST_WAIT = 240  # Coding agents give up on a request after 300 seconds of silence.
UNREADABLE = (400, 413, 422)


class Link:
    def __init__(
        self, connection: Connection, path: str, format: str, lender: Lender | None
    ) -> None:
        self.mirror = Mirror()
        self._connection, self._path, self._lender = connection, f"{path}/step", lender
        self._identity = {"format": format, "writer": uuid.uuid4().hex}
        self._revision: int | None = None
        self._told: dict[str, Any] = {}  # the facts that the server already has
        self._placeholders = Placeholders()
        self._warned = False
        self._process = os.getpid()
        self.unconfirmed = False
        self.for_system = ""  # the injection, where its place is a system prompt that travels apart

    def step(
        self, phase: str, messages: list[Any], facts: dict[str, Any], news: dict[str, Any]
    ) -> None:
        """Sync the history. Before a request, wait for the summaries that it needs."""
        pending = self._sync(phase, messages, facts, news)
        deadline = time.monotonic() + min(pending, LONGEST_WAIT) + self._connection.timeout
        while pending:
            if time.monotonic() > deadline:
                raise TimeoutError("a summary is still pending after its timeout")
            time.sleep(POLL_SECONDS)
            pending = self._sync(phase, messages, facts, {"at": news["at"]} if "at" in news else {})

    def standing(self, messages: list[Any]) -> list[Splice]:
        asked = {"format": self._identity["format"], "messages": messages}
        path = f"{self._path.removesuffix('/step')}/splices"
        return _splices(self._connection.call("POST", path, asked)["items"], 0, len(messages))

    def confirm(self) -> None:
        self._send(Delta("history", [range(len(self.mirror.history))], []), {"phase": "sync"})

    @property
    def is_known(self) -> bool:
        """Whether the server has ever answered."""
        return self._revision is not None

    def release(self) -> None:
        """Let a client that this one has displaced go on."""
        if self.is_known and self._process == os.getpid():
            with suppress(Exception), closing(self._connection.another(RELEASE_SECONDS)) as brief:
                brief.call("DELETE", f"{self._path}/{self._identity['writer']}")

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

    def _sync(
        self, phase: str, messages: list[Any], facts: dict[str, Any], news: dict[str, Any]
    ) -> float:
        if self._revision is not None:
            changed = {name: fact for name, fact in facts.items() if self._told.get(name) != fact}
            try:
                return self._send(
                    self.mirror.compare(messages), {**changed, **news, "phase": phase}
                )
            except Refused as refusal:
                if refusal.code != "resync" and refusal.status not in UNREADABLE:
                    raise
        everything = {**self._told, **facts, **news, "phase": phase}
        return self._send(Delta(None, messages), everything)

    def _send(self, delta: Delta, fields: dict[str, Any]) -> float:
        try:
            answer = self._post(delta, fields)
        except (Unsendable, Refused) as error:
            if isinstance(error, Refused) and error.status not in UNREADABLE:
                raise
            answer = self._post_with_care(delta, fields)
        last = self.mirror.splices if delta.base == "history" else []
        revision, kept, splices, pending = _understand(answer, delta, last)
        restore = self._placeholders.restore
        self.mirror.accept(delta, kept, [Splice(a, b, restore(m)) for a, b, m in splices])
        self._revision, self.unconfirmed = revision, bool(answer.get("confirm"))
        self._told |= {name: freeze(fields[name]) for name in FACTS if name in fields}
        self.for_system = str(answer.get("system", ""))
        self._lend(answer, self.mirror.request if self._identity["format"] in PLAIN else None)
        return pending

    def _lend(self, answer: Any, request: list[Any] | None) -> None:
        if self._lender:
            for offer in answer["jobs"]:
                self._lender.start(offer, request)

    def _post(self, delta: Delta, fields: dict[str, Any]) -> Any:
        body = {**self._identity, "revision": self._revision, "base": delta.base, **fields}
        body["messages"] = [[p.start, p.stop] if type(p) is range else p for p in delta.pieces]
        answer = self._connection.call("POST", self._path, body)
        if isinstance(answer, dict) and answer.get("warning") and not self._warned:
            self._warned = True
            logger.warning("%s contextui leaves such messages as they are.", answer["warning"])
        return answer

    def _post_with_care(self, delta: Delta, fields: dict[str, Any]) -> Any:
        """With placeholders for what cannot travel, and in parts if it is too much for one step."""
        sendable = self._placeholders.message
        fields = {name: self._placeholders.value(value) for name, value in fields.items()}
        pieces = [piece if type(piece) is range else sendable(piece) for piece in delta.pieces]
        parts = list(in_parts([piece for piece in pieces if type(piece) is not range]))
        if len(parts) == 1:
            return self._post(Delta(delta.base, pieces), fields)
        if delta.base:
            parts = list(in_parts(list(map(sendable, self.mirror.spell_out(delta)))))
        return self._post_in_parts(parts, fields)

    def _post_in_parts(self, parts: list[list[Any]], fields: dict[str, Any]) -> Any:
        opening = {name: fields[name] for name in FACTS if name in fields}
        closing = {name: value for name, value in fields.items() if name not in opening}
        first, *rest = parts
        answer, sent = self._post(Delta(None, first), opening | {"phase": "sync"}), len(first)
        for part in rest:
            self._lend(answer, None)
            more = closing if part is rest[-1] else {"phase": "sync"}
            more |= {"continues": True, "revision": answer["revision"]}
            answer, sent = (
                self._post(Delta("history", [range(sent), *part]), more),
                sent + len(part),
            )
        return answer


def _understand(
    answer: Any, delta: Delta, last: list[Splice]
) -> tuple[int, int, list[Splice], float]:
    """Nothing of an answer is used unless all of it makes sense."""
    match answer:
        case {
            "revision": int(revision),
            "kept": int(kept),
            "splices": list(splices),
            "pending": int() | float() as pending,
        } if 0 <= kept <= len(last):
            length = sum(len(piece) if type(piece) is range else 1 for piece in delta.pieces)
            start = last[kept - 1].stop if kept else 0
            return revision, kept, _splices(splices, start, length), pending
    raise ValueError("the server's answer is not a step")


def _splices(answered: list[Any], start: int, stop: int) -> list[Splice]:
    splices = [Splice(s["start"], s["stop"], s["messages"]) for s in answered]
    edges = [start, *(index(edge) for splice in splices for edge in splice[:2]), stop]
    messages = [message for splice in splices for message in splice.messages]
    if edges != sorted(edges) or not all(m and isinstance(m, dict) for m in messages):
        raise ValueError("the server's splices do not fit the history")
    return splices
