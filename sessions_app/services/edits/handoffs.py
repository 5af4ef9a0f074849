"""Planning and writing a handoff. Every trigger comes this way."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from sessions_app.engine import marks, tokens
from sessions_app.engine.nodes import Entry, total_tokens
from sessions_app.engine.parts import Kind, Part
from sessions_app.engine.planners import folding, windowing
from sessions_app.engine.summaries import extract, handoff, prompts
from sessions_app.engine.summaries.handoff import Facts, Handoff, Quote
from sessions_app.engine.summaries.sections import Section
from sessions_app.models import Edit, Job, Session, Window, Writer

from .. import log
from .. import state as states
from ..errors import RefusedError
from ..memory import notes, toolsets
from ..state import State
from . import drafts, protection, summaries, windows
from .drafts import Draft
from .reasons import NOTHING_TO_HAND_OVER

# However large the setting, a handoff leaves the new window most of its room.
LARGEST_SHARE = 0.2
# The newest handoff in force is not always in the view: its messages may have been rewound.
SEARCHED_WINDOWS = 5


@dataclass(frozen=True)
class Terms:
    """How much of the view stays, and how the rest is handed over. Sizes are estimates."""

    keep: int = 0
    least_nodes: int = 1
    least_gain: int = 0
    most_tokens: int | None = None
    generated: bool = True
    spared: Collection[int] = ()


@dataclass
class Plan:
    pieces: list[Draft]
    carrier: Draft  # the piece whose summary is the handoff
    window: Window
    handoff: Handoff


@dataclass(frozen=True)
class Preview:
    text: str
    tokens_before: int
    tokens_after: int
    tokens_freed: int
    cache_cost: int


def plan(state: State, window: Window, terms: Terms) -> Plan | None:
    """None if there is too little to hand over."""
    nodes = state.view.nodes
    wanted = range(windowing.cut(nodes, keep=terms.keep, least_nodes=terms.least_nodes))
    spans = folding.around_protected(nodes, wanted, spared=terms.spared)
    unfolded = [nodes[i] for span in spans for i in span if nodes[i].kind is not Kind.SUMMARY]
    if total_tokens(n for n in unfolded if n.kind is not Kind.INJECTION) <= terms.least_gain:
        return None
    found = [drafts.fold(state, span) for span in spans]
    carrier = max(found, key=lambda piece: piece.weight)
    for piece in found:
        piece.summary = drafts.COVERED_ELSEWHERE
    carrier.summary = _chronicle(state, [entry for piece in found for entry in piece.entries])
    window.facts = _facts(state).sections()
    window.first_item = state.log.last_id + 1
    limit = state.settings.limit(state.session)
    bounds = [terms.most_tokens, limit and int(limit * LARGEST_SHARE), carrier.weight * 4 // 5]
    window.most_tokens = min(bound for bound in bounds if bound is not None)
    written = write(state, window, carrier.summary)
    if not replace(carrier, summary=written.text).saves:
        return None
    return Plan([p for p in found if p.saves or p is carrier], carrier, window, written)


def preview(session: Session) -> Preview:
    """What a handoff would be if it were asked for now, without a model."""
    state = states.snapshot(session)
    found = plan(state, Window(session=session), Terms(spared=protection.protected(session)))
    if found is None:
        raise RefusedError(_(NOTHING_TO_HAND_OVER))
    found.carrier.summary = found.handoff.text
    return Preview(found.handoff.text, **drafts.effect(state, found.pieces))


def for_new_chat(state: State) -> str:
    """The whole view handed over, the newest request too, to a model that has none of our tools."""
    nodes = [node for node in state.view.nodes if node.kind not in (Kind.SYSTEM, Kind.INJECTION)]
    facts = _facts(state, quotes_newest=True)._replace(directory=[])
    most = state.settings.handoff_max_chars
    summary = _chronicle(state, log.entries(state.session, nodes))
    opening = "This is a handoff from an earlier chat. Carry on with the task from here."
    return handoff.write(opening, facts.sections(), summary, most_chars=most, most_tokens=most).text


def queue(state: State, found: Plan, terms: Terms) -> None:
    window = found.window
    source = (
        Edit.Source.SLIDING if window.trigger == Window.Trigger.SLIDING else Edit.Source.HANDOFF
    )
    details = {"source": source, "actor": window.trigger, "writer": Writer.EXTRACT}
    window.edit = drafts.queue(state, found.pieces, **details)[found.pieces.index(found.carrier)]
    window.save()
    if terms.generated and summaries.has_model(state):
        summaries.ask_for_edit(state, window.edit, [_job(state, found)])


def _job(state: State, found: Plan) -> Job:
    settings = state.settings
    limit = settings.limit(state.session) or settings.handoff_input_chars
    entries = [entry for piece in found.pieces for entry in piece.entries]
    request = log.entries(state.session, state.agenda.requests[-1:])
    prompt = prompts.for_handoff(
        entries + request, max_chars=min(settings.handoff_input_chars, limit * 2)
    )
    most = min(settings.emergency_max_tokens, max(found.window.most_tokens, 1000))
    return Job(system=prompts.HANDOFF, prompt=prompt, max_tokens=most)


def write(state: State, window: Window, summary: str) -> Handoff:
    number = state.session.window_number + 1
    opening = f"Handoff to window {number}. Carry on with the task from here."
    return handoff.write(
        f"{opening} {toolsets.retrieval_hint(state)}".rstrip(),
        [Section(*section) for section in window.facts],
        summary,
        most_chars=state.settings.handoff_max_chars - len(marks.heading([10**9, 10**9])),
        most_tokens=window.most_tokens,
    )


def finish(state: State, edit: Edit) -> str:
    """The text of an edit that carries a handoff, now that its summary is settled."""
    window = edit.window
    window.text, window.whole, window.receipt = write(state, window, edit.summary)
    window.save()
    return window.text


def _chronicle(state: State, entries: list[Entry]) -> str:
    text, earlier = _earlier_handoff(state, entries)
    own = [_without(entry, text) if entry.node.kind is Kind.SUMMARY else entry for entry in entries]
    budget = state.settings.handoff_max_chars // tokens.BYTES_PER_TOKEN
    work = extract.of_range(list(filter(None, own)), most_tokens=budget)
    return handoff.chronicle(earlier, work, window=state.session.window_number)


def _earlier_handoff(state: State, entries: list[Entry]) -> tuple[str, str]:
    """The text and summary of the handoff that these hold, as it was sent or quoted in a fold."""
    folded = [entry for entry in entries if entry.node.kind is Kind.SUMMARY]
    newest = max((entry.node.id for entry in folded), default=0)
    standing = state.session.windows.filter(edit__in_force=True, edit__node__lte=newest).reverse()
    for text, summary in standing.values_list("text", "edit__summary")[:SEARCHED_WINDOWS]:
        if any(text in entry.content.text for entry in folded):
            return text, summary
    return "", ""


def _without(summary: Entry, handoff_text: str) -> Entry | None:
    """What else a summary says. The old handoff's goal and todos are out of date."""
    rest = marks.without_heading(summary.content.text).replace(handoff_text, "").strip()
    if rest in ("", drafts.COVERED_ELSEWHERE):
        return None
    return Entry(summary.node, replace(summary.content, parts=(Part("text", rest),)))


def _facts(state: State, *, quotes_newest: bool = False) -> Facts:
    session, agenda = state.session, state.agenda
    asked = agenda.requests
    quotes = [
        Quote(entry.node.id, entry.content.words)
        for entry in log.entries(session, asked[:1] + asked[1:][-handoff.INSTRUCTIONS - 1 :])
    ]
    # The newest request stays in the view, so it is not quoted as well.
    earlier = quotes if quotes_newest else quotes[:-1]
    kept = session.notes.exclude(path__in=(notes.WORKING, *notes.OURS)).order_by("-updated")
    return Facts(
        goal=Quote(agenda.goal_item, agenda.goal) if agenda.goal else next(iter(earlier), None),
        todos=agenda.open_todos,
        instructions=earlier,
        notes=list(kept.values_list("path", "text")[: handoff.NOTES]),
        directory=[entry.line for entry in windows.directory(state, newest=handoff.LISTED_WINDOWS)],
    )
