"""The sessions that a gateway knows, and finding the one that a request belongs to."""

from collections import OrderedDict, deque
from functools import cached_property
from typing import NamedTuple

from contextui import home

from . import agents, bodies, origins
from .bodies import Body
from .launch import Launch
from .origins import Headers, Origin, Purpose
from .protocols import Protocol
from .replies import Json, Reply
from .sessions import Session
from .tracing import Tracer

MOST_SESSIONS, COMPARED = 32, 6


class Sorted(NamedTuple):
    session: Session
    origin: Origin
    body: Body
    is_traced: bool


class Errand(NamedTuple):
    key: str
    body: Body


class Registry:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._sessions = OrderedDict[tuple[str, Protocol], Session]()  # the newest last
        self._uncharged = deque[tuple[str, str, Json]](maxlen=MOST_SESSIONS)

    @cached_property
    def tracer(self) -> Tracer:
        return Tracer(home.folder() / "gateway.trails")

    @property
    def newest(self) -> list[Session]:
        return list(reversed(list(self._sessions.values())))

    def sort(self, data: bytes, protocol: Protocol, headers: Headers) -> Sorted | Errand | None:
        """None for a request that is not the agent's, or that we cannot read."""
        if not (agent := agents.sender(headers, self.launch)):
            return None
        named = origins.declared(headers, Origin(agent.key(headers))).key
        alike = [s for s in self.newest if s.protocol is protocol and named in ("", s.key)]
        body = bodies.read(data, protocol, [session.body for session in alike[:COMPARED]])
        if not (body and protocol.is_whole(body.fields)):
            return None
        origin = origins.declared(headers, agent.origin(headers, body))
        if origin.purpose is Purpose.ERRAND:
            return Errand(named, body)
        if not named:
            busy = {session.key for session in alike if session.open_steps}
            origin.key = self.tracer.key_of(body.history, busy=busy)
        return Sorted(self._session(origin, body), origin, body, is_traced=not named)

    def charge(self, key: str, body: Body, reply: Reply) -> None:
        """For a request that is no step. A title may come before its session's first step."""
        if reply.usage:
            self._uncharged.append((key, body.model, reply.usage))
        self.settle()

    def settle(self) -> None:
        for entry in self._uncharged.copy():
            key, model, usage = entry
            session = self.named(key) if key else next(iter(self.newest), None)
            if session and session.has_begun:
                self._uncharged.remove(entry)
                session.later(session.charge, model, usage)

    def _session(self, origin: Origin, body: Body) -> Session:
        name = origin.key, body.protocol
        if name not in self._sessions:
            about = {"project": self.launch.project, "launch": self.launch.id}
            self._sessions[name] = Session(origin, body, **about)
        self._sessions.move_to_end(name)
        for idle in [s for s in self.newest[MOST_SESSIONS:] if not s.open_steps]:
            self._sessions.pop((idle.key, idle.protocol)).close(wait=False)
        return self._sessions[name]

    def named(self, key: str) -> Session | None:
        return next((session for session in self.newest if session.key == key), None)

    def close(self) -> None:
        for session in self.newest:
            session.close(wait=True)
