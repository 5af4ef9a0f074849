"""Queueing the edits that the autopilot decides on, and the handoffs that were asked for."""

from collections.abc import Callable, Iterator, Sequence

from sessions_app.engine import calls
from sessions_app.engine.nodes import Node, total_tokens
from sessions_app.engine.planners import windowing
from sessions_app.engine.planners.autopilot import (
    Clip,
    HandOff,
    Move,
    Situation,
    Terms,
    recovery,
    relief,
)
from sessions_app.engine.planners.saver import GUARD_KEEPS
from sessions_app.engine.planners.windowing import MOST_BYTES, MOST_IMAGES
from sessions_app.models import Edit, Window

from .. import log
from ..memory import notices, toolsets
from ..state import State
from . import drafts, handoffs, lifecycle, protection, reasons, saver, summaries, triage, windows

# Called with the nodes that a planner is about to read, which may take long.
Pause = Callable[[Sequence[Node]], None]


def situation(state: State) -> Situation:
    settings, session, meter = state.settings, state.session, state.meter
    slides = settings.autopilot == "sliding"
    generated = (
        settings.emergency_summarization if slides else settings.handoff_summary == "generated"
    )
    return Situation(
        mode=settings.autopilot,
        hands_off=settings.hands_off(session.model) and not session.imported,
        tokens=meter.correct(state.view.tokens),
        fixed=meter.correct(total_tokens(state.preamble))
        + (state.autopilot.quoted if slides else 0),
        scale=meter.scale,
        limit=settings.limit(session),
        window_size=settings.window_size(session),
        tolerated=state.autopilot.tolerated,
        triaged=state.autopilot.triaged,
        triage_ratio=settings.soft_ratio if settings.triage_enabled else None,
        dear_from=settings.guard_saves_from_tokens,
        kept_ratio=settings.low_water_ratio if slides else settings.retain_ratio,
        generated=generated and summaries.has_model(state),
        target=settings.target_active_tokens,
        least_nodes=settings.min_retained_nodes,
        emergency_ratio=settings.emergency_threshold_ratio,
    )


def submissions(state: State, *, overflowed: bool, pause: Pause) -> Iterator[None]:
    """Queue what is due. Yields after each group, which the caller lands before it goes on."""
    if overflowed and _may_retry(state):
        moves = recovery(state.tokens, protected=protection.protected(state.session))
        yield from _make(state, moves, Window.Trigger.OVERFLOW, pause)
        yield from _unload(state, images=state.view.images // 2, size=state.view.media_bytes // 2)
    if state.checks.windows:
        yield from _requested(state, pause)
        state.checks.windows = False
    yield from _thin(state, pause)
    if situation(state).is_full:
        yield from _relieve(state, pause)
    if windowing.is_laden(state.view) and _is_on(state):
        yield from _unload(state, images=MOST_IMAGES // 2, size=MOST_BYTES // 2)
        # Some attachments can leave only with their step.
        if windowing.is_laden(state.view) and state.settings.hands_off(state.session.model):
            terms = Terms(state.view.tokens // 6, spared=protection.protected(state.session))
            yield from _make(state, [HandOff(0, terms)], Window.Trigger.LIMIT, pause)


def _thin(state: State, pause: Pause) -> Iterator[None]:
    """Take old output out, short of a handoff."""
    settings, scratch = state.settings, state.autopilot
    scratch.triaged = min(scratch.triaged, state.tokens)
    now = situation(state)
    if now.mode == "saver" and not state.session.imported:
        if saver.queue_batch(state, pause, keep=settings.saver_keep_steps):
            yield
        return
    if is_pressed := now.wants_triage:
        scratch.triaged = state.tokens
    if settings.stale_output and (is_pressed or now.is_dear):
        keep = max(GUARD_KEEPS, settings.saver_keep_steps)
        if saver.queue_batch(state, pause, keep=keep, pressed=is_pressed):
            yield
    if is_pressed and situation(state).is_pressed:
        pause(state.view.nodes)
        if triage.queue_pass(state):
            yield


def _is_on(state: State) -> bool:
    return state.settings.autopilot != "manual" and not state.session.imported


def _unload(state: State, *, images: int, size: int) -> Iterator[None]:
    spared = protection.spared(state.session)
    nodes = windowing.to_unload(state.view, images=images, size=size, spared=spared)
    if trims := drafts.trims(state, {node: {} for node in nodes}):
        for trim in trims:
            trim.remarks = protection.remarks(state.session, trim.nodes, ())
        yield from _submit_clips(state, sorted(trims, key=lambda trim: trim.span.start))


def _may_retry(state: State) -> bool:
    state.autopilot.overflows += 1
    allowed = state.autopilot.overflows <= state.settings.max_overflow_retries
    return allowed and state.settings.hands_off(state.session.model)


def _requested(state: State, pause: Pause) -> Iterator[None]:
    for window in windows.requested(state.session):
        pause(state.view.nodes)
        spared = protection.protected(state.session)
        terms = Terms(generated=state.settings.handoff_summary == "generated", spared=spared)
        if handoffs.queue(state, window, terms):
            yield
        else:
            handoffs.refuse(state, window)


def _relieve(state: State, pause: Pause) -> Iterator[None]:
    spared, now = protection.spared(state.session), situation(state)
    weight = total_tokens(node for node in state.view.nodes if node.item in spared)
    now.tolerated = state.autopilot.tolerated = now.tolerance(weight)
    if now.is_full and not (now.can_wait and notices.owes_warning(state)):
        protected, can_search = protection.protected(state.session), toolsets.retrieval_hint(state)
        moves = relief(now, spared=spared, protected=protected, can_search=bool(can_search))
        trigger = Window.Trigger.SLIDING if now.mode == "sliding" else Window.Trigger.LIMIT
        yield from _make(state, moves, trigger, pause)


def _make(state: State, moves: Sequence[Move], trigger: str, pause: Pause) -> Iterator[None]:
    for move in moves:
        if state.tokens < move.over:
            continue
        pause(state.view.nodes)
        if isinstance(move, Clip):
            yield from _clip(state, move)
        elif handoffs.queue(state, Window(session=state.session, trigger=trigger), move.terms):
            yield


def _clip(state: State, clip: Clip) -> Iterator[None]:
    nodes = state.view.nodes
    asking = {call for n in nodes if any(map(calls.instructs, n.tools)) for call in n.calls}
    large = [n for n in nodes if n.results and n.tokens > clip.least_chars // 4]
    free = [
        n
        for n in large
        if n.item not in clip.spared and (clip.takes_all or asking.isdisjoint(n.results))
    ]
    excess = int((state.tokens - clip.to) / state.meter.scale)
    entries = log.entries(state.session, free)
    planned = windowing.clips(entries, excess=excess, least_chars=clip.least_chars)
    if trims := drafts.trims(state, planned):
        for trim in trims if clip.takes_all else ():
            answers = [node.item for node in trim.nodes if asking.intersection(node.results)]
            gave_way = protection.remarks(state.session, trim.nodes, ())
            trim.remarks = gave_way + reasons.naming(reasons.WORDS_CUT, answers)
        yield from _submit_clips(state, trims)


def _submit_clips(state: State, trims: list[drafts.Draft]) -> Iterator[None]:
    actor = state.settings.autopilot
    lifecycle.submit(state.session, trims, actor=actor, source=Edit.Source.CLIP, in_step=True)
    yield
