"""A step: store what is new, land the queue, inject, and answer with splices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils import timezone

from sessions_app.engine import pairing
from sessions_app.engine.nodes import total_tokens
from sessions_app.engine.parts import Kind
from sessions_app.engine.splices import Mark, Splice, shared_start
from sessions_app.formats import Json, usage
from sessions_app.formats.base import unmarked
from sessions_app.models import Session, Step, sql

from .. import db, log, protocol, sessions
from .. import state as states
from ..edits import summaries
from ..errors import ConflictError, DisplacedError, ResyncError
from ..imports import identity
from ..memory import notes
from ..protocol import Answer, Hook
from ..records import automatic
from ..state import State
from . import harness_edits, intake, landing

# A writer that has been silent this long no longer keeps an earlier one out.
ABANDONED_AFTER = timedelta(minutes=10)


def step(owner: User, key: str, hook: Hook) -> Answer:
    with states.locked(owner.pk, key):
        state = states.find(owner.pk, key)
        if state and state.session.imported:
            identity.make_way(state.session)
            states.forget(state.session.pk)
            state = None
        _admit(state.session if state else None, hook)
        if state:
            return _attempt(state, hook)
        # One transaction, so that a refused first step leaves no session behind.
        with db.writing():
            session = sessions.create(owner, key, format=hook.format)
            with states.opened(session) as state:
                return _attempt(state, hook)


def _admit(session: Session | None, hook: Hook) -> None:
    if session and session.format != hook.format:
        raise ConflictError(
            f"This session is in the {session.format} format; use another id for {hook.format}."
        )
    if session and hook.revision is not None and session.writer != hook.writer:
        if timezone.now() - session.last_seen < ABANDONED_AFTER:
            raise DisplacedError("Another client has taken over this session.")
        if hook.base:
            raise ResyncError("Another client wrote to this session; send the whole history.")
    if hook.base and (session is None or session.revision != hook.revision):
        raise ResyncError("The server is at another revision; send the whole history.")


def up_to_date(session: Session) -> Session:
    """An imported session has no harness to wait for, so its queue lands when it is opened."""
    if session.imported and session.changes != session.memo.get("changes", 0):
        _step_alone(session)
        session.refresh_from_db()
    return session


def _step_alone(session: Session) -> None:
    with states.opened(session) as state, _changing(state):
        untaken(state.session).delete()
        stored, was_view = vars(state.session).copy(), Mark(state.view.nodes)
        landing.land(state)
        if state.unconfirmed:
            landing.confirm(state)
        view = was_view.changes(state.view.nodes)
        step = {"sent": False, "rewrote": bool(view), "history": [], "view": view, "usage": None}
        _save(state, step, stored)


def untaken(session: Session) -> QuerySet[Step]:
    """The steps that an import has written ahead, or left behind when it was cut short."""
    return Step.stored.filter(session=session, revision__gt=F("session__revision"))


def _attempt(state: State, hook: Hook) -> Answer:
    with _changing(state):
        return _step(state, hook)


@contextmanager
def _changing(state: State) -> Iterator[None]:
    session_pk = state.session.pk
    try:
        with db.writing():
            yield
    except BaseException:
        # The transaction is rolled back, and the copy in memory must not outlive it.
        states.forget(session_pk)
        raise


def _step(state: State, hook: Hook) -> Answer:
    session = state.session
    stored = vars(session).copy()
    was_history, was_view, was_splices = Mark(state.history), Mark(state.view.nodes), state.splices
    if hook.amends:
        session.steps.filter(revision=session.revision).update(sent=False)
    elif state.unconfirmed and hook.base and not (hook.failed or hook.continues):
        landing.confirm(state)
    arrival, reported = _take_in(state, hook)
    if hook.failed and not harness_edits.restore(state, hook.failed):
        landing.reject(state, hook.failed)
    automatic.record(
        state, arrived=[new.node for new in arrival.new], ended=hook.phase == "turn_end"
    )
    unplanned = state.view
    pending = landing.land(state, overflowed=hook.overflow) if hook.phase == "request" else 0
    sent = hook.phase == "request" and not pending
    if sent and state.branch:
        session.handed = state.branch[-1].id
    step = {
        "sent": sent,
        "rewrote": state.view is not unplanned,
        "history": was_history.changes(state.history),
        "view": was_view.changes(state.view.nodes),
        "usage": reported,
    }
    _save(state, step, stored)
    kept = _kept(hook, was_splices, state.splices)
    return Answer(
        revision=session.revision,
        kept=kept,
        splices=_ready_made(session, state.splices[kept:]),
        pending=pending,
        confirm=state.unconfirmed,
        jobs=summaries.lend(session) if session.lends_model else [],
        warning=next(iter(arrival.unreadable), ""),
    )


def _kept(hook: Hook, was: list[Splice], now: list[Splice]) -> int:
    """How many splices the hook has from its last answer."""
    if hook.base != "history" or hook.continues:
        return 0
    return len(now) if now is was else shared_start(was, now)


def _take_in(state: State, hook: Hook) -> tuple[intake.Arrival, Json | None]:
    session = state.session
    prefix = None if _answer_may_be_lost(session, hook) else state.view.prefix
    model, forked_from, first = session.model, session.forked_from, not state.history
    session.writer = hook.writer
    for name, value in hook.about.model_dump(exclude_unset=True).items() if hook.about else ():
        setattr(session, name, value)
    if session.forked_from != forked_from:
        notes.copy(source=session.forked_from, to=session)
    reshaped = intake.set_preamble(state, system=hook.system, tools=hook.tools)
    reshaped |= session.model != model
    arrival = intake.read(state, hook)
    intake.store(state, arrival, prefix=state.empty_view().prefix if first else prefix)
    if harness_edits.adopt(state, arrival) or reshaped:
        state.replace_history(arrival.nodes)
    else:
        intake.adopt(state, arrival)
    if arrival.new:
        state.overflows = 0
    if not session.title:
        session.title = sessions.title_from(arrival.new)
    return arrival, _measure(state, hook.usage) if hook.usage else None


def _answer_may_be_lost(session: Session, hook: Hook) -> bool:
    """If so, we cannot tell what request the new replies were made under."""
    if hook.continues:
        return session.steps.filter(rewrote=True).exists()
    if hook.base:
        return False
    known = session.revision - 1 if hook.revision is None else hook.revision
    return session.steps.filter(revision__gt=known, rewrote=True).exists()


def _measure(state: State, figures: Json) -> Json | None:
    """Correct the meter by the size of the request that led to the newest reply."""
    nodes, reported = state.view.nodes, usage.read(figures)
    start = pairing.newest(nodes, Kind.ASSISTANT)
    if reported is None or start is None or nodes[start].item == state.meter.reply:
        return None
    reply, stop = nodes[start].item, start + 1
    while start and nodes[start].joins and nodes[start - 1].joins:
        start -= 1
    estimated = state.view.tokens - total_tokens(nodes[start:])
    answered = total_tokens(nodes[start:stop])
    meter = state.meter.measure(reported, reply=reply, estimated=estimated, answered=answered)
    state.session.meter = asdict(meter)
    return asdict(reported) | {"estimated": estimated}


def _save(state: State, step: dict[str, Any], stored: dict[str, Any]) -> None:
    session, now = state.session, timezone.now()
    session.length, session.tokens = len(state.view.nodes), state.tokens
    if any(step.values()) or _changed(session, stored):
        session.revision += 1
        copied = ("revision", "tokens", "system_item", "tools_item")
        step |= {name: getattr(session, name) for name in copied}
        sql.insert(Step, [step | {"session_id": session.pk, "at": now}])
    session.saves, session.memo = session.saves + 1, state.memo
    seen = session.last_seen = session.last_seen if session.imported else now
    if not sql.update_session(session.pk, _changed(session, stored) | {"last_seen": seen}):
        raise ResyncError("This session has been deleted; send the whole history.")
    db.announce(session.owner_id, session.key)


def _changed(session: Session, stored: dict[str, Any]) -> dict[str, Any]:
    return {name: now for name, was in stored.items() if (now := vars(session)[name]) != was}


def _ready_made(session: Session, splices: list[Splice]) -> list[protocol.Splice]:
    messages = iter(log.bodies(session, [node for splice in splices for node in splice.nodes]))
    return [
        protocol.Splice(start=start, stop=stop, messages=[unmarked(next(messages)) for _ in nodes])
        for start, stop, nodes in splices
    ]
