"""The custom text, and keeping the injected blocks in line with pins, records and settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.utils.translation import gettext_lazy

from sessions_app.engine import injection, tokens
from sessions_app.engine.injection import Block, Candidate, Composition, Line, Reason
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import storable
from sessions_app.models import Injection, Pin, Session

from .. import db, states
from ..errors import InvalidFieldsError, too_long
from ..state import State

LONGEST_TEXT = 100_000
FIRST_RECORDS = 20
WHY = {
    Reason.OFF: gettext_lazy("Injection is off for this session."),
    Reason.IMPORTED: gettext_lazy("An imported session has no injection until you change one."),
    Reason.PIN_COUNT: gettext_lazy("Past the number of pins to inject."),
    Reason.RECORD_COUNT: gettext_lazy("Past the number of records to inject."),
    Reason.BUDGET: gettext_lazy("No room left in the character budget."),
    Reason.REPEAT: gettext_lazy("The same text is already injected."),
    Reason.SUMMARIZING: gettext_lazy("Waiting for its summary."),
    Reason.ABANDONED: gettext_lazy("Its turn has left the history; rank or pin it to inject it."),
    Reason.WAITING: gettext_lazy("It joins at your next change, which spares the prompt cache."),
}


@dataclass
class InjectionPlan:
    """The injection of the next request: the blocks that stay put, and the lines of a new one."""

    composition: Composition
    candidates: list[Candidate]
    kept: list[Block]
    new: list[Line]

    @property
    def blocks(self) -> list[Sequence[Line]]:
        return [block.lines for block in self.kept] + ([self.new] if self.new else [])

    @property
    def is_full(self) -> bool:
        """Whether a record that joins at the bottom is sure to be left out."""
        if not self.candidates or self.candidates[-1].chosen:
            return False
        reason = self.composition.left_out.get(self.candidates[-1].record)
        return reason in (Reason.OFF, Reason.RECORD_COUNT, Reason.BUDGET)


@dataclass(frozen=True)
class LeftOut:
    record: int
    text: str
    pinned: bool
    reason: Reason
    why: str


@dataclass(frozen=True)
class InjectionPreview:
    text: str  # the custom text
    preview: str  # the blocks, joined
    blocks: list[str]  # each is one message of the next request
    injected: list[int]  # record ids, pins included
    left_out: list[LeftOut]
    custom_cut: int  # characters of the custom text that do not fit
    chars: int
    budget: int
    tokens: int
    pending: bool  # it differs from the last request's
    cache_cost: int  # cached tokens that the change will have billed once more


def set_text(session: Session, text: str) -> None:
    text = storable(text).replace("\r\n", "\n")
    if why := too_long(text, LONGEST_TEXT):
        raise InvalidFieldsError({"text": why})
    with db.writing():
        Injection.objects.filter(session=session).update(text=text)
        db.changed(session, rewrite=True)


def pins_for(session: Session) -> list[Candidate]:
    reach = Q(project_only=False) | Q(project=session.project) | Q(record__session=session)
    pins = Pin.objects.filter(reach, record__owner_id=session.owner_id)
    rows = pins.values_list("record_id", "record__summary", "record__description")
    return [Candidate(*row) for row in rows]


def _records_for(state: State, most: int | None) -> list[Candidate]:
    columns = ("id", "summary", "description", "chosen", "summarizing", "items")
    rows = state.session.records.filter(pin=None).values_list(*columns)[:most]
    candidates = []
    for record, summary, description, chosen, summarizing, items in rows:
        # A rewind takes words back, and a record must not slip them in again.
        gone = items and not {items[0][0], items[-1][1]} <= state.live
        held = Reason.SUMMARIZING if summarizing else Reason.ABANDONED if gone else None
        candidates.append(Candidate(record, summary, description, chosen, None if chosen else held))
    return candidates


def _plan(
    state: State, stored: Injection, *, uncached: int | None = None, most: int | None = None
) -> InjectionPlan:
    """`most`: how many records to consider."""
    pins, records = pins_for(state.session), _records_for(state, most)
    limits = state.settings.injection_limits
    if state.session.parent or not (state.settings.enabled and state.settings.inject_into_messages):
        off = {candidate.record: Reason.OFF for candidate in pins + records}
        return InjectionPlan(Composition("", limits, left_out=off), pins + records, [], [])
    composition = injection.compose(stored.text.strip(), pins, records, limits)
    if state.session.imported and not (stored.stale or state.blocks):
        unasked = {candidate.record: Reason.IMPORTED for candidate in pins + records}
        return InjectionPlan(Composition("", limits, left_out=unasked), pins + records, [], [])
    standing = [block for block in state.blocks if state.log.nodes[block.node] in state.view.nodes]
    is_free = bool(standing) and is_uncached(state, standing[0], uncached)
    kept, new = injection.arrange(
        composition, state.blocks, standing, stale=stored.stale, is_free=is_free
    )
    return InjectionPlan(composition, pins + records, kept, new)


def is_uncached(state: State, block: Block, uncached: int | None) -> bool:
    """Whether a landing edit already costs the cache from where this block stands."""
    return uncached is not None and state.layout.index.get(block.anchor, -1) >= uncached


def settle(state: State, *, uncached: int | None = None) -> bool:
    """Place the planned injection. Returns whether the blocks have changed."""
    stored = Injection.objects.get(session=state.session)
    # The budget is usually spent on the first few records, and then the rest do not matter.
    plan = _plan(state, stored, uncached=uncached, most=FIRST_RECORDS)
    if len(plan.candidates) >= FIRST_RECORDS and not plan.is_full:
        plan = _plan(state, stored, uncached=uncached)
    blocks, waits = plan.kept, False
    if plan.new:
        gap = gap_for_block(state, may_rewrite=stored.stale or plan.kept != state.blocks)
        if gap is None:
            waits = True
        else:
            blocks = [*blocks, block_at(state, gap, injection.texts(plan.blocks)[-1], plan.new)]
    state.checks.new_records = not plan.is_full
    changed, state.blocks, state.checks.injection = blocks != state.blocks, blocks, waits
    if changed or stored.stale:
        stored.blocks, stored.stale = blocks, stored.stale and waits
        stored.save(update_fields=["blocks", "stale"])
    return changed


def gap_for_block(state: State, *, may_rewrite: bool) -> int | None:
    gap = injection.place(state.branch)
    if gap is None or may_rewrite:
        return gap
    cached = any(node.id == state.session.handed for node in state.branch[gap:])
    return None if cached else gap


def block_at(state: State, gap: int, message: str, lines: Sequence[Line]) -> Block:
    node = state.write(message, Kind.INJECTION)
    return Block(node.id, state.branch[gap - 1].id if gap else 0, lines)


def preview(session: Session) -> InjectionPreview:
    """The injection exactly as the next request will carry it, and what is left out."""
    with states.opened(session) as state:
        stored = Injection.objects.get(session=session)
        plan = _plan(state, stored)
        texts = injection.texts(plan.blocks)
        injected = [line.record for lines in plan.blocks for line in lines if line.record]
        removed = {block.node for block in state.blocks if block not in plan.kept}
        return InjectionPreview(
            text=stored.text,
            preview="\n\n".join(texts),
            blocks=texts,
            injected=injected,
            left_out=_left_out(session, plan, injected),
            custom_cut=len(plan.composition.custom) - plan.composition.shown,
            chars=sum(map(len, texts)),
            budget=state.settings.max_injection_chars,
            tokens=sum(map(tokens.of_summary, texts)),
            pending=bool(plan.new) or plan.kept != state.blocks,
            cache_cost=state.cache_cost([node for node in state.sent if node.id not in removed]),
        )


def _left_out(session: Session, plan: InjectionPlan, injected: Sequence[int]) -> list[LeftOut]:
    pinned = {pin.record for pin in pins_for(session)}
    return [
        LeftOut(
            candidate.record, candidate.text, candidate.record in pinned, reason, str(WHY[reason])
        )
        for candidate in plan.candidates
        if candidate.record not in injected
        for reason in [plan.composition.left_out.get(candidate.record, Reason.WAITING)]
    ]
