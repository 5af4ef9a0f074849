"""Writing a transcript into its session, in transactions too short to hold up a running agent."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, Model
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Node
from sessions_app.engine.text import clip, gist
from sessions_app.formats import FORMATS
from sessions_app.formats.transcripts import Item, Transcript
from sessions_app.models import Edit, Message, Session, Step, sql

from .. import db, log, sessions, states
from ..charges import books
from ..errors import ConflictError
from ..records import automatic
from ..state import State
from ..step import intake, steps
from ..step.journal import step_row
from . import identity
from .timeline import Timeline

FILLED = (
    *("title", "model", "window", "harness", "project", "offers_tools", "last_seen", "meter"),
    *("revision", "length", "tokens", "handed", "recorded", "imported_to", "stored"),
    *("system_item", "tools_item", "billing"),
)


def store(owner: User, transcript: Transcript) -> tuple[Session, int]:
    """Store a transcript. Returns its session, and how many of its messages were new to it."""
    fingerprints = [
        FORMATS[transcript.format].fingerprint(item.message) for item in transcript.items
    ]
    session = identity.session_for(owner, transcript, fingerprints)
    with states.opened(session) as state:
        try:
            return state.session, _extend(state, transcript, fingerprints)
        finally:
            # It was changed ahead of the database, and months of sessions would fill the cache.
            states.forget(session.pk)


def _extend(state: State, transcript: Transcript, fingerprints: Sequence[int]) -> int:
    logged = _recognise(state, fingerprints)
    # Rows past this one were left by an import that was cut short.
    known = state.session.imported_to
    added = [
        i for i, node in zip(transcript.items, logged, strict=True) if not node or node.id > known
    ]
    if not added:
        _charge_again(state, transcript, logged)
        return 0
    with db.writing():
        # First, so that other processes drop their copies even if this import is cut short.
        Session.objects.filter(pk=state.session.pk).update(saves=F("saves") + 1)
        steps.untaken(state.session).delete()
    preamble = intake.set_preamble(state, system=transcript.system, tools=transcript.tools)
    nodes, new = _describe(state, transcript.items, fingerprints, logged)
    _name(state.session, transcript, nodes)
    timeline = Timeline(state, nodes, known=known)
    timeline.play()
    _insert(Message, log.rows(state.session, preamble + new))
    _adopt(state, timeline)
    automatic.record_imported(
        state, {node: (item.content, item.at) for item, node in nodes.items()}
    )
    rows = (step_row(state.session, at=timeline.at) | step for step in timeline.steps)
    _insert(Step, map(sql.adapted, rows))
    books.replace(state.session, timeline.charges)
    _finish(state, timeline)
    return sum(not item.derived for item in added)


def _charge_again(state: State, transcript: Transcript, logged: Sequence[Node | None]) -> None:
    """A log may gain a reply's usage after the reply, and has more of it than 0.1.0 kept."""
    pairs = zip(transcript.items, logged, strict=True)
    timeline = Timeline(state, {i: node for i, node in pairs if node}, known=state.log.last_id)
    timeline.play()
    if len(timeline.charges) >= state.session.charges.count():  # or it is an older copy
        books.replace(state.session, timeline.charges)


def _recognise(state: State, fingerprints: Sequence[int]) -> list[Node | None]:
    """Files grow at the end, so the nth copy of a message is the nth that was logged."""
    logged: defaultdict[int, deque[Node]] = defaultdict(deque)
    for node in state.log.items:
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
    state.edits += [state.log.nodes[edit.node or 0] for edit in timeline.edits]
    state.session.meter, state.session.billing = asdict(timeline.meter), vars(timeline.billing)
    state.replace_history(timeline.history)
    timeline.step(state.view.nodes, sent=False, tokens=state.tokens)


def _insert(model: type[Model], rows: Iterable[sql.Row]) -> None:
    last = db.insert_ahead(model, rows)
    with db.writing():
        sql.insert(model, last)


def _finish(state: State, timeline: Timeline) -> None:
    """Until this commits, the session shows what it showed before."""
    session = state.session
    session.length, session.tokens = len(state.view.nodes), state.tokens
    session.handed, session.imported_to = state.branch[-1].id, state.log.last_id
    session.last_seen, session.stored = timeline.at, timezone.now()
    with db.writing():
        # On SQLite, an import from the command line shares no lock with a server that starts.
        if steps.untaken(session).count() != len(timeline.steps):
            raise ConflictError(_("The session was changed during the import. Import it again."))
        Edit.objects.bulk_create(timeline.edits)
        session.save(update_fields=FILLED)
        db.announce(session.owner_id, session.key)
