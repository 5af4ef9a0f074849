"""The automatic record of each turn."""

from collections.abc import Sequence

from django.utils import timezone

from sessions_app.engine import extract
from sessions_app.engine.nodes import Node, ids, pack
from sessions_app.engine.parts import Kind
from sessions_app.models import Record, Writer, sql

from . import log, summaries
from .state import State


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
        _record(state, turn, summarize=turn is turns[-1])
    if turns:
        sql.cap_records(state.session.pk, state.settings.max_records_per_session)
        state.check_injection |= not state.injection_full


def _unrecorded(state: State, *, ended: bool) -> list[list[Node]]:
    turns: list[list[Node]] = []
    branch, stop = state.branch, len(state.branch)
    for start in reversed(range(stop)):
        if branch[start].kind is not Kind.PERSON:
            continue
        newest = stop == len(branch)
        recorded = branch[start].id <= state.session.recorded
        if ended if newest else not recorded:
            turns.append(branch[start:stop])
        if recorded or len(turns) == state.settings.max_records_per_session:
            break
        stop = start
    return turns[::-1]


def _record(state: State, turn: list[Node], *, summarize: bool) -> None:
    session, settings = state.session, state.settings
    entries = log.entries(session, turn)
    summary, description = extract.of_turn(
        entries,
        summary=settings.max_summary_chars,
        description=settings.max_description_chars,
    )
    record = _slot(state, turn, summary=summary, description=description)
    if record is None:
        return
    record.turn, record.items, record.created = turn[0].id, pack(ids(turn)), timezone.now()
    if not record.chosen:
        record.summary, record.description, record.writer = summary, description, Writer.EXTRACT
    record.save()
    if summarize and not record.chosen:
        summaries.ask_for_record(state, record, entries)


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
