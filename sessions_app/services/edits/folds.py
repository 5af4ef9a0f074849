"""Planning, queueing, cancelling and undoing folds."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine import pairing
from sessions_app.engine.nodes import unpack
from sessions_app.engine.planners import folding
from sessions_app.engine.summaries import extract
from sessions_app.engine.text import storable
from sessions_app.models import Edit, Session, Writer

from .. import db
from .. import state as states
from ..errors import (
    ConflictError,
    InvalidFieldsError,
    NotFoundError,
    OverflowWarningError,
    RefusedError,
)
from ..state import State
from . import drafts, summaries
from .drafts import Draft


@dataclass(frozen=True)
class Preview:
    """What a fold would do. Ids and positions are those of the range after snapping."""

    first: int
    last: int
    first_position: int
    last_position: int
    snapped: bool  # it is wider than what was asked for
    messages: int  # how many are folded
    kept: list[int]  # positions inside the range that stay
    summary: str
    writer: str  # who will have written the summary when it lands
    tokens_before: int
    tokens_after: int
    tokens_freed: int
    cache_cost: int  # cached tokens that will be billed once more


def audit(session: Session) -> QuerySet[Edit]:
    """Every fold, newest first."""
    return session.edits.select_related("window").order_by("-id")


def get(session: Session, edit_id: int) -> Edit:
    edit = session.edits.filter(pk=edit_id).first()
    if edit is None:
        raise NotFoundError(_("This session has no fold {id}.").format(id=edit_id))
    return edit


def preview(session: Session, *, first: int, last: int, summary: str = "") -> Preview:
    state = states.snapshot(session)
    wanted = _locate(state, first, last)
    span = pairing.snap(state.view.nodes, wanted)
    planned = _plan(state, span, summary)
    nodes = state.view.nodes
    folded = {entry.node for piece in planned for entry in piece.entries}
    return Preview(
        first=nodes[span[0]].item,
        last=nodes[span[-1]].item,
        first_position=span[0] + 1,
        last_position=span[-1] + 1,
        snapped=span != wanted,
        messages=len(folded),
        kept=[position + 1 for position in span if nodes[position] not in folded],
        summary=summary.strip() or "\n".join(piece.summary for piece in planned),
        writer=Writer.PERSON if summary.strip() else summaries.writer(state),
        **drafts.effect(state, planned),
    )


def queue(
    session: Session,
    *,
    first: int,
    last: int,
    summary: str = "",
    actor: str,
    source: str = Edit.Source.RANGE,
) -> list[Edit]:
    """Queue the range for the next step: one fold, or a group around what must stay."""
    state = states.snapshot(session)
    span = pairing.snap(state.view.nodes, _locate(state, first, last))
    planned = _plan(state, span, summary)
    writer = Writer.PERSON if summary.strip() else Writer.EXTRACT
    jobs = [[] if summary.strip() else summaries.fold_jobs(state, p.entries) for p in planned]
    with db.writing():
        refuse_overlap(session, planned)
        group = drafts.queue(state, planned, actor=actor, source=source, writer=writer)
        for edit, asked in zip(group, jobs, strict=True):
            summaries.ask_for_edit(state, edit, asked)
        db.changed(session)
    return list(group)


def oldest_useful(session: Session) -> tuple[int, int]:
    """The first and last id of the range that "Compact" folds."""
    state = states.snapshot(session)
    nodes = state.view.nodes
    queued = queued_items(session)
    busy = {node.id for node in nodes if node.first_item in queued}
    span = folding.oldest_useful(nodes, busy=busy)
    if span is None:
        raise RefusedError(_("There is nothing old enough to compact yet."))
    return nodes[span[0]].item, nodes[span[-1]].item


def compact(session: Session, *, actor: str) -> list[Edit]:
    first, last = oldest_useful(session)
    return queue(session, first=first, last=last, actor=actor, source=Edit.Source.COMPACT)


def queued_items(session: Session) -> dict[int, int]:
    """For each item that a pending fold will take, that fold's id."""
    rows = session.edits.pending().values_list("id", "items")
    return {item: edit_id for edit_id, runs in rows for item in unpack(runs)}


def _locate(state: State, first: int, last: int) -> range:
    positions = {node.item: position for position, node in enumerate(state.view.nodes)}
    for name, item in (("first", first), ("last", last)):
        if item not in positions:
            why = _("Message #{id} is not in the conversation; it may have been folded.")
            raise RefusedError(why.format(id=item), fields={name: why.format(id=item)})
    if positions[first] > positions[last]:
        why = _("Message #{first} comes after #{last}; swap them.")
        raise RefusedError(why.format(first=first, last=last))
    return range(positions[first], positions[last] + 1)


def _plan(state: State, span: range, summary: str) -> list[Draft]:
    planned = [
        drafts.fold(state, part) for part in folding.around_protected(state.view.nodes, span)
    ]
    if not planned:
        raise RefusedError(
            _("The system prompt, the injection and your newest request are never folded.")
        )
    refuse_overlap(state.session, planned)
    largest = max(planned, key=lambda piece: piece.weight)
    written = storable(summary).strip()
    for piece in planned:
        chosen = written if piece is largest else drafts.COVERED_ELSEWHERE
        piece.summary = chosen if written else extract.of_range(piece.entries)
    saving = [piece for piece in planned if piece.saves]
    if not saving or (written and largest not in saving):
        why = _("These messages hold {weight:,} tokens and the summary {size:,}: nothing is saved.")
        why = why.format(weight=largest.weight, size=largest.size)
        raise InvalidFieldsError({"summary": why}) if written else RefusedError(why)
    return saving


def refuse_overlap(session: Session, planned: Sequence[Draft]) -> None:
    queued = queued_items(session)
    for item in (item for piece in planned for item in piece.items if item in queued):
        why = _("Fold {id} is already queued for part of this range; cancel it first.")
        raise ConflictError(why.format(id=queued[item]))


def cancel(edit: Edit) -> Edit:
    """Take a fold, and those made with it, out of the queue."""
    with db.writing():
        edit.refresh_from_db()
        if not edit.cancellable:
            why = _("Fold {id} is no longer in the queue.")
            raise ConflictError(why.format(id=edit.pk))
        group = edit.session.edits.pending().filter(group=edit.group)
        edit.session.jobs.filter(edit__in=group).delete()
        group.update(status=Edit.Status.CANCELLED, finished=timezone.now())
        db.changed(edit.session)
    edit.refresh_from_db()
    return edit


def undo(edit: Edit, *, force: bool = False) -> Edit:
    """Bring back the messages of a fold, and of those made with it, at the next step."""
    with states.opened(edit.session) as state, db.writing():
        edit.refresh_from_db()
        if edit.cancellable:
            return cancel(edit)
        if not edit.undoable:
            raise ConflictError(_("Fold {id} is not in force.").format(id=edit.pk))
        standing = list(edit.session.edits.filter(in_force=True).exclude(status=Edit.Status.UNDONE))
        group = [other for other in standing if other.group == edit.group]
        rest = [other for other in standing if other.group != edit.group]
        _refuse_inner(state, group, [*rest, *edit.session.edits.pending().order_by("id")])
        if not force:
            _warn_of_overflow(state, rest)
        undone = Edit.objects.filter(pk__in=[other.pk for other in group])
        undone.update(status=Edit.Status.UNDONE, finished=timezone.now())
        db.changed(edit.session)
    edit.refresh_from_db()
    return edit


def _refuse_inner(state: State, group: Sequence[Edit], others: Sequence[Edit]) -> None:
    inner = {edit.items[0][0] for edit in group}
    for other in reversed(others):
        items = unpack(other.items)
        if other.pk > group[0].pk and inner.intersection(items) and set(items) <= state.live:
            why = _("This fold lies inside fold {id}; undo that one first.")
            raise ConflictError(why.format(id=other.pk))


def _warn_of_overflow(state: State, remaining: Sequence[Edit]) -> None:
    window = state.settings.window(state.session)
    view = state.render([state.log.nodes[edit.node or 0] for edit in remaining])
    size = state.meter.correct(view.tokens)
    if window and size > window:
        why = _("Undoing this makes the request {size:,} tokens; the window holds {window:,}.")
        raise OverflowWarningError(why.format(size=size, window=window))
