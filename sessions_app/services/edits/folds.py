"""The folds that a person asks for: of a chosen range, or of the oldest useful one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from django.utils.translation import gettext as _

from sessions_app.engine import pairing
from sessions_app.engine.planners import folding
from sessions_app.engine.summaries import extract, quotes
from sessions_app.engine.summaries.agenda import Agenda
from sessions_app.engine.summaries.extract import Past, Room
from sessions_app.engine.text import storable
from sessions_app.models import Edit, Session, Writer

from .. import log, states
from ..errors import InvalidFieldsError, RefusedError
from ..state import State
from . import drafts, lifecycle, pasts, protection, summaries
from .drafts import Draft, Effect

# In the text that is proposed for a group, this line stands where a message stays.
PARTING = "* * *"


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
    remark: str  # what the audit will say of it
    writer: str  # who will have written the summary when it lands


def preview(
    session: Session, *, first: int, last: int, summary: str = "", source: str = Edit.Source.RANGE
) -> FoldPreview:
    state = states.snapshot(session)
    wanted = _locate(state, first, last)
    span = pairing.snap(state.view.nodes, wanted)
    planned = _plan(state, span, summary, source)
    nodes = state.view.nodes
    folded = {node for draft in planned for node in draft.nodes}
    return FoldPreview(
        first=nodes[span[0]].item,
        last=nodes[span[-1]].item,
        first_position=span[0] + 1,
        last_position=span[-1] + 1,
        snapped=span != wanted,
        messages=len(folded),
        kept=[position + 1 for position in span if nodes[position] not in folded],
        summary=summary.strip() or f"\n{PARTING}\n".join(draft.summary for draft in planned),
        remark="\n".join(remark for draft in planned for remark in draft.remarks),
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
    planned = _plan(state, span, summary, source)
    for draft in planned:
        draft.jobs = [] if summary.strip() else summaries.fold_jobs(state, draft.nodes)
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


def _plan(state: State, span: range, summary: str, source: str) -> list[Draft]:
    # Compact chooses its range by itself, so protection binds it.
    spared = protection.protected(state.session) if source == Edit.Source.COMPACT else ()
    spans = folding.around_protected(state.view.nodes, span, spared=spared)
    if not (planned := [drafts.fold(state, part) for part in spans]):
        raise RefusedError(
            _("System text, loaded tools, the injection and your newest request are never folded.")
        )
    lifecycle.refuse_overlap(state.session, planned)
    _write_extracts(state, planned)
    saving = [draft for draft in planned if draft.saves]
    if written := storable(summary).replace("\r\n", "\n").strip():
        _place(written, planned, proposed=saving)
        saving = [draft for draft in planned if draft.saves]
    elif not saving:
        raise RefusedError(_saves_nothing(max(planned, key=lambda draft: draft.weight)))
    return saving


def _write_extracts(state: State, planned: Sequence[Draft]) -> None:
    first, last = pasts.span_of(state, planned[0]), pasts.span_of(state, planned[-1])
    agenda = Agenda(seen=first.start).follow(
        state.branch[: last.stop], partial(log.entries, state.session)
    )
    gathered = pasts.gather(
        state, planned, agenda.quotes, limit=state.settings.limit(state.session)
    )
    for draft, past in zip(planned, gathered, strict=True):
        draft.summary = _extract(draft, past)
        if not draft.saves:
            pasts.take(draft, past, quotes.without_pastes(past.quotes))
            draft.summary = _extract(draft, past)


def _extract(draft: Draft, past: Past) -> str:
    """It aims at a quarter of what it replaces, and at a twentieth of a very long range."""
    rest = draft.weight - quotes.size(past.quotes)
    return extract.of_span(past, Room(min(rest // 4, 2000 + rest // 20)))


def _place(written: str, planned: Sequence[Draft], *, proposed: Sequence[Draft]) -> None:
    """Give the person's text to the folds of a group. One text for all goes to the last fold that
    has room for it, since it may tell of anything up to there."""
    if len(texts := written.split(PARTING)) == len(proposed) > 1:
        chosen = list(zip(proposed, map(str.strip, texts), strict=True))
    else:
        roomy = [draft for draft in planned if replace(draft, summary=written).saves]
        chosen = [(roomy[-1] if roomy else max(planned, key=lambda d: d.weight), written)]
    for draft, text in chosen:
        draft.summary, draft.writer, draft.remarks = text, Writer.PERSON, ()
        if not draft.saves:
            raise InvalidFieldsError({"summary": _saves_nothing(draft)})


def _saves_nothing(draft: Draft) -> str:
    why = _("These messages hold {weight:,} tokens and the summary {size:,}: nothing is saved.")
    return why.format(weight=draft.weight, size=draft.size)
