"""The automatic record of each turn."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from django.db.models import Q
from django.utils import timezone

from sessions_app.engine.nodes import Node, Reader, ids, pack
from sessions_app.engine.parts import Kind
from sessions_app.engine.summaries import extract
from sessions_app.models import Record, Session, Writer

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
    made = _record(state, turns, partial(log.entries, state.session), times={})
    # A long history that is new to us must not set off hundreds of model calls.
    if made and not made.chosen:
        summaries.ask_for_record(state, made, turns[-1])
    if turns:
        records.cap(state.session, state.settings.max_records_per_session)


def record_imported(state: State, read: Reader, times: Mapping[Node, datetime | None]) -> None:
    """Record an import's turns as extracts: to import a file is not to send it to a model."""
    _record(state, _unrecorded(state, ended=True, grown=True), read, times=times)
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


def _record(
    state: State,
    turns: Sequence[Sequence[Node]],
    read: Reader,
    *,
    times: Mapping[Node, datetime | None],
) -> Record | None:
    """Returns the last turn's record, if that was written."""
    if not turns:
        return None
    session, limits = state.session, state.settings
    most = {"summary": limits.max_summary_chars, "description": limits.max_description_chars}
    texts = [extract.of_turn(turn, read, **most) for turn in turns]
    alike = Q(summary__in={summary for summary, _ in texts}) | Q(turn=turns[0][0].id)
    with db.writing():
        held = list(session.records.filter(alike, turn__isnull=False).order_by("pk"))
        rank, written = records.next_rank(session), dict[int, Record]()
        for turn, text in zip(turns, texts, strict=True):
            if record := _slot(session, turn, text, held, rank=rank):
                record.turn, record.items = turn[0].id, pack(ids(turn))
                record.created, written[id(record)] = times.get(turn[-1]) or timezone.now(), record
                if not record.chosen:
                    (record.summary, record.description), record.writer = text, Writer.EXTRACT
        for changed in (each for each in written.values() if each.pk):
            changed.save()
        Record.objects.bulk_create(each for each in written.values() if not each.pk)
    return record


def _slot(
    session: Session, turn: Sequence[Node], text: tuple[str, str], held: list[Record], *, rank: int
) -> Record | None:
    """The record to write: the turn's own if it ran again, an earlier equal one, or a new one."""
    if turn[0].id <= session.recorded:
        own = next((record for record in held if record.turn == turn[0].id), None)
        return own if own and own.items != pack(ids(turn)) else None
    session.recorded = turn[0].id
    if equal := next((r for r in held if (r.summary, r.description) == text), None):
        return equal
    held.append(Record(owner_id=session.owner_id, session=session, rank=rank))
    return held[-1]
