"""Planning and writing a handoff. Every trigger comes this way.

A handoff is a group of folds around what must stay. Each tells its own part, so the request reads
in time order, and one of them, the carrier, also has the state of the task.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from sessions_app.engine import marks, tokens
from sessions_app.engine.nodes import Node, total_tokens
from sessions_app.engine.parts import Kind
from sessions_app.engine.planners import folding, windowing
from sessions_app.engine.planners.autopilot import Terms
from sessions_app.engine.secrets import redact
from sessions_app.engine.summaries import extract, handoff, prompts, quotes
from sessions_app.engine.summaries.extract import Past, Room
from sessions_app.engine.summaries.quotes import Voice
from sessions_app.engine.summaries.sections import Section
from sessions_app.models import Edit, Job, Session, Window, Writer

from .. import db, log, states
from ..errors import RefusedError
from ..memory import notes, toolsets
from ..state import State
from . import drafts, lifecycle, pasts, protection, summaries, windows
from .drafts import Draft, Effect
from .reasons import NOTHING_TO_HAND_OVER

# However large the setting, a handoff leaves the new window most of its room.
LARGEST_SHARE = 0.2
# Of a handoff's room, this much is for the folds beside the carrier.
OTHERS_SHARE = 0.35
LISTED_WINDOWS = 8
HEADING_TOKENS = 80
PATIENCE = 3  # times the usual wait, since a model reads a whole window for it
SHORTEST_ANSWER = 1200  # tokens, for the 700 words that a model is asked for


@dataclass
class HandoffPlan:
    drafts: list[Draft]
    carrier: Draft
    quoted: int  # the tokens that it carries word for word


@dataclass(frozen=True)
class HandoffPreview(Effect):
    text: str
    remark: str


def plan(state: State, window: Window, terms: Terms) -> HandoffPlan | None:
    """Draft the handoff that opens this window. None if there is too little to hand over."""
    nodes = state.view.nodes
    wanted = range(windowing.cut(nodes, keep=terms.keep, least_nodes=terms.least_nodes))
    spared = folding.volatile(nodes).union(terms.spared)
    group = [drafts.fold(state, s) for s in folding.around_protected(nodes, wanted, spared=spared)]
    unfolded = (node for draft in group for node in draft.nodes if node.kind is not Kind.SUMMARY)
    if total_tokens(unfolded) <= terms.least_gain:
        return None
    limit = state.settings.limit(state.session)
    if window.trigger == Window.Trigger.OVERFLOW:
        limit = min(limit or state.tokens, state.tokens)
    parts = list(
        zip(group, pasts.gather(state, group, state.agenda.quotes, limit=limit), strict=True)
    )
    room = _room(state, min(terms.most_tokens or 10**9, int((limit or 10**9) * LARGEST_SHARE)))
    roomy = [part for part in parts if _spare(*part) >= room.tokens]
    carrier, past = roomy[-1] if roomy else max(parts, key=lambda part: _spare(*part))
    share = room.part(OTHERS_SHARE / max(len(parts) - 1, 1))
    for other in (part for part in parts if part[0] is not carrier):
        _write_part(state, *other, share)
        room.tokens, room.chars = room.tokens - share.tokens, room.chars - share.chars
    room.tokens = max(min(room.tokens, _spare(carrier, past)), 0)
    shown_from = max(p.span.stop for draft, p in parts if draft is carrier or draft.saves)
    window.facts = _facts(state, shown_from=shown_from)
    _write_carrier(state, window, carrier, past, room)
    if not carrier.saves:
        return None
    for draft in group:
        draft.remarks = [
            *draft.remarks,
            *protection.remarks(state.session, draft.nodes, terms.spared),
        ]
    quoted = sum(quotes.size(past.quotes) for _draft, past in parts)
    return HandoffPlan([draft for draft in group if draft.saves], carrier, quoted)


def _room(state: State, most_tokens: int) -> Room:
    return Room(most_tokens, state.settings.handoff_max_chars - len(marks.heading([10**9])))


def _spare(draft: Draft, past: Past) -> int:
    """The tokens that its summary may have beside its quotes, and still be worth making."""
    return (draft.weight - quotes.size(past.quotes)) * 4 // 5 - HEADING_TOKENS


def _write_part(state: State, draft: Draft, past: Past, room: Room) -> None:
    """One that comes out as it stands saves nothing, so it stays, and its cache with it."""
    past.since = past.span.stop if past.span.stop <= pasts.running(state) else 0
    draft.summary = _introduced("", past, extract.of_span(past, room.part(1)))
    settled = all(node.kind is Kind.SUMMARY for node in draft.nodes)
    if not draft.saves and (not settled or _holds_handoff(state, draft.nodes)):
        less = Room(min(room.tokens, _spare(draft, past)), room.chars)
        draft.summary = _introduced("", past, extract.of_span(past, less))


def _holds_handoff(state: State, nodes: Sequence[Node]) -> bool:
    return state.session.windows.filter(edit__node__in=[node.id for node in nodes]).exists()


def _introduced(opening: str, past: Past, text: str = "") -> str:
    has_words = any(quote.voice is Voice.PERSON for quote in past.quotes)
    return "\n".join(filter(None, [opening, handoff.HISTORY if has_words else "", text]))


def _opening(state: State) -> str:
    opening = f"Handoff to window {state.session.window_number + 1}."
    return f"{opening} {toolsets.retrieval_hint(state)}".rstrip()


def _facts(state: State, *, shown_from: int) -> list[Section]:
    lists = "history_list_items" in toolsets.held(state)
    directory = windows.directory(state, newest=LISTED_WINDOWS) if lists else []
    lines = [listed.line for listed in directory if listed.first_item <= listed.last_item]
    return handoff.facts(state.agenda, _notes(state), lines, shown_from=shown_from)


def _write_carrier(state: State, window: Window, draft: Draft, past: Past, room: Room) -> None:
    window.first_item, window.most_tokens = state.log.last_id + 1, room.tokens
    past.since = pasts.running(state, before=past.span.stop)
    written = handoff.by_extract(_introduced(_opening(state), past), past, window.facts, room)
    window.text, window.whole, window.receipt = written
    draft.summary, draft.quoted = written.text, _introduced("", past, past.quoted)


def _notes(state: State) -> list[tuple[str, str]]:
    kept = state.session.notes.exclude(path__in=(notes.WORKING, *notes.OURS)).order_by("-updated")
    return list(kept.values_list("path", "text")[: handoff.NOTES])


def preview(session: Session) -> HandoffPreview:
    """What a handoff would be if it were asked for now, without a model."""
    state = states.snapshot(session)
    found = plan(state, Window(session=session), Terms(spared=protection.protected(session)))
    if found is None:
        raise RefusedError(_(NOTHING_TO_HAND_OVER))
    return HandoffPreview(
        text="\n\n".join(draft.summary for draft in found.drafts),
        remark="\n".join(remark for draft in found.drafts for remark in draft.remarks),
        **vars(drafts.effect(state, found.drafts)),
    )


def for_new_chat(state: State) -> str:
    """Write a handoff of the whole view, for a model that has none of our tools."""
    opening = "This is a handoff from an earlier chat. Go on from the user's last message."
    if not state.branch:
        return opening
    whole = drafts.fold(state, range(len(state.view.nodes)))
    words = [quote for quote in state.agenda.quotes if quote.voice is Voice.PERSON]
    [past] = pasts.gather(state, [whole], words, limit=None)
    past.since = pasts.running(state)
    known = handoff.facts(state.agenda, _notes(state), [], shown_from=len(state.branch))
    return redact(handoff.by_extract(opening, past, known, _room(state, 10**9)).text)


def queue(state: State, window: Window, terms: Terms) -> bool:
    """Queue the handoff that opens this window, unless there is too little to hand over."""
    if (found := plan(state, window, terms)) is None:
        return False
    if terms.generated and summaries.has_model(state):
        found.carrier.jobs = _jobs(state, window, stop=found.carrier.span.stop)
    state.autopilot.quoted = round(found.quoted * state.meter.scale)
    _submit(state, window, found.drafts, carrier=found.drafts.index(found.carrier))
    return True


def refuse(state: State, window: Window) -> None:
    """Say in the audit that a window which was asked for cannot open."""
    whole = Draft(range(len(state.view.nodes) or 1), state.branch or [Node(0, Kind.PERSON, 0, 0)])
    with db.writing():
        lifecycle.fail(_submit(state, window, [whole], carrier=0), NOTHING_TO_HAND_OVER)


def _submit(state: State, window: Window, group: list[Draft], *, carrier: int) -> QuerySet[Edit]:
    slides = window.trigger == Window.Trigger.SLIDING
    source = Edit.Source.SLIDING if slides else Edit.Source.HANDOFF
    with db.writing():
        edits = lifecycle.submit(
            state.session, group, actor=window.trigger, source=source, in_step=True
        )
        window.edit = edits[carrier]
        window.save()
    return edits


def _jobs(state: State, window: Window, *, stop: int) -> list[Job]:
    """The model reads the view up to `stop`: at once if it is the agent's, or else in chunks."""
    settings, limit = state.settings, state.settings.limit(state.session) or state.tokens
    most = min(settings.emergency_max_tokens, max(window.most_tokens, 1000))
    # A history that is new to us may be many windows long, and only its end is worth a model.
    start = windowing.cut(state.view.nodes[:stop], keep=2 * limit)
    nodes = [n for n in state.view.nodes[start:stop] if n.kind not in (Kind.SYSTEM, Kind.INJECTION)]
    behind = max(_cached(state), stop)
    size = state.meter.correct(total_tokens(state.preamble + state.view.nodes[:behind]))
    is_own = summaries.writer(state) == Writer.LENT and not (
        settings.summarization_model or settings.summarization_provider
    )
    spare = (settings.window_size(state.session) or 10**9) - size
    if at_once := is_own and spare >= SHORTEST_ANSWER:
        most = min(most, spare)
    chars = (
        10**9 if at_once else min(settings.handoff_input_chars, limit * tokens.BYTES_PER_TOKEN // 2)
    )
    *earlier, last = prompts.in_chunks(log.entries(state.session, nodes), chunk_chars=chars)
    asked = [(prompts.FOLD, chunk, summaries.CHUNK_TOKENS) for chunk in earlier]
    jobs = [
        summaries.job_for(state, system=system, prompt=prompt, max_tokens=length)
        for system, prompt, length in [*asked, (prompts.HANDOFF, last, most)]
    ]
    for job in jobs:
        job.timeout_ms *= PATIENCE
    jobs[-1].behind = behind if at_once else 0
    return jobs


def _cached(state: State) -> int:
    """How many messages of the view the last request had, short of any that await an answer."""
    length, nodes = len(state.sent), state.view.nodes
    return length if length < len(nodes) and nodes[length].kind is Kind.ASSISTANT else 0


def finish(state: State, edit: Edit) -> str:
    """Write and store a handoff's text, now that its summary is settled."""
    window = edit.window
    if edit.writer != Writer.EXTRACT or not window.text:
        known, room = [Section(*fact) for fact in window.facts], _room(state, window.most_tokens)
        written = handoff.by_model(_opening(state), edit.quoted, edit.summary, known, room)
        window.text, window.whole, window.receipt = written
        with db.writing():
            window.save()
    return window.text
