"""The automatic record of each turn."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.utils import timezone

from sessions_app.engine.nodes import Entry, Node, ids, pack
from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.summaries import extract
from sessions_app.models import Record, Writer

from .. import db, log
from ..edits import summaries
from ..state import State
from . import records


def due(state: State, arrived: Sequence[Node], *, ended: bool) -> list[list[Node]]:
    """The turns that are over, by the harness's word or by a new request, and have no record."""
    is_over = ended or any(node.kind is Kind.PERSON for node in arrived)
    return _unrecorded(state, ended=ended) if is_over else []


def record(state: State, turns: Sequence[Sequence[Node]]) -> None:
    if turns and not state.settings.enabled:
        state.session.recorded = max(state.session.recorded, turns[-1][0].id)
        return
    for turn in turns:
        entries = log.entries(state.session, turn)
        made = _record(state, entries, at=timezone.now())
        # A long history that is new to us must not set off hundreds of model calls.
        if made and turn is turns[-1] and not made.chosen:
            summaries.ask_for_record(state, made, entries)
    if turns:
        records.cap(state.session, state.settings.max_records_per_session)


def record_imported(state: State, said: Mapping[Node, tuple[Content, datetime | None]]) -> None:
    """Record an import's turns as extracts: to import a file is not to send it to a model."""
    for turn in _unrecorded(state, ended=True, grown=True):
        entries = [Entry(node, said[node][0]) for node in turn]
        _record(state, entries, at=said[turn[-1]][1] or timezone.now())
    records.cap(state.session, state.settings.max_records_per_session)


def _unrecorded(state: State, *, ended: bool, grown: bool = False) -> list[list[Node]]:
    """`grown`: the last turn with a record may have been recorded before its end."""
    turns: list[list[Node]] = []
    branch, stop = state.branch, len(state.branch)
    for start in () if state.session.parent else reversed(range(stop)):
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


def _record(state: State, entries: list[Entry], *, at: datetime) -> Record | None:
    turn, limits = [entry.node for entry in entries], state.settings
    summary, description = extract.of_turn(
        entries, summary=limits.max_summary_chars, description=limits.max_description_chars
    )
    with db.writing():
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
        return own if own and own.items != pack(ids(turn)) else None
    session.recorded = turn[0].id
    equal = session.records.exclude(turn=None).filter(**text).first()
    return equal or Record(
        owner_id=session.owner_id, session=session, rank=records.next_rank(session)
    )
