"""The hook that an agent calls before each step."""

import atexit
import json
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from . import shapes
from .connection import Connection, Refused
from .fallback import Fallback
from .jobs import Lender, Summarizer
from .link import PLAIN, Link
from .marks import Marks
from .mirror import Splice, apply, between, freeze
from .outage import Outage
from .returned import Returned

FORMATS = (*PLAIN, "langchain", "pydantic-ai")
UNAVAILABLE = "This tool is unavailable at the moment. Carry on without it."

_alive: weakref.WeakSet[Context] = weakref.WeakSet()


@atexit.register
def _release_all() -> None:
    # A server that hangs must not hold up the exit for each of a hundred sessions.
    deadline = time.monotonic() + 1
    for context in list(_alive):
        if time.monotonic() < deadline:
            context._link.release()


def _figures(usage: Any) -> Any:
    """What is no usage must not cost the step."""
    return usage if isinstance(usage, dict) or hasattr(usage, "model_dump") else None


def listed(history: Iterable[Any]) -> list[Any]:
    if isinstance(history, str | Mapping):
        raise TypeError(f"history must be a list of messages, not a {type(history).__name__}")
    return list(history)


class Context:
    """One agent session. Whatever happens to the server, no method raises.

    `format` is "openai-chat", "anthropic" or "openai-responses". `window` is the model's context
    size, and `compacts_at` the size at which the harness compacts by itself. `parent` makes this
    a subagent of that session, and `forked_from` copies that one's notes.
    `summarizer` lends a model for summaries, and `settings` are a new session's own.
    """

    def __init__(
        self,
        session_id: str,
        format: str,
        *,
        model: str = "",
        window: int | None = None,
        compacts_at: int | None = None,
        title: str = "",
        project: str | Path | None = None,
        parent: str = "",
        forked_from: str = "",
        harness: str = "python",
        summarizer: Summarizer | None = None,
        settings: Mapping[str, Any] | None = None,
        url: str | None = None,
        token: str | None = None,
        timeout: float = 3.0,
    ) -> None:
        if format not in FORMATS:
            raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        if url and not url.startswith(("http://", "https://")):
            raise ValueError(f"url must start with http:// or https://, not {url!r}")
        if not isinstance(timeout, int | float) or timeout <= 0:
            raise ValueError(f"timeout must be a number of seconds, not {timeout!r}")
        session_id = "" if session_id is None else str(session_id)
        if session_id in ("", ".", "..") or "/" in session_id:
            raise ValueError(f"{session_id!r} cannot be a session id: it is part of a URL path")
        self.session_id, self.format = session_id, format
        self.model, self.window, self.compacts_at = model, window, compacts_at
        self.about = {
            "project": str(Path.cwd() if project is None else project),
            "parent": parent or "",
            "forked_from": forked_from or "",
            "offers_tools": False,
            "harness": harness,
            "lends_model": summarizer is not None,
            **({"title": title} if title else {}),
        }
        self._settings = dict(settings or {})
        self._path = f"/sessions/{quote(session_id, safe='')}"
        self._connection = Connection(url, token, timeout)
        lender = summarizer and Lender(summarizer, self._connection, self._path)
        self._link = Link(self._connection, self._path, format, lender)
        self._outage = Outage(session_id, self._link.answers)
        self._lock = threading.RLock()
        self._tools: list[Any] | None = None
        self._displaced = False
        self._apart: dict[str, Any] = {}
        self._marks = Marks()
        self._returned: list[Returned] = []
        self._fallback: Fallback | None = None
        self._room: int | None = None  # after an overflow without the server
        self._unmanaged = False
        _alive.add(self)

    def before_step(
        self,
        history: Iterable[Any],
        *,
        usage: Any = None,
        system: Any = None,
        tools: Iterable[Any] | None = None,
        at: datetime | None = None,
    ) -> list[Any]:
        """The messages to send to the model. `history` is not changed.

        `usage` is the last reply's. Give `system` and `tools` where they travel apart from the
        messages, so that the dashboard shows and counts them. `at` is the step's time in a replay.
        """
        messages, offered = listed(history), None if tools is None else list(tools)
        with self._lock:
            return self._request(messages, usage=usage, system=system, tools=offered, at=at)

    def system_prompt(self, own: str | list[Any]) -> str | list[Any]:
        """An Anthropic agent's system prompt, with the injection if the person has put it there.

        Give the result to `before_step` and to the model.
        """
        if not (text := self._link.for_system):
            return own
        if isinstance(own, str):
            return f"{own}\n\n{text}" if own else text
        return [*own, {"type": "text", "text": text}]

    def on_overflow(self, history: Iterable[Any]) -> list[Any]:
        """The provider refused the last request as too long: this is a shorter one to retry with.

        If it equals the last one, nothing could be done.
        """
        messages = listed(history)
        with self._lock:
            return self._request(messages, overflow=True)

    def _request(self, given: list[Any], **facts: Any) -> list[Any]:
        messages = self._as_it_was(given)
        splices = self.splices(messages, **facts)
        request = plain = apply(messages, splices)
        with suppress(Exception):
            request = self._marks.placed(messages, splices, plain, list(self._apart.values()))
        meant = messages if self._fallback else plain
        earlier = self._returned[:1] if "overflow" in facts else []
        self._returned = [] if meant is request else [*earlier, Returned(request, meant=meant)]
        return request.copy()

    def _as_it_was(self, messages: list[Any]) -> list[Any]:
        for returned in self._returned:
            messages = returned.undone(messages)
        return messages

    def splices(
        self,
        messages: list[Any],
        *,
        usage: Any = None,
        system: Any = None,
        tools: Iterable[Any] | None = None,
        overflow: bool = False,
        at: datetime | None = None,
    ) -> list[Splice]:
        """The same for an adapter, which applies the changes to objects of its own."""
        apart = {} if overflow else {"system": system or "", "tools": list(tools or ())}
        with self._lock:
            self._apart = apart or self._apart
            news = {"usage": _figures(usage), "overflow": overflow}
            news |= {"at": at.astimezone().isoformat()} if at else {}
            if self._step("request", messages, apart, news):
                self._fallback, self._room = None, None
                return self._link.mirror.lend()
            guessed = [] if self._displaced else self._link.mirror.guess(messages)
            with suppress(Exception):
                return self._without_server(messages, guessed, overflow=overflow)
            return guessed

    def standing_splices(self, messages: list[Any]) -> list[Splice]:
        """For a request beside the conversation: the edits in force. Nothing of it is stored."""
        with self._lock:
            if not self._link.is_known:
                with suppress(Exception):
                    return self._link.standing(messages)
            guessed = [] if self._displaced else self._link.mirror.guess(messages)
            with suppress(Exception):
                if self._fallback:
                    return self._without_server(messages, guessed, overflow=False)
            return guessed

    def charge(self, usage: Any, *, model: str, purpose: str = "side") -> None:
        """Count a request whose usage no step will report, such as one for a title."""
        with self._lock, suppress(Exception):
            if self._outage.worth_trying():
                spent = {"usage": usage, "model": model, "purpose": purpose}
                self._connection.call("POST", f"{self._path}/charges", spent)

    def went_unchanged(self) -> None:
        """The model got the harness's own history, and not the last splices."""
        self._unmanaged = True

    def _without_server(
        self, messages: list[Any], guessed: list[Splice], *, overflow: bool
    ) -> list[Splice]:
        known, fallback = apply(messages, guessed), self._fallback or Fallback(self.format)
        if fallback.made_at is None and (self._displaced or not self._link.is_known):
            fallback.made_at = len(known)
        binds = bool(shapes.BINDS.search(self.model or ""))
        if overflow:
            self._room = shapes.tokens(fallback.request(known, room=None, binds=binds)) * 7 // 10
        fixed = shapes.tokens(list(self._apart.values()))
        # Less than the server's limit, since no reported size corrects this estimate.
        rooms = [self._room, self.window and max(self.window * 4 // 5 - fixed, self.window // 4)]
        request = fallback.request(known, room=min(filter(None, rooms), default=None), binds=binds)
        if fallback.made_at is None:
            return guessed
        self._fallback, self._unmanaged = fallback, True
        return between(messages, request)

    def after_turn(self, history: Iterable[Any], *, usage: Any = None) -> None:
        """Store the last reply and make the turn's record."""
        with self._lock:
            self._step("turn_end", self._as_it_was(listed(history)), {}, {"usage": _figures(usage)})

    @property
    def tools(self) -> list[Any]:
        """The model tools, in the session's format. The list never changes once it is read."""
        with self._lock:
            if self._tools is None and self._outage.worth_trying():
                with self._outage.shield():
                    self._fetch_tools()
            self._tools = self._tools or []
            self.about["offers_tools"] = bool(self._tools)
            return list(freeze(self._tools))

    def call_tool(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        """Run one of `tools`. `arguments` may be the JSON text that the model wrote."""
        try:
            parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        except ValueError as error:
            return f"Error: the arguments are not valid JSON: {error}"
        with self._lock:
            if self._outage.worth_trying():
                with self._outage.shield():
                    return self._call_tool(name, parsed or {})
        return UNAVAILABLE

    def close(self) -> None:
        """Hang up, and let a client that this one has displaced go on."""
        with self._lock:
            self.disconnect()
            self._link.release()

    def disconnect(self) -> None:
        with self._lock:
            self._connection.close()

    def _step(
        self, phase: str, messages: list[Any], apart: dict[str, Any], news: dict[str, Any]
    ) -> bool:
        """Returns whether the server has this history."""
        sizes = {"model": self.model or "", "window": self.window, "compacts_at": self.compacts_at}
        facts = {"about": self.about | sizes, **apart}
        facts |= {"settings": self._settings} if self._settings else {}
        synced, news = False, news | ({"unmanaged": True} if self._unmanaged else {})
        if self._outage.worth_trying():
            with self._outage.shield():
                try:
                    self._link.step(phase, messages, facts, news)
                except Refused as refusal:
                    self._displaced = refusal.code == "displaced"
                    raise
                synced, self._displaced = True, False
                self._unmanaged &= phase != "request"
                if self._link.unconfirmed:
                    self._link.confirm()
                if self._tools is None:
                    self._fetch_tools()
        return synced

    def _fetch_tools(self) -> None:
        query = urlencode({"format": self.format, "set": self._settings.get("tools", "")})
        listing = self._connection.call("GET", f"{self._path}/tools?{query}")
        self._tools = [dict(tool) for tool in listing["items"]]

    def _call_tool(self, name: str, arguments: object) -> str:
        path = f"{self._path}/tools/{quote(name, safe='')}"
        try:
            return str(self._connection.call("POST", path, arguments)["text"])
        except Refused as refusal:
            if refusal.code not in ("invalid", "not_found"):
                raise
            return f"Error: {refusal.detail}"
