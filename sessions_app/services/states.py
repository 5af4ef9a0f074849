"""Loading a session's state, and caching it by revision, so that a step costs what is new.

Nodes are cached without their text. An edit renders the view again from its own place on, and an
undo or a changed history all of it. A process that another has overtaken reads what it missed.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from sessions_app.engine.injection import Block, Line
from sessions_app.engine.nodes import ids, unpack
from sessions_app.engine.splices import replayed
from sessions_app.engine.summaries.agenda import Agenda
from sessions_app.models import Injection, Session, sql

from . import locks, log, settings
from .errors import NotFoundError
from .scratch import Checks, ReportScratch
from .state import State

CACHED_BYTES = 128 * 2**20


class Cache:
    """The states that were used last, as far as they fit. The newest stays, whatever its size."""

    def __init__(self) -> None:
        self._guard, self._size = threading.Lock(), 0
        self._held: OrderedDict[int, tuple[State, int]] = OrderedDict()

    def __contains__(self, session_pk: int) -> bool:
        return session_pk in self._held

    def take(self, session_pk: int) -> State | None:
        with self._guard:
            state, size = self._held.pop(session_pk, (None, 0))
            self._size -= size
        return state

    def put(self, state: State) -> None:
        """Also one that it has, which may have grown since."""
        self.take(state.session.pk)
        with self._guard:
            self._held[state.session.pk] = state, (size := state.size)
            self._size += size
            while self._size > CACHED_BYTES and len(self._held) > 1:
                self._size -= self._held.popitem(last=False)[1][1]


cache = Cache()


def find(owner_id: int, key: str) -> State | None:
    """The session's present state. The caller holds its lock."""
    version = sql.session_version(owner_id, key)
    if version is None:
        return None
    session_pk, writer, saves, changes = version
    state = cache.take(session_pk)
    if state is None or (state.session.writer, state.session.saves) != (writer, saves):
        state = _renewed(state, Session.objects.get(pk=session_pk))
    elif state.session.changes != changes:
        state.session = Session.objects.get(pk=session_pk)
        state.settings = settings.of_session(state.session)
        state.plan_anew()
    cache.put(state)
    return state


def _renewed(state: State | None, session: Session) -> State:
    if state is None or session.imported:
        return _load(session)
    if state.session.writer != session.writer or state.session.saves > session.saves:
        return _load(session)
    _catch_up(state, session)
    return state


def forget(session_pk: int) -> None:
    cache.take(session_pk)


@contextmanager
def in_passing(session: Session) -> Iterator[None]:
    """Reading hundreds of sessions must not push the running ones out of the cache."""
    was_cached = session.pk in cache
    try:
        yield
    finally:
        if not was_cached:
            forget(session.pk)


def snapshot(session: Session) -> State:
    """A copy to read at leisure, for work that the agent's next step must not wait for."""
    with opened(session) as state:
        view = replace(state.view, nodes=state.view.nodes.copy())
        session, layout = copy(state.session), state.layout.frozen()
        return replace(
            state,
            session=session,
            layout=layout,
            edits=state.edits.copy(),
            view=view,
            request=state.request.copy(),
            _agenda=Agenda(),
            reports=ReportScratch(),
        )


@contextmanager
def opened(session: Session) -> Iterator[State]:
    """The session's present state, which no step changes while it is open."""
    beside_imports = locks.imported(session.pk) if session.imported else nullcontext()
    with locks.session(session.owner_id, session.key), beside_imports:
        state = find(session.owner_id, session.key)
        if state is None or state.session.pk != session.pk:
            raise NotFoundError(_("This session has been deleted."))
        yield state


def _blocks(stored: list[Any]) -> list[Block]:
    return [Block(node, at, [Line(*line) for line in lines]) for node, at, lines in stored]


def _load(session: Session) -> State:
    state = State(session, settings.of_session(session))
    log.load(session, state.log)
    if session.revision or state.log.nodes:
        _rebuild(state, replayed(session.steps.values_list("history", flat=True)))
    else:
        state.replace_history([])
    state.recall()
    return state


def _rebuild(state: State, history: list[int]) -> None:
    session = state.session
    log.load_covers(session, state.log)
    in_force = session.edits.filter(in_force=True).values_list("node", flat=True)
    state.edits = [state.log.nodes[item or 0] for item in in_force]
    state.unconfirmed = session.edits.handed().exists()
    for stored in Injection.objects.filter(session=session).values_list("blocks", "asides"):
        state.blocks, state.asides = map(_blocks, stored)
    state.opening = session.edits.handed().exclude(window=None).exists()
    state.replace_history([state.log.nodes[item] for item in history])


def _catch_up(state: State, session: Session) -> None:
    """Take in the steps that other processes made, at the cost of what they added."""
    was, state.session = state.session, session
    if session.changes != was.changes:
        state.settings = settings.of_session(session)
    log.load(session, state.log)
    steps = list(session.steps.filter(revision__gt=was.revision).values_list("history", flat=True))
    added = _appended(steps, length=len(state.history))
    if added is None or session.memo.get("renders") != was.memo.get("renders"):
        _rebuild(state, replayed(steps, ids(state.history)))
    elif added:
        state.append([state.log.nodes[item] for item in added])
    state.unconfirmed = bool(session.memo.get("unconfirmed"))
    state.opening = bool(session.memo.get("opening"))
    state.checks = Checks(**session.memo.get("checks", {}))
    state.recall()


def _appended(steps: Iterable[list[list[Any]]], *, length: int) -> list[int] | None:
    """The ids that these steps put at the end of a list, unless they did anything else to it."""
    added: list[int] = []
    for start, _stop, runs in (splice for splices in steps for splice in splices):
        if start != length + len(added):
            return None
        added += unpack(runs)
    return added
