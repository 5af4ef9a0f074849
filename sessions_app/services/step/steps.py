"""A step: store what is new, land the queue, inject, and answer with splices."""

from datetime import timedelta
from itertools import takewhile
from operator import eq

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils import timezone

from sessions_app.engine.splices import Splice, shared_start
from sessions_app.formats.base import unmarked
from sessions_app.models import Session, Step

from .. import db, locks, log, protocol, sessions, settings, states
from ..edits import summaries
from ..errors import ConflictError, DisplacedError, RefusedError, ResyncError
from ..memory import injection, toolsets
from ..protocol import Answer, Hook, SideRequest
from ..records import automatic
from ..state import State
from . import bundling, intake, landing
from . import journal as journals

# A writer that has been silent this long no longer keeps an earlier one out.
ABANDONED_AFTER = timedelta(minutes=1)


def step(owner: User, key: str, hook: Hook) -> Answer:
    """Answer one call of a hook. The first one makes the session."""
    with locks.session(owner.pk, key):
        state = states.find(owner.pk, key)
        if state and state.session.imported:
            sessions.make_way(state.session)
            state = None
        _admit(state.session if state else None, hook)
        return _step(state, hook) if state else _first_step(owner, key, hook)


def _first_step(owner: User, key: str, hook: Hook) -> Answer:
    session = sessions.create(owner, key, format=hook.format, writer=hook.writer)
    try:
        if hook.settings:
            settings.update_session(session, hook.settings)
            toolsets.offer(owner.pk, session)
        with states.opened(session) as state:
            return _step(state, hook)
    except RefusedError:
        sessions.delete(session)
        raise


def _admit(session: Session | None, hook: Hook) -> None:
    if session and session.format != hook.format:
        raise ConflictError(
            f"This session is in the {session.format} format; use another id for {hook.format}."
        )
    if session and hook.revision is not None and session.writer != hook.writer:
        if session.writer and timezone.now() - session.last_seen < ABANDONED_AFTER:
            raise DisplacedError("Another client has taken over this session.")
        if hook.base:
            raise ResyncError("Another client wrote to this session; send the whole history.")
    if hook.base and (session is None or session.revision != hook.revision):
        raise ResyncError("The server is at another revision; send the whole history.")


def standing(session: Session, side: SideRequest) -> list[protocol.ReadySplice]:
    """The last splices, as far as this request begins like the history. Nothing is stored."""
    with states.opened(session) as state:
        given = map(state.format.fingerprint, side.messages)
        alike = takewhile(bool, map(eq, given, (node.fingerprint for node in state.history)))
        shared = sum(alike) if side.format == session.format else 0
        return _ready_made(session, [splice for splice in state.splices if splice.stop <= shared])


def release(session: Session, *, writer: str) -> None:
    """A client has closed, and no longer keeps an earlier one out."""
    with locks.session(session.owner_id, session.key), db.writing():
        Session.objects.filter(pk=session.pk, writer=writer).update(writer="")


def up_to_date(session: Session) -> Session:
    """Land the queue of an imported session, which has no harness to wait for."""
    if session.imported and session.changes != session.memo.get("changes", 0):
        _step_alone(session)
        session.refresh_from_db()
    return session


def _step_alone(session: Session) -> None:
    with states.opened(session) as state, journals.opened(state) as journal:
        journal.begin()
        untaken(state.session).delete()
        landing.land(journal)
        if state.unconfirmed:
            landing.confirm(journal)
        journal.commit()


def untaken(session: Session) -> QuerySet[Step]:
    """The steps that an import has written ahead, or left behind when it was cut short."""
    return Step.stored.filter(session=session, revision__gt=F("session__revision"))


def _step(state: State, hook: Hook) -> Answer:
    session, was_splices, requests = state.session, state.splices, hook.phase == "request"
    with journals.opened(state, hook.at) as journal:
        arrival = intake.take_in(journal, hook)
        landing.hear(journal, hook)
        turns = automatic.due(
            state, [new.node for new in arrival.new], ended=hook.phase == "turn_end"
        )
        journal.pause([node for turn in turns for node in turn])
        automatic.record(state, turns)
        pending = landing.land(journal, overflowed=hook.overflow) if requests else 0
        sent = requests and not pending
        if sent and state.branch:
            session.handed = state.branch[-1].id
        bundling.write(journal)
        journal.commit(sent=sent)
    states.cache.put(state)
    kept = _kept(hook, was_splices, state.splices)
    return Answer(
        revision=session.revision,
        kept=kept,
        splices=_ready_made(session, state.splices[kept:]),
        pending=pending,
        confirm=state.unconfirmed,
        jobs=summaries.lend(session) if session.lends_model else [],
        system=injection.for_system_prompt(state),
        warning=next(iter(arrival.unreadable), ""),
    )


def _kept(hook: Hook, was: list[Splice], now: list[Splice]) -> int:
    """How many splices the hook has from its last answer."""
    if hook.base != "history" or hook.continues:
        return 0
    return len(now) if now is was else shared_start(was, now)


def _ready_made(session: Session, splices: list[Splice]) -> list[protocol.ReadySplice]:
    messages = iter(log.bodies(session, [node for splice in splices for node in splice.nodes]))
    return [
        protocol.ReadySplice(
            start=start, stop=stop, messages=[unmarked(next(messages)) for _ in nodes]
        )
        for start, stop, nodes in splices
    ]
