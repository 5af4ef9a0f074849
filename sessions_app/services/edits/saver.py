"""The saver autopilot. It looks only at the steps since its last batch."""

import time
from collections.abc import Callable, Sequence
from itertools import takewhile

from sessions_app.engine import rounds
from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.planners import saver, triage
from sessions_app.engine.planners.saver import Unit
from sessions_app.engine.rounds import Round
from sessions_app.engine.summaries import digest
from sessions_app.models import Edit

from .. import log
from ..state import State
from . import drafts, lifecycle, protection

# What stands further back than this is not checked for repeats.
LOOKBACK_TOKENS = 60_000
PASSED_AT_ONCE = 20


def queue_batch(state: State, pause: Callable[[Sequence[Node]], None]) -> bool:
    """Queue digests of the old steps, if that pays by now. Returns whether it did."""
    view, settings = state.view.nodes, state.settings
    start = _frontier(view, state.session.digested)
    nodes, young = view[start:], settings.saver_keep_steps
    pause(nodes)
    units = saver.units(nodes)
    if not _worth_it(state, units, young):
        # Or a chat without tools would be scanned from its start at every step.
        passed = list(takewhile(lambda unit: not unit.foldable and unit.age >= young, units))
        if len(passed) > PASSED_AT_ONCE:
            _move_on(state, nodes[: passed[-1].span.stop])
        return False
    units = saver.units(nodes, spared=protection.spared(state.session))
    young = max(young, _in_play(state, nodes, units) + 1)
    if not _worth_it(state, units, young):
        return False
    old = [unit for unit in units if unit.age >= young]
    chosen = {start + unit.span.start for unit in old if unit.foldable}
    steps = rounds.of(log.entries(state.session, nodes[: old[-1].span.stop]), offset=start)
    _move_on(state, nodes[: old[-1].span.stop])
    return _queue(state, steps, chosen - _exempt(state, steps), before=view[:start])


def _move_on(state: State, seen: Sequence[Node]) -> None:
    items = (node.last_item for node in seen if node.kind is not Kind.INJECTION)
    state.session.digested = max(items, default=state.session.digested)
    state.saver.uses.clear()


def _frontier(view: Sequence[Node], digested: int) -> int:
    position = len(view)
    while position and (
        view[position - 1].kind is Kind.INJECTION or view[position - 1].last_item > digested
    ):
        position -= 1
    return position


def _worth_it(state: State, units: Sequence[Unit], young: int) -> bool:
    settings = state.settings
    prices = settings.prices(state.session)
    return saver.worth_it(units, young=young, prices=prices, least=settings.min_savings_tokens)


def _in_play(state: State, nodes: Sequence[Node], units: Sequence[Unit]) -> int:
    recent = [unit for unit in units if unit.age < saver.LONGEST_PLAY]
    calling = [(unit.age, nodes[at]) for unit in recent for at in unit.span if nodes[at].calls]
    unread = [node for _, node in calling if node not in state.saver.uses]
    for entry in log.entries(state.session, unread):
        state.saver.uses[entry.node] = saver.use_of(entry.content.of("call"))
    uses = [(age, state.saver.uses[node]) for age, node in calling]
    return saver.in_play(uses, fresh=state.settings.saver_keep_read_steps)


def _exempt(state: State, steps: Sequence[Round]) -> set[int]:
    """Exempt paths bind the saver too. Exempt tools do not: their digests keep what they wrote."""
    is_exempt = triage.exemption(tools=(), paths=state.settings.exempt_file_patterns)
    return {step.span.start for step in steps if any(is_exempt(e.call) for e in step.exchanges)}


def _queue(state: State, steps: Sequence[Round], chosen: set[int], *, before: list[Node]) -> bool:
    staying = [entry for step in steps if step.span.start not in chosen for entry in step.entries]
    shown = _shown(state, before).beside(entry.content.text for entry in staying)
    runs, planned = list(saver.runs(steps, chosen)), []
    for run, text in zip(runs, digest.of_runs(runs, shown), strict=True):
        nodes = [entry.node for step in run for entry in step.entries]
        draft = drafts.Draft(range(run[0].span.start, run[-1].span.stop), nodes, summary=text)
        if draft.saves:
            planned.append(draft)
        time.sleep(0.0001)  # Or masking thousands of outputs would starve the other threads.
    if planned:
        lifecycle.submit(
            state.session, planned, source=Edit.Source.SAVER, actor="saver", in_step=True
        )
    return bool(planned)


def _shown(state: State, before: list[Node]) -> digest.Shown:
    """From batch to batch the view's start only grows, so only its new part is read."""
    kept = state.saver
    if before[: len(kept.start)] != kept.start:
        kept.start, kept.shown = [], digest.Shown()
    entries = log.entries(state.session, _lookback(before[len(kept.start) :]))
    kept.start, kept.shown = before, kept.shown.beside(entry.content.text for entry in entries)
    return kept.shown


def _lookback(nodes: Sequence[Node]) -> list[Node]:
    found, room = [], LOOKBACK_TOKENS
    for node in reversed(nodes):
        if (room := room - node.tokens) < 0:
            break
        if node.kind is not Kind.INJECTION:
            found.append(node)
    return found
