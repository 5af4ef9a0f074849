"""A session in memory, cached by revision, so that a step costs what is new."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from sessions_app.engine.injection import Block, Line
from sessions_app.engine.layout import Layout
from sessions_app.engine.matching import Log
from sessions_app.engine.nodes import Node, ids, total_tokens, unfold, unpack
from sessions_app.engine.outline import Outline
from sessions_app.engine.parts import Kind
from sessions_app.engine.planners.saver import Use
from sessions_app.engine.splices import Splice, diff, rediff
from sessions_app.engine.summaries.agenda import Agenda
from sessions_app.engine.summaries.digest import Shown
from sessions_app.engine.tokens import Meter
from sessions_app.engine.view import View, roll
from sessions_app.formats import FORMATS, Json
from sessions_app.models import Edit, Injection, Session, sql

from . import locks, log, settings
from .errors import NotFoundError
from .log import New

CACHED_SESSIONS = 64
# What a step leaves for the next, which another process may take. A full load works out the rest.
LASTING = ("tolerated", "triaged", "overflows", "renders")
CHECKS = ("check_edits", "check_windows", "check_injection")
MEMO = (*LASTING, *CHECKS, "injection_full", "unconfirmed", "opening")


@dataclass
class State:
    session: Session
    settings: settings.Settings
    log: Log = field(default_factory=Log)
    history: list[Node] = field(default_factory=list)  # the list that the harness holds
    layout: Layout = field(default_factory=lambda: Layout({}))
    edits: list[Node] = field(default_factory=list)  # those in force
    blocks: list[Block] = field(default_factory=list)
    asides: list[Block] = field(default_factory=list)
    view: View = field(default_factory=View)
    splices: list[Splice] = field(default_factory=list)  # from the history to the view
    unconfirmed: bool = False  # an edit waits for the harness's word
    opening: bool = False  # one of those is a handoff
    check_edits: bool = True
    check_windows: bool = True
    check_injection: bool = True
    injection_full: bool = False
    tolerated: int = 0  # tokens past its trigger that the autopilot lets be
    triaged: int = 0  # the size of the request at the guard's last triage
    screened: int = 0  # the place in the branch up to which triage has nothing left to find
    uses: dict[Node, Use] = field(default_factory=dict)  # the saver's notes on recent calls
    shown: tuple[list[Node], Shown] | None = None  # and on the start of the view
    overflows: int = 0  # since the last reply
    renders: int = 0  # moves whenever the view does more than grow
    totals: dict[type, Any] = field(default_factory=dict)  # running ones, that readers keep
    _agenda: Agenda = field(default_factory=Agenda)
    _outline: Outline = field(default_factory=Outline)

    @property
    def branch(self) -> list[Node]:
        """The items behind the history."""
        return self.layout.branch

    @property
    def live(self) -> Set[int]:
        """Their ids."""
        return self.layout.index.keys()

    @property
    def agenda(self) -> Agenda:
        self._agenda.follow(self.branch, partial(log.entries, self.session))
        return self._agenda

    @property
    def outline(self) -> Outline:
        """Made for those who read, so that no step pays for it."""
        self._outline = self._outline.following(self.view.nodes)
        return self._outline

    @property
    def memo(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in MEMO} | {"changes": self.session.changes}

    def recall(self, names: Iterable[str]) -> None:
        """Take these fields from the session's memo."""
        memo = self.session.memo
        vars(self).update((name, memo[name]) for name in names if name in memo)
        if memo.get("changes") != self.session.changes:
            self.plan_anew()

    def plan_anew(self) -> None:
        self.check_edits = self.check_windows = self.check_injection = True
        self.tolerated = self.screened = 0

    @property
    def meter(self) -> Meter:
        return Meter(**self.session.meter)

    @property
    def tokens(self) -> int:
        return self.meter.correct(self.view.tokens)

    @property
    def preamble(self) -> list[Node]:
        """The tool schemas and system prompt, where they travel apart from the messages."""
        items = (self.session.tools_item, self.session.system_item)
        return [self.log.nodes[item] for item in items if item]

    @property
    def sent(self) -> list[Node]:
        """The part of the view that the model has had; the rest has arrived since."""
        nodes = self.view.nodes
        for position in reversed(range(len(nodes))):
            node = nodes[position]
            if node.kind is Kind.INJECTION or self.session.handed in node.items:
                return nodes[: position + 1]
        return []

    def empty_view(self) -> View:
        """It has counted the system prompt and the tools."""
        view = View(binds=FORMATS[self.session.format].binds_reasoning(self.session.model))
        view.tokens = total_tokens(self.preamble)
        for node in self.preamble:
            view.prefix = roll(view.prefix, node)
        return view

    def render(self, edits: Sequence[Node]) -> View:
        """The view under these edits."""
        blocks = self.blocks + self.asides
        revised = self.layout.revise(self.view, edits, blocks)
        return revised or self.layout.render(edits, blocks, self.empty_view())

    def refresh(self) -> None:
        """Take a change of the edits or blocks into the view."""
        self.renders += 1
        was, self.view = self.view.nodes, self.render(self.edits)
        self.splices = rediff(self.history, self.view.nodes, was=was, splices=self.splices)

    def replace_history(self, nodes: list[Node]) -> None:
        self.history = nodes
        self.layout = Layout(self.log.nodes, unfold(nodes, self.log.nodes))
        self._agenda, self.screened, self.check_injection = Agenda(), 0, True
        self._render_anew()

    def append(self, nodes: list[Node]) -> None:
        quick = self.view.can_append(nodes) and not any(n.kind is Kind.INJECTION for n in nodes)
        items = unfold(nodes, self.log.nodes)
        self.history += nodes
        self.layout.extend(items)
        if not quick:
            self._render_anew()
            return
        length = len(self.view.nodes)
        self.view.extend(items)
        if self.view.nodes[length:] != nodes:
            self.splices = diff(self.history, self.view.nodes)

    def _render_anew(self) -> None:
        self.renders += 1
        self.view = self.layout.render(self.edits, self.blocks + self.asides, self.empty_view())
        self.splices = diff(self.history, self.view.nodes)

    def describe(self, message: Json, kind: Kind | None, *, covers: Sequence[int] = ()) -> New:
        """A message that is not the harness's, as the log's next."""
        fingerprint = FORMATS[self.session.format].fingerprint(message)
        new = log.describe(
            self.session, message, item=self.log.last_id + 1, fingerprint=fingerprint
        )
        new.node.kind, new.node.covers = kind or new.node.kind, covers
        return new

    def write(self, message: Json, kind: Kind, *, covers: Sequence[int] = ()) -> Node:
        new = self.describe(message, kind, covers=covers)
        log.store(self.session, [new], written=True)
        self.log.add(new.node, written=True)
        return new.node

    def write_text(self, text: str, kind: Kind, *, covers: Sequence[int] = ()) -> Node:
        return self.write(FORMATS[self.session.format].write(text), kind, covers=covers)


def replay(steps: Iterable[list[list[Any]]], before: Iterable[int] = ()) -> list[int]:
    """The list of ids that these stored splices lead to."""
    result = list(before)
    for splices in steps:
        for start, stop, runs in reversed(splices):
            result[start:stop] = unpack(runs)
    return result


def _blocks(stored: list[Any]) -> list[Block]:
    return [Block(node, at, [Line(*line) for line in lines]) for node, at, lines in stored]


def _load(session: Session) -> State:
    state = State(session, settings.of_session(session))
    log.load(session, state.log)
    _rebuild(state, replay(session.steps.values_list("history", flat=True)))
    state.recall(LASTING)
    return state


def _rebuild(state: State, history: list[int]) -> None:
    session = state.session
    log.load_covers(session, state.log)
    in_force = list(session.edits.filter(in_force=True).values_list("node", "status"))
    state.edits = [state.log.nodes[item or 0] for item, _status in in_force]
    state.unconfirmed = any(status == Edit.Status.RUNNING for _item, status in in_force)
    for stored in Injection.objects.filter(session=session).values_list("blocks", "asides"):
        state.blocks, state.asides = map(_blocks, stored)
    state.opening = session.windows.filter(edit__status="running", edit__in_force=True).exists()
    state.replace_history([state.log.nodes[item] for item in history])


def _catch_up(state: State, session: Session) -> None:
    """Take in the steps that other processes made, at the cost of what they added."""
    was, state.session = state.session, session
    if session.changes != was.changes:
        state.settings = settings.of_session(session)
    log.load(session, state.log)
    steps = list(session.steps.filter(revision__gt=was.revision).values_list("history", flat=True))
    added = _appended(steps, length=len(state.history))
    if added is None or session.memo["renders"] != was.memo.get("renders"):
        _rebuild(state, replay(steps, ids(state.history)))
    elif added:
        state.append([state.log.nodes[item] for item in added])
    state.recall(MEMO)


def _appended(steps: Iterable[list[list[Any]]], *, length: int) -> list[int] | None:
    """The ids that these steps put at the end of a list, unless they did anything else to it."""
    added: list[int] = []
    for start, _stop, runs in (splice for splices in steps for splice in splices):
        if start != length + len(added):
            return None
        added += unpack(runs)
    return added


_guard = threading.Lock()
_cache: OrderedDict[int, State] = OrderedDict()


def locked(owner_id: int, key: str) -> AbstractContextManager[None]:
    """One thread at a time per session, across processes. Take it before `db.writing`."""
    return locks.session(owner_id, key)


def find(owner_id: int, key: str) -> State | None:
    """The session's present state. The caller holds its lock."""
    version = sql.session_version(owner_id, key)
    if version is None:
        return None
    session_pk, writer, saves, changes = version
    with _guard:
        state = _cache.pop(session_pk, None)
    if state is None or (state.session.writer, state.session.saves) != (writer, saves):
        state = _renewed(state, Session.objects.get(pk=session_pk))
    elif state.session.changes != changes:
        state.session = Session.objects.get(pk=session_pk)
        state.settings = settings.of_session(state.session)
        state.plan_anew()
    with _guard:
        _cache[session_pk] = state
        while len(_cache) > CACHED_SESSIONS:
            _cache.popitem(last=False)
    return state


def _renewed(state: State | None, session: Session) -> State:
    if state is None or session.imported:
        return _load(session)
    if state.session.writer != session.writer or state.session.saves > session.saves:
        return _load(session)
    _catch_up(state, session)
    return state


def forget(session_pk: int) -> None:
    with _guard:
        _cache.pop(session_pk, None)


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
            _agenda=Agenda(),
            _outline=Outline(),
        )


@contextmanager
def opened(session: Session) -> Iterator[State]:
    """The session's present state, which no step changes while it is open."""
    with locked(session.owner_id, session.key):
        state = find(session.owner_id, session.key)
        if state is None or state.session.pk != session.pk:
            raise NotFoundError(_("This session has been deleted."))
        yield state
