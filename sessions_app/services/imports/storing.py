"""Writing a transcript into its session, in transactions too short to hold up a running agent."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Entry, Node, Reader, ids, pack
from sessions_app.engine.text import clip, gist
from sessions_app.formats import FORMATS
from sessions_app.formats.transcripts import Item, Transcript
from sessions_app.models import Edit, Message, Session, Step, sql

from .. import db, log, sessions, states
from ..charges import books
from ..edits import lifecycle
from ..errors import ConflictError
from ..records import automatic
from ..state import State
from ..step import intake, steps
from ..step.journal import step_row
from . import identity
from .timeline import Halt, Timeline

FILLED = (
    *("title", "model", "window", "harness", "project", "offers_tools", "last_seen", "meter"),
    *("revision", "length", "tokens", "handed", "recorded", "imported_to", "stored"),
    *("system_item", "tools_item", "billing"),
)


class Stored(NamedTuple):
    session: Session
    added: int  # messages that were new to it
    halt: Halt | None


def store(owner: User, transcript: Transcript, *, revive: bool, halt_before: Item | None) -> Stored:
    fingerprints = _fingerprints(transcript)
    session = identity.session_for(owner, transcript, fingerprints, revive=revive)
    with _opened(session) as state:
        logged = _recognise(state.log.items, fingerprints)
        if _is_older(state, logged):
            return Stored(state.session, 0, None)
        preamble = intake.set_preamble(state, system=transcript.system, tools=transcript.tools)
        nodes, new = _describe(state, transcript.items, fingerprints, logged)
        _name(state.session, transcript, nodes)
        timeline = Timeline(state, nodes, known=state.session.imported_to)
        return _play(timeline, preamble + new, halt_before)


def store_end(
    session: Session, end: Transcript, halt: Halt, *, halt_before: Item | None
) -> Stored | None:
    """Store a transcript's items from a halt on. None if that takes the whole of it."""
    fingerprints = _fingerprints(end)
    with _opened(session) as state:
        session, later = state.session, state.history[halt.length :]
        was = session.system_item, session.tools_item
        intake.set_preamble(state, system=end.system, tools=end.tools)
        if ids(later[:1]) != [halt.item] or was != (session.system_item, session.tools_item):
            return None
        # A reply that was met half written has a newer id than the results in its midst.
        since = bisect_left(state.log.items, min(ids(later)), key=lambda node: node.id)
        logged = _recognise(state.log.items[since:], fingerprints)
        if _is_older(state, logged):
            return None
        nodes, new = _describe(state, end.items, fingerprints, logged)
        session.model = clip(end.model, 200) or session.model
        session.window = end.window or session.window
        timeline = Timeline(state, nodes, known=session.imported_to)
        timeline.resume(halt)
        return _play(timeline, new, halt_before)


def _fingerprints(transcript: Transcript) -> list[int]:
    return [FORMATS[transcript.format].fingerprint(item.message) for item in transcript.items]


@contextmanager
def _opened(session: Session) -> Iterator[State]:
    with states.opened(session) as state:
        try:
            yield state
        finally:
            # It was changed ahead of the database, and months of sessions would fill the cache.
            states.forget(session.pk)


def _is_older(state: State, logged: Sequence[Node | None]) -> bool:
    """An older copy of the file has nothing new, and lacks the end."""
    has_news = any(not node or node.id > state.session.imported_to for node in logged)
    return not has_news and not (state.history and state.history[-1] in logged)


def _play(timeline: Timeline, new: list[log.New], halt_before: Item | None) -> Stored:
    state, session = timeline.state, timeline.state.session
    timeline.play(halt_before=halt_before)
    # Rows past `known` may have been left by an import that was cut short.
    added = [item for item, node in timeline.nodes.items() if node.id > timeline.known]
    if added or new or timeline.history != state.history or timeline.revises:
        _write(timeline, new)
    # A log may gain a reply's usage after the reply.
    books.replace(session, timeline.charges, after=timeline.earlier_charges)
    _finish(state, timeline)
    return Stored(session, sum(not item.derived for item in added), timeline.halt)


def _write(timeline: Timeline, new: list[log.New]) -> None:
    state, session = timeline.state, timeline.state.session
    with db.writing():
        # First, so that other processes drop their copies even if this import is cut short.
        _save(session)
        steps.untaken(session).delete()
    _insert(Message, log.rows(session, new))
    _adopt(state, timeline)
    times = {node: item.at for item, node in timeline.nodes.items()}
    automatic.record_imported(state, _reader(timeline), times)
    rows = (step_row(session, at=timeline.at) | step for step in timeline.steps)
    _insert(Step, map(sql.adapted, rows))


def _reader(timeline: Timeline) -> Reader:
    """Reads from the file what it has, since that tells more than a message alone."""
    contents = {node: item.content for item, node in timeline.nodes.items()}
    session = timeline.state.session
    return lambda nodes: [
        Entry(node, contents[node]) if node in contents else log.entries(session, [node])[0]
        for node in nodes
    ]


def _recognise(items: Sequence[Node], fingerprints: Sequence[int]) -> list[Node | None]:
    """Files grow at the end, so the nth copy of a message is the nth that was logged."""
    logged: defaultdict[int, deque[Node]] = defaultdict(deque)
    for node in items:
        logged[node.fingerprint].append(node)
    return [
        logged[fingerprint].popleft() if logged.get(fingerprint) else None
        for fingerprint in fingerprints
    ]


def _describe(
    state: State, items: Sequence[Item], fingerprints: Sequence[int], logged: Sequence[Node | None]
) -> tuple[dict[Item, Node], list[log.New]]:
    nodes, new, after = {}, [], None
    for item, fingerprint, node in zip(items, fingerprints, logged, strict=True):
        if node is None:
            known = {"fingerprint": fingerprint, "content": item.content, "after": after}
            new.append(_new(state, item, **known))
        nodes[item], after = node or new[-1].node, item.content.kind
    return nodes, new


def _new(state: State, item: Item, **known: Any) -> log.New:
    new = log.describe(state.session, item.message, item=state.log.last_id + 1, **known)
    state.log.add(new.node, written=False)
    return new


def _name(session: Session, transcript: Transcript, nodes: Mapping[Item, Node]) -> None:
    spoken = (
        log.New(node, item.message, item.content)
        for item, node in nodes.items()
        if not item.abandoned
    )
    session.title = gist(transcript.title, 200) or sessions.title_from(spoken)
    session.model, session.window = clip(transcript.model, 200), transcript.window
    session.harness, session.project = transcript.harness, clip(transcript.project, 4096)
    session.offers_tools = False


def _adopt(state: State, timeline: Timeline) -> None:
    """The person's own edits stay in force wherever their messages still are."""
    state.edits = [node for node in state.edits if node not in timeline.cancelled]
    state.edits += [state.log.nodes[edit.node or 0] for edit in timeline.edits]
    state.session.meter = asdict(timeline.meter)
    state.replace_history(timeline.history)
    timeline.step(state.view.nodes, sent=False, tokens=state.tokens)


def _insert(model: type[Model], rows: Iterable[sql.Row]) -> None:
    last = db.insert_ahead(model, rows)
    with db.writing():
        sql.insert(model, last)


def _finish(state: State, timeline: Timeline) -> None:
    """Until this commits, the session shows what it showed before."""
    session = state.session
    session.meter, session.billing = asdict(timeline.meter), vars(timeline.billing)
    session.length, session.tokens = len(state.view.nodes), state.tokens
    session.handed, session.imported_to = state.branch[-1].id, state.log.last_id
    if timeline.steps:
        session.last_seen, session.stored = timeline.at, timezone.now()
    with db.writing():
        # Deleting a session waits for no import.
        if timeline.steps and steps.untaken(session).count() != len(timeline.steps):
            raise ConflictError(_("The session was changed during the import. Import it again."))
        Edit.objects.bulk_create(timeline.edits)
        for node in timeline.widened:
            session.edits.filter(node=node.id).update(items=pack(node.covers))
        if timeline.cancelled:
            lifecycle.revoke(session.edits.filter(node__in=ids(timeline.cancelled)))
        log.rebind(session, timeline.rebound)
        _save(session, *FILLED)
        db.announce(session.owner_id, session.key)


def _save(session: Session, *fields: str) -> None:
    session.saves += 1
    sql.update_session(session.pk, {name: getattr(session, name) for name in ("saves", *fields)})
