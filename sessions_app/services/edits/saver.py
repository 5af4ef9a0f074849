"""Digesting old steps, for the saver and the guard. It looks only at those since the last batch."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile

from sessions_app.engine import calls, rounds
from sessions_app.engine.nodes import Node, unfold
from sessions_app.engine.parts import Kind
from sessions_app.engine.planners import saver, triage
from sessions_app.engine.planners.saver import Unit
from sessions_app.engine.rounds import Round
from sessions_app.engine.summaries import agenda, digest
from sessions_app.models import Edit

from .. import log
from ..state import State
from . import lifecycle, protection
from .drafts import Draft

# What stands further back than this is not checked for repeats.
LOOKBACK_TOKENS = 60_000
PASSED_AT_ONCE = 20


def queue_batch(
    state: State, pause: Callable[[Sequence[Node]], None], *, keep: int, pressed: bool = False
) -> bool:
    """Queue digests of all but the last `keep` steps, if that pays by now or the window is
    `pressed` for room. Returns whether it did."""
    view = state.view.nodes
    start = _frontier(view, state.session.digested)
    nodes = view[start:]
    pause(nodes)
    units = saver.units(nodes)
    if not _worth_it(state, units, keep, pressed=pressed):
        # Or a chat without tools would be scanned from its start at every step.
        passed = list(takewhile(lambda unit: not unit.foldable and unit.age >= keep, units))
        if len(passed) > PASSED_AT_ONCE:
            _move_on(state, nodes[: passed[-1].span.stop])
        return False
    spared = protection.spared(state.session)
    units = saver.units(nodes, spared=spared)
    young = max(keep, _in_play(state, nodes, units) + 1)
    if not _worth_it(state, units, young, pressed=pressed):
        return False
    steps, chosen = _choose(state, nodes, units, keep=keep, young=young, offset=start)
    briefs = _briefs(state, view[:start], spared=spared)
    if planned := briefs + _digests(state, steps, chosen, before=view[:start], briefs=briefs):
        source, actor = Edit.Source.SAVER, state.settings.autopilot
        lifecycle.submit(state.session, planned, source=source, actor=actor, in_step=True)
    return bool(planned)


def _choose(
    state: State,
    nodes: Sequence[Node],
    units: Sequence[Unit],
    *,
    keep: int,
    young: int,
    offset: int,
) -> tuple[list[Round], set[int]]:
    """The steps to look at, and the positions of those to digest. The cache is lost from the first
    on, so the steps among the reads that are still in play go too."""

    def goes(unit: Unit) -> bool:
        uses = filter(None, (state.saver.uses.get(nodes[at]) for at in unit.span))
        return unit.age >= young or (unit.age >= keep and not any(use.read for use in uses))

    going = [unit for unit in units if unit.foldable and goes(unit)]
    staying = (unit.span.start for unit in units if unit.foldable and not goes(unit))
    stop = going[-1].span.stop
    _move_on(state, nodes[: min(stop, next(staying, stop))])
    steps = rounds.of(log.entries(state.session, nodes[:stop]), offset=offset)
    return steps, {offset + unit.span.start for unit in going} - _exempt(state, steps)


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


def _worth_it(state: State, units: Sequence[Unit], young: int, *, pressed: bool = False) -> bool:
    settings = state.settings
    prices = None if pressed or state.is_cold else settings.prices(state.session)
    return saver.worth_it(units, young=young, prices=prices, least=settings.min_savings_tokens)


def _in_play(state: State, nodes: Sequence[Node], units: Sequence[Unit]) -> int:
    recent = (unit for unit in units if unit.age < saver.LONGEST_PLAY)
    aged = [(unit.age, nodes[at]) for unit in recent for at in unit.span]
    aged = [(age, node) for age, node in aged if node.calls or node.results]
    unread = [node for _, node in aged if node not in state.saver.uses]
    for entry in log.entries(state.session, unread):
        state.saver.uses[entry.node] = saver.use_of(entry.content)
    uses = [(age, state.saver.uses[node]) for age, node in aged]
    return saver.in_play(uses, fresh=state.settings.saver_keep_read_steps)


def _exempt(state: State, steps: Sequence[Round]) -> set[int]:
    """Exempt paths stay, and the newest todo list, which the model must send whole to change it.
    The guard leaves exempt tools too, except where a digest keeps what they wrote."""
    named = state.settings.exempt_tools if state.settings.autopilot == "guard" else ()
    tools = [tool for tool in named if not (calls.writes(tool) or _is_list(tool))]
    is_exempt = triage.exemption(tools=tools, paths=state.settings.exempt_file_patterns)
    made = [(step.span.start, e.call) for step in steps for e in step.exchanges]
    lists = [start for start, call in made if _is_list(call.name)]
    return {*lists[-1:], *(start for start, call in made if is_exempt(call))}


def _is_list(tool: str) -> bool:
    return calls.tool_key(tool) in agenda.LIST_TOOLS


def _digests(
    state: State,
    steps: Sequence[Round],
    chosen: set[int],
    *,
    before: list[Node],
    briefs: list[Draft],
) -> list[Draft]:
    staying = (
        e.content.text for step in steps if step.span.start not in chosen for e in step.entries
    )
    replaced = {node for draft in briefs for node in draft.nodes}
    shown = _shown(state, [node for node in before if node not in replaced])
    shown = shown.beside([*staying, *(draft.summary for draft in briefs)])
    runs, planned = list(saver.runs(steps, chosen)), []
    for run, text in zip(runs, digest.of_runs(runs, shown), strict=True):
        nodes = [entry.node for step in run for entry in step.entries]
        planned.append(Draft(range(run[0].span.start, run[-1].span.stop), nodes, summary=text))
        time.sleep(0.0001)  # Or masking thousands of outputs would starve the other threads.
    return [draft for draft in planned if draft.saves]


def _briefs(state: State, before: list[Node], *, spared: Collection[int]) -> list[Draft]:
    """Brief digests in place of those of long ago, if that pays by now too."""
    start = _frontier(before, state.autopilot.aged)
    units = _as_units(state, before, start=start, spared=set(spared))
    if not _worth_it(state, units, saver.LONG_AGO):
        return []
    old = [unit.span for unit in units if unit.foldable and unit.age >= saver.LONG_AGO]
    state.autopilot.aged = before[old[-1].start].last_item
    earlier = log.entries(state.session, _lookback(before[:start]))
    shown, planned = digest.Shown().beside(entry.content.text for entry in earlier), []
    for span in old:
        nodes = [before[span.start]]
        run = rounds.of(log.entries(state.session, unfold(nodes, state.log.nodes)))
        planned.append(Draft(span, nodes, summary=digest.brief(run, shown)))
    return [draft for draft in planned if draft.saves]


def _as_units(state: State, before: list[Node], *, start: int, spared: set[int]) -> list[Unit]:
    """These nodes from `start` on, where only a digest is foldable; then the batch that follows."""
    summaries = [node.id for node in before[start:] if node.kind is Kind.SUMMARY]
    made = state.session.edits.filter(source=Edit.Source.SAVER, node__gte=min(summaries, default=0))
    digests = set(made.values_list("node", flat=True)) - spared if summaries else set()
    units, age, place = (
        [Unit(range(len(before), len(before)), 0, 0, foldable=False)],
        0,
        len(state.branch),
    )
    for at in reversed(range(start, len(before))):
        if is_digest := (node := before[at]).id in digests and spared.isdisjoint(node.covers):
            since = state.layout.index[node.last_item]
            age, place = age + sum(bool(each.calls) for each in state.branch[since:place]), since
        units.append(Unit(range(at, at + 1), node.tokens, age, is_digest))
    return units[::-1]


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
