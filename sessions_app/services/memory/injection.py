"""The custom text, and keeping the injected blocks in line with pins, records and settings."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sessions_app.engine import injection, tokens
from sessions_app.engine.injection import Block, Candidate, Composition, Line, Reason
from sessions_app.engine.marks import Opening, Speaker
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import storable
from sessions_app.formats import Json
from sessions_app.models import Injection, Pin, Session

from .. import db, families, log, states
from ..errors import ConflictError, InvalidFieldsError, too_long
from ..state import State
from . import notes

LONGEST_TEXT = 20_000
WHY = {
    Reason.OFF: gettext_lazy("Injection is off for this session."),
    Reason.IMPORTED: gettext_lazy("An imported session has no injection until you change one."),
    Reason.PIN_COUNT: gettext_lazy("Past the number of pins to inject."),
    Reason.RECORD_COUNT: gettext_lazy("Past the number of records to inject."),
    Reason.BUDGET: gettext_lazy("No room left in the character budget."),
    Reason.REPEAT: gettext_lazy("The same text is already injected."),
    Reason.SUMMARIZING: gettext_lazy("Waiting for its summary."),
    Reason.ABANDONED: gettext_lazy("Its turn has left the history; rank or pin it to inject it."),
    Reason.IN_VIEW: gettext_lazy("The model still sees this turn."),
    Reason.SHOWN: gettext_lazy("A summary already quotes this turn."),
    Reason.WAITING: gettext_lazy("It joins at your next change, which spares the prompt cache."),
}


@dataclass
class InjectionPlan:
    """The injection of the next request: the blocks that stay put, and the lines of a new one."""

    composition: Composition
    candidates: list[Candidate]
    kept: list[Block]
    new: list[Line]
    apart: list[Line]  # those that a system prompt which travels apart already has

    @property
    def blocks(self) -> list[Sequence[Line]]:
        return [block.lines for block in self.kept] + ([self.new] if self.new else [])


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
    in_system: bool  # the blocks are part of the system prompt
    chars: int  # of the records, which `budget` binds
    budget: int
    tokens: int
    pending: bool  # it differs from the last request's
    cache_cost: int  # cached tokens that the change will have billed once more


def set_text(session: Session, text: str, *, seen: str | None = None) -> None:
    """`seen` is the version of the text that the person started from."""
    text = storable(text).replace("\r\n", "\n")
    if why := too_long(text, LONGEST_TEXT):
        raise InvalidFieldsError({"text": why})
    with db.writing():
        stored = Injection.objects.filter(session=session)
        if seen and (present := stored.get().text) != text and notes.version(present) != seen:
            why = _("This text changed while you were editing it. Save again to replace it.")
            raise ConflictError(why, fields={"text": why})
        stored.update(text=text)
        for member in [session, *families.subagents(session)]:
            db.changed(member, rewrite=True)


def pins_for(session: Session) -> list[Candidate]:
    """The pins that reach a session. A subagent gets those of its parents too."""
    lineage = families.lineage(session)
    reach = Q(project_only=False) | Q(project__in=[member.project for member in lineage])
    pins = Pin.objects.filter(
        reach | Q(record__session__in=lineage), record__owner_id=session.owner_id
    )
    rows = pins.values_list("record_id", "record__summary", "record__description")
    return [Candidate(*row) for row in rows]


def _custom_text(session: Session, stored: Injection) -> str:
    """A subagent works for its parents, so their text comes before its own."""
    parents = families.lineage(session)[:0:-1]
    texts = [*(Injection.objects.get(session=parent).text for parent in parents), stored.text]
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, texts))))


def _records_for(state: State) -> list[Candidate]:
    columns = ("id", "summary", "description", "chosen", "summarizing", "items")
    rows = list(state.session.records.filter(pin=None).values_list(*columns))
    folded = _folded(state, [items[0][0] for *_, chosen, _, items in rows if items and not chosen])
    candidates = []
    for record, summary, description, chosen, summarizing, items in rows:
        candidate = Candidate(
            record, summary, description, 0 if chosen or not items else items[0][0]
        )
        # A rewind takes words back, and a record must not slip them in again.
        if candidate.turn and not {candidate.turn, items[-1][1]} <= state.live:
            candidate = candidate._replace(held_back=Reason.ABANDONED)
        elif candidate.turn:
            reason = _held_back(candidate, folded.get(candidate.turn), summarizing=summarizing)
            candidate = candidate._replace(held_back=reason)
        candidates.append(candidate)
    return candidates


def _held_back(record: Candidate, summary: str | None, *, summarizing: bool) -> Reason | None:
    """Why an untouched record would add nothing. `summary` is what stands for its turn now."""
    if summary is None:
        return Reason.IN_VIEW
    if Speaker.USER.at(record.turn) in summary or record.summary in summary:
        return Reason.SHOWN
    return Reason.SUMMARIZING if summarizing else None


def _folded(state: State, requests: Sequence[int]) -> dict[int, str]:
    """For each of these that has left the view, the text of the summary that took it."""
    index = state.layout.index
    folds = [n for n in state.view.nodes if n.kind is Kind.SUMMARY and n.covers] if requests else []
    starts, taken = [index[node.first_item] for node in folds], {}
    for item in (item for item in requests if item in index):
        at = bisect_right(starts, index[item]) - 1
        if at >= 0 and index[item] < starts[at] + len(folds[at].covers):
            taken[item] = folds[at]
    texts = {e.node: e.content.text for e in log.entries(state.session, [*{*taken.values()}])}
    return {item: texts[node] for item, node in taken.items()}


def _compose(
    state: State, stored: Injection, pins: list[Candidate], records: list[Candidate]
) -> Composition:
    limits, reason = state.settings.injection_limits, None
    if not (state.settings.enabled and state.settings.inject_into_messages):
        reason = Reason.OFF
    elif state.session.imported and not (stored.stale or state.blocks):
        reason = Reason.IMPORTED
    if reason:
        return Composition(limits, left_out={each.record: reason for each in pins + records})
    return injection.compose(_custom_text(state.session, stored), pins, records, limits)


def _plan(state: State, stored: Injection, *, uncached: int | None = None) -> InjectionPlan:
    pins, records = pins_for(state.session), _records_for(state)
    whole = wanted = _compose(state, stored, pins, records)
    if _goes_apart(state):
        # The hook has our text a step before its system prompt does. Until then a message has it.
        system = _system_prompt(state).partition(Opening.INJECTION.header())[2]
        wanted = replace(whole, lines=[line for line in whole.lines if line.text not in system])
    standing = [block for block in state.blocks if state.log.nodes[block.node] in state.view.nodes]
    moved = any(_is_in_system(state, block) != _goes_in_list(state) for block in standing[:1])
    kept, new = injection.arrange(
        wanted,
        [] if moved or standing != state.blocks[: len(standing)] else standing,
        stale=stored.stale or state.settings.injection_place == "system",
        edited=uncached is not None,
        is_free=bool(standing) and is_uncached(state, standing[0], uncached),
    )
    apart = [line for line in whole.lines if line not in wanted.lines]
    return InjectionPlan(whole, pins + records, kept, new, apart)


def _goes_apart(state: State) -> bool:
    """Whether it belongs in a system prompt that only the hook can add to."""
    return state.settings.injection_place == "system" and not _goes_in_list(state)


def _goes_in_list(state: State) -> bool:
    return state.settings.injection_place == "system" and bool(state.format.write_system(""))


def _is_in_system(state: State, block: Block) -> bool:
    return state.log.nodes[block.node].instructs


def _system_prompt(state: State) -> str:
    prompts = [node for node in state.preamble if node.kind is Kind.SYSTEM]
    return "".join(entry.content.text for entry in log.entries(state.session, prompts))


def for_system_prompt(state: State) -> str:
    """The text that the hook should end its system prompt with."""
    if not _goes_apart(state):
        return ""
    lines = _plan(state, Injection.objects.get(session=state.session)).composition.lines
    return injection.write(lines) if lines else ""


def is_uncached(state: State, block: Block, uncached: int | None) -> bool:
    """Whether a landing edit already costs the cache from where this block stands."""
    return uncached is not None and state.layout.index.get(block.anchor, -1) >= uncached


def settle(state: State, *, uncached: int | None = None) -> bool:
    """Place the planned injection. Returns whether the blocks have changed."""
    stored = Injection.objects.get(session=state.session)
    plan = _plan(state, stored, uncached=uncached)
    blocks, waits = plan.kept, False
    if plan.new:
        text = injection.texts(plan.blocks)[-1]
        system = state.format.write_system(text) if _goes_in_list(state) else None
        # Their own text does not wait for a better moment.
        urgent = stored.stale or plan.kept != state.blocks or plan.new[0].source != "record"
        gap = gap_for_block(state, may_rewrite=urgent or uncached is not None)
        if system:
            gap = injection.place_in_system(state.branch)
        waits = gap is None
        if gap is not None:
            blocks = [*blocks, block_at(state, gap, system or state.format.write(text), plan.new)]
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


def block_at(state: State, gap: int, message: Json, lines: Sequence[Line]) -> Block:
    node = state.write(message, Kind.INJECTION)
    return Block(node.id, state.branch[gap - 1].id if gap else 0, lines)


def preview(session: Session) -> InjectionPreview:
    """The injection exactly as the next request will carry it, and what is left out."""
    with states.opened(session) as state:
        stored = Injection.objects.get(session=session)
        plan = _plan(state, stored)
        every = [plan.apart, *plan.blocks] if plan.apart else plan.blocks
        texts = injection.texts(every)
        injected = [line.record for lines in every for line in lines if line.record]
        removed = {block.node for block in state.blocks if block not in plan.kept}
        return InjectionPreview(
            text=stored.text,
            preview="\n\n".join(texts),
            blocks=texts,
            injected=injected,
            left_out=_left_out(session, plan, injected),
            in_system=state.settings.injection_place == "system",
            chars=injection.record_chars(line for lines in every for line in lines),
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
