"""The automatic record of each turn."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.utils import timezone

from sessions_app.engine.nodes import Entry, Node, ids, pack
from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.summaries import extract
from sessions_app.models import Record, Writer, sql

from .. import db, log
from ..edits import summaries
from ..state import State


def record(state: State, *, arrived: Sequence[Node], ended: bool) -> None:
    """Record the turns that are over: by the harness's word, or because a new request came."""
    if state.session.parent or not (ended or any(n.kind is Kind.PERSON for n in arrived)):
        return
    turns = _unrecorded(state, ended=ended)
    if turns and not state.settings.enabled:
        state.session.recorded = max(state.session.recorded, turns[-1][0].id)
        return
    for turn in turns:
        # A long history that is new to us must not set off hundreds of model calls.
        entries = log.entries(state.session, turn)
        made = _record(state, entries, _texts(state, entries), at=timezone.now())
        if made and turn is turns[-1] and not made.chosen:
            summaries.ask_for_record(state, made, entries)
    if turns:
        sql.cap_records(state.session.pk, state.settings.max_records_per_session)
        state.check_injection |= not state.injection_full


def record_imported(state: State, said: Mapping[Node, tuple[Content, datetime | None]]) -> None:
    """Each is an extract: to import a file is not to agree that a model may be sent it."""
    if state.session.parent:
        return
    for turn in _unrecorded(state, ended=True, grown=True):
        entries = [Entry(node, said[node][0]) for node in turn]
        texts = _texts(state, entries)
        with db.writing():
            _record(state, entries, texts, at=said[turn[-1]][1] or timezone.now())
            sql.cap_records(state.session.pk, state.settings.max_records_per_session)


def _unrecorded(state: State, *, ended: bool, grown: bool = False) -> list[list[Node]]:
    """`grown`: the last turn with a record may have been recorded before its end."""
    turns: list[list[Node]] = []
    branch, stop = state.branch, len(state.branch)
    for start in reversed(range(stop)):
        if branch[start].kind is not Kind.PERSON:
            continue
        newest = stop == len(branch)
        recorded = branch[start].id <= state.session.recorded
        if ended if newest else grown or not recorded:
            turns.append(branch[start:stop])
        if recorded or len(turns) == state.settings.max_records_per_session:
            break
        stop = start
    return turns[::-1]


def _texts(state: State, entries: list[Entry]) -> tuple[str, str]:
    settings = state.settings
    return extract.of_turn(
        entries, summary=settings.max_summary_chars, description=settings.max_description_chars
    )


def _record(
    state: State, entries: list[Entry], texts: tuple[str, str], *, at: datetime
) -> Record | None:
    turn, (summary, description) = [entry.node for entry in entries], texts
    record = _slot(state, turn, summary=summary, description=description)
    if record is None:
        return None
    record.turn, record.items, record.created = turn[0].id, pack(ids(turn)), at
    if not record.chosen:
        record.summary, record.description, record.writer = summary, description, Writer.EXTRACT
    record.save()
    return record


def _slot(state: State, turn: list[Node], **text: str) -> Record | None:
    """The record to write: the turn's own if it ran again, an earlier equal one, or a new one."""
    session = state.session
    if turn[0].id <= session.recorded:
        own = session.records.filter(turn=turn[0].id).first()
        state.check_injection = True
        return own if own and own.items != pack(ids(turn)) else None
    session.recorded = turn[0].id
    if equal := sql.equal_automatic_record(session.pk, **text):
        return Record.objects.get(pk=equal)
    return Record(owner_id=session.owner_id, session=session)
