"""The rules that queue edits unasked. They look at the view only once it has crossed a trigger."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from django.utils import timezone

from sessions_app.engine.nodes import total_tokens
from sessions_app.engine.planners import windowing
from sessions_app.models import Edit, Window, Writer

from .. import log
from ..memory import toolsets
from ..state import State
from . import drafts, handoffs, saver, summaries, triage, windows
from .handoffs import Terms
from .protection import protected
from .protection import spared as spared_items
from .reasons import NOTHING_TO_HAND_OVER

Trigger = Window.Trigger
# Past this share of the model's window, the request is about to overflow.
USABLE = 0.95
LEAST_GAIN = 0.05
HOPELESS = 2
TRIAGE_GAP = 0.1
CLIP_TO = 0.7
CHECKPOINT_SHARE = 0.06
# Results are clipped to the first size, and to the second only if nothing else helps.
CLIP_FLOORS = (6000, 400)


def rounds(state: State, *, overflowed: bool) -> Iterator[None]:
    """Yields each time that it has queued edits; the caller lands them before it goes on."""
    if overflowed and _may_retry(state):
        yield from _recover(state)
    if state.check_windows:
        state.check_windows = False
        for window in windows.requested(state.session):
            yield from _requested(state, window)
    if state.session.imported:
        return
    if state.settings.autopilot == "saver" and saver.queue_batch(state):
        yield
    if state.settings.autopilot == "guard" and _triage(state):
        yield
    ceiling = trigger(state)
    if ceiling and state.tokens >= ceiling + state.tolerated:
        yield from _relieve(state, ceiling)


def trigger(state: State) -> int | None:
    """The size of request at which the autopilot opens a new window."""
    settings, limit = state.settings, state.settings.limit(state.session)
    if state.session.imported:
        return None
    if settings.autopilot == "manual" or not settings.hands_off(state.session.model):
        return None
    if settings.autopilot != "sliding":
        return limit
    target = settings.target_active_tokens + _fixed(state)
    return min(target, int(limit * settings.emergency_threshold_ratio)) if limit else target


def triage_trigger(state: State) -> int | None:
    settings, limit = state.settings, trigger(state)
    if limit is None or settings.autopilot != "guard" or not settings.triage_enabled:
        return None
    # Each pass costs the cache, so the next waits until there is enough new material for it.
    again = state.triaged and state.triaged + int(limit * TRIAGE_GAP)
    return max(int(limit * settings.soft_ratio), again)


def _triage(state: State) -> bool:
    state.triaged = min(state.triaged, state.tokens)
    mark = triage_trigger(state)
    # Far past the limit, a handoff must follow and would take all these edits with it.
    if mark is None or not mark <= state.tokens < HOPELESS * (trigger(state) or 0):
        return False
    state.triaged = state.tokens
    return triage.queue_pass(state)


def _fixed(state: State) -> int:
    """What every request carries beside its messages."""
    return state.meter.correct(total_tokens(state.preamble))


def _estimate(state: State, reported: float) -> int:
    return int(reported / state.meter.scale)


def _may_retry(state: State) -> bool:
    state.overflows += 1
    allowed = state.overflows <= state.settings.max_overflow_retries
    return allowed and state.settings.hands_off(state.session.model)


def _recover(state: State) -> Iterator[None]:
    """The provider knows better than our meter. A model call now would likely fail as well."""
    goal = int(state.tokens * CLIP_TO)
    yield from _hand_off(state, Trigger.OVERFLOW, Terms(generated=False))
    yield from _clip(state, over=goal, to=goal * 2 // 3, floors=CLIP_FLOORS[:1])


def _requested(state: State, window: Window) -> Iterator[None]:
    spared = protected(state.session) if state.tokens < _usable(state) else set()
    terms = Terms(generated=state.settings.handoff_summary == "generated", spared=spared)
    if found := handoffs.plan(state, window, terms):
        handoffs.queue(state, found, terms)
        yield
        return
    window.edit = state.session.edits.create(
        group=drafts.next_group(state.session),
        status=Edit.Status.FAILED,
        reason=NOTHING_TO_HAND_OVER,
        source=Edit.Source.HANDOFF,
        actor=window.trigger,
        writer=Writer.EXTRACT,
        items=[[state.branch[0].id, state.branch[-1].id]] if state.branch else [[0, 0]],
        first_position=1,
        last_position=len(state.view.nodes),
        finished=timezone.now(),
    )
    window.save()


def _relieve(state: State, ceiling: int) -> Iterator[None]:
    spared = spared_items(state.session)
    state.tolerated = _tolerance(state, spared, ceiling)
    if state.tokens < ceiling + state.tolerated:
        return
    if state.tokens >= _usable(state):
        spared, state.tolerated = set(), 0
    ceiling += state.tolerated
    terms = _terms(state, ceiling, spared)
    name = Trigger.SLIDING if state.settings.autopilot == "sliding" else Trigger.LIMIT
    yield from _hand_off(state, name, terms)
    # Without room to work in, the next step would set off another handoff.
    over, to = ceiling * 9 // 10, int(ceiling * CLIP_TO)
    yield from _clip(state, over=over, to=to, floors=CLIP_FLOORS[:1], spared=spared)
    if state.tokens >= _hard_limit(state):
        # Even the tail that we meant to keep is too much.
        yield from _hand_off(state, name, replace(terms, keep=0, least_nodes=1))
        limit = _hard_limit(state)
        yield from _clip(state, over=limit, to=limit * 9 // 10, floors=CLIP_FLOORS, spared=spared)


def _usable(state: State) -> float:
    return (state.settings.window(state.session) or float("inf")) * USABLE


def _hard_limit(state: State) -> int:
    return (state.settings.limit(state.session) or 10**12) + state.tolerated


def _tolerance(state: State, spared: set[int], ceiling: int) -> int:
    """Spared messages do not count towards the trigger, short of an overflow."""
    weight = total_tokens(node for node in state.view.nodes if node.item in spared)
    return int(max(min(weight * state.meter.scale, _usable(state) - ceiling), 0))


def _terms(state: State, ceiling: int, spared: set[int]) -> Terms:
    settings = state.settings
    room = _estimate(state, max(ceiling - state.tolerated - _fixed(state), 0))
    shared = Terms(least_gain=int(room * LEAST_GAIN), spared=spared)
    if settings.autopilot != "sliding":
        generated = settings.handoff_summary == "generated"
        return replace(shared, keep=int(room * settings.retain_ratio), generated=generated)
    limit = settings.limit(state.session)
    emergency = bool(limit and state.tokens >= limit * settings.emergency_threshold_ratio)
    generated = emergency and settings.emergency_summarization and summaries.has_model(state)
    brief = not generated and toolsets.retrieval_hint(state)
    return replace(
        shared,
        keep=int(room * settings.low_water_ratio),
        least_nodes=settings.min_retained_nodes,
        most_tokens=int(room * CHECKPOINT_SHARE * (1 if brief else 2)),
        generated=generated,
    )


def _hand_off(state: State, name: str, terms: Terms) -> Iterator[None]:
    if found := handoffs.plan(state, Window(session=state.session, trigger=name), terms):
        handoffs.queue(state, found, terms)
        yield


def _clip(
    state: State, *, over: int, to: int, floors: tuple[int, ...], spared: Collection[int] = ()
) -> Iterator[None]:
    for floor in floors:
        if state.tokens < over:
            return
        large = [n for n in state.view.nodes if n.results and n.tokens > floor // 4]
        entries = log.entries(state.session, [node for node in large if node.item not in spared])
        excess = _estimate(state, state.tokens - to)
        planned = windowing.clips(entries, excess=excess, least_chars=floor)
        if trims := drafts.trims(state, planned):
            details = {"source": Edit.Source.CLIP, "writer": Writer.EXTRACT}
            drafts.queue(state, trims, actor=state.settings.autopilot, **details)
            yield
