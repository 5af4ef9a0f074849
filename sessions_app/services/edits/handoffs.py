"""Planning and writing a handoff. Every trigger comes this way."""

from dataclasses import dataclass, replace

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from sessions_app.engine import marks, tokens
from sessions_app.engine.nodes import Entry, ids, total_tokens
from sessions_app.engine.parts import Kind, Part
from sessions_app.engine.planners import folding, windowing
from sessions_app.engine.planners.autopilot import Terms
from sessions_app.engine.summaries import extract, handoff, prompts
from sessions_app.engine.summaries.handoff import Facts, Handoff, Quote
from sessions_app.engine.summaries.sections import Section
from sessions_app.models import Edit, Job, Session, Window

from .. import db, log, states
from ..errors import RefusedError
from ..memory import notes, toolsets
from ..state import State
from . import drafts, lifecycle, protection, summaries, windows
from .drafts import Draft, Effect
from .reasons import NOTHING_TO_HAND_OVER

# However large the setting, a handoff leaves the new window most of its room.
LARGEST_SHARE = 0.2
# The newest handoff in force is not always in the view: its messages may have been rewound.
SEARCHED_WINDOWS = 5


@dataclass
class HandoffPlan:
    drafts: list[Draft]
    carrier: Draft  # the draft whose summary is the handoff
    window: Window
    handoff: Handoff


@dataclass(frozen=True)
class HandoffPreview(Effect):
    text: str


def plan(state: State, window: Window, terms: Terms) -> HandoffPlan | None:
    """The drafts of a handoff, and its text. None if there is too little to hand over."""
    nodes = state.view.nodes
    wanted = range(windowing.cut(nodes, keep=terms.keep, least_nodes=terms.least_nodes))
    spans = folding.around_protected(nodes, wanted, spared=terms.spared)
    unfolded = [nodes[i] for span in spans for i in span if nodes[i].kind is not Kind.SUMMARY]
    if total_tokens(n for n in unfolded if n.kind is not Kind.INJECTION) <= terms.least_gain:
        return None
    found = [drafts.fold(state, span) for span in spans]
    carrier = max(found, key=lambda draft: draft.weight)
    for draft in found:
        draft.summary = drafts.COVERED_ELSEWHERE
    carrier.summary = _chronicle(state, [entry for draft in found for entry in draft.entries])
    window.facts = _facts(state).sections()
    window.first_item = state.log.last_id + 1
    limit = state.settings.limit(state.session)
    bounds = [terms.most_tokens, limit and int(limit * LARGEST_SHARE), carrier.weight * 4 // 5]
    window.most_tokens = min(bound for bound in bounds if bound is not None)
    written = write(state, window, carrier.summary)
    if not replace(carrier, summary=written.text).saves:
        return None
    return HandoffPlan([p for p in found if p.saves or p is carrier], carrier, window, written)


def preview(session: Session) -> HandoffPreview:
    """What a handoff would be if it were asked for now, without a model."""
    state = states.snapshot(session)
    found = plan(state, Window(session=session), Terms(spared=protection.protected(session)))
    if found is None:
        raise RefusedError(_(NOTHING_TO_HAND_OVER))
    found.carrier.summary = found.handoff.text
    return HandoffPreview(text=found.handoff.text, **vars(drafts.effect(state, found.drafts)))


def for_new_chat(state: State) -> str:
    """Write a handoff of the whole view, for a model that has none of our tools."""
    nodes = [node for node in state.view.nodes if node.kind not in (Kind.SYSTEM, Kind.INJECTION)]
    facts = _facts(state, quotes_newest=True)._replace(directory=[])
    most = state.settings.handoff_max_chars
    summary = _chronicle(state, log.entries(state.session, nodes))
    opening = "This is a handoff from an earlier chat. Carry on with the task from here."
    return handoff.write(opening, facts.sections(), summary, most_chars=most, most_tokens=most).text


def queue(state: State, window: Window, terms: Terms) -> bool:
    """Queue the handoff that opens this window, unless there is too little to hand over."""
    if (found := plan(state, window, terms)) is None:
        return False
    if terms.generated and summaries.has_model(state):
        found.carrier.jobs = [_job(state, found)]
    _submit(state, window, found.drafts, carrier=found.drafts.index(found.carrier))
    return True


def refuse(state: State, window: Window) -> None:
    """Say in the audit that a window which was asked for cannot open."""
    whole = Draft(range(len(state.view.nodes) or 1), ids(state.branch) or [0], [])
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


def _job(state: State, found: HandoffPlan) -> Job:
    settings = state.settings
    limit = settings.limit(state.session) or settings.handoff_input_chars
    entries = [entry for draft in found.drafts for entry in draft.entries]
    request = log.entries(state.session, state.agenda.requests[-1:])
    prompt = prompts.for_handoff(
        entries + request, max_chars=min(settings.handoff_input_chars, limit * 2)
    )
    most = min(settings.emergency_max_tokens, max(found.window.most_tokens, 1000))
    return summaries.job_for(state, system=prompts.HANDOFF, prompt=prompt, max_tokens=most)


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
    """Write and store a handoff's text, now that its summary is settled."""
    window = edit.window
    window.text, window.whole, window.receipt = write(state, window, edit.summary)
    with db.writing():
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
