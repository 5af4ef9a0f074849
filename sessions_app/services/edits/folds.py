"""The folds that a person asks for: of a chosen range, or of the oldest useful one."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from sessions_app.engine import pairing
from sessions_app.engine.planners import folding
from sessions_app.engine.summaries import extract
from sessions_app.engine.text import storable
from sessions_app.models import Edit, Session, Writer

from .. import states
from ..errors import (
    InvalidFieldsError,
    RefusedError,
)
from ..state import State
from . import drafts, lifecycle, summaries
from .drafts import Draft, Effect


@dataclass(frozen=True)
class FoldPreview(Effect):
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


def preview(session: Session, *, first: int, last: int, summary: str = "") -> FoldPreview:
    state = states.snapshot(session)
    wanted = _locate(state, first, last)
    span = pairing.snap(state.view.nodes, wanted)
    planned = _plan(state, span, summary)
    nodes = state.view.nodes
    folded = {entry.node for draft in planned for entry in draft.entries}
    return FoldPreview(
        first=nodes[span[0]].item,
        last=nodes[span[-1]].item,
        first_position=span[0] + 1,
        last_position=span[-1] + 1,
        snapped=span != wanted,
        messages=len(folded),
        kept=[position + 1 for position in span if nodes[position] not in folded],
        summary=summary.strip() or "\n".join(draft.summary for draft in planned),
        writer=Writer.PERSON if summary.strip() else summaries.writer(state),
        **vars(drafts.effect(state, planned)),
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
    for draft in planned:
        if summary.strip():
            draft.writer = Writer.PERSON
        else:
            draft.jobs = summaries.fold_jobs(state, draft.entries)
    return list(lifecycle.submit(session, planned, actor=actor, source=source))


def oldest_useful(session: Session) -> tuple[int, int]:
    """The first and last id of the range that "Compact" folds."""
    state = states.snapshot(session)
    nodes = state.view.nodes
    queued = lifecycle.queued_items(session)
    busy = {node.id for node in nodes if node.first_item in queued}
    span = folding.oldest_useful(nodes, busy=busy)
    if span is None:
        raise RefusedError(_("There is nothing old enough to compact yet."))
    return nodes[span[0]].item, nodes[span[-1]].item


def compact(session: Session, *, actor: str) -> list[Edit]:
    first, last = oldest_useful(session)
    return queue(session, first=first, last=last, actor=actor, source=Edit.Source.COMPACT)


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
    lifecycle.refuse_overlap(state.session, planned)
    largest = max(planned, key=lambda draft: draft.weight)
    written = storable(summary).strip()
    for draft in planned:
        chosen = written if draft is largest else drafts.COVERED_ELSEWHERE
        draft.summary = chosen if written else extract.of_range(draft.entries)
    saving = [draft for draft in planned if draft.saves]
    if not saving or (written and largest not in saving):
        why = _("These messages hold {weight:,} tokens and the summary {size:,}: nothing is saved.")
        why = why.format(weight=largest.weight, size=largest.size)
        raise InvalidFieldsError({"summary": why}) if written else RefusedError(why)
    return saving
