"""What weighs most in the next request, and which old results could be trimmed."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass

from sessions_app.engine import tokens
from sessions_app.engine.parts import Part
from sessions_app.engine.planners import triage
from sessions_app.engine.weights import HEAVIEST, Placed
from sessions_app.models import Session

from .. import states
from ..edits import lifecycle, protection
from ..state import State
from . import conversation, totals
from .conversation import Row

# The model is probably still working with this many of the newest messages.
RECENT_MESSAGES = 10
MOST_SUGGESTIONS = 3
MOST_RESULTS = 20


@dataclass(frozen=True)
class HeavyTool:
    name: str
    calls: int
    tokens: int


@dataclass(frozen=True)
class Heaviest:
    messages: list[Row]
    tools: list[HeavyTool]


@dataclass(frozen=True)
class Suggestion:
    """The largest old results of one tool."""

    tool: str
    ids: list[int]
    tokens: int


def heaviest(session: Session) -> Heaviest:
    with states.opened(session) as state:
        weights = totals.weights(state)
        weights.examine()
        placed = sorted(weights.heaviest, reverse=True)
        tools = [HeavyTool(name, t.calls, t.tokens) for name, t in weights.tools.items()]
    rows = [conversation.message(session, entry.node.item) for entry in placed]
    for row, entry in zip(rows, placed, strict=True):
        row.tokens = entry.tokens  # The view may have dropped its reasoning.
    return Heaviest(rows, heapq.nlargest(HEAVIEST, tools, key=lambda tool: tool.tokens))


def suggestions(session: Session) -> list[Suggestion]:
    busy = protection.spared(session).union(lifecycle.queued_items(session))
    with states.opened(session) as state:
        by_tool = _old_results(state, busy)
        is_exempt = triage.exemption(tools=state.settings.triage_rules.exempt_tools, paths=())
    found = [
        _suggest(tool, heapq.nlargest(MOST_RESULTS, results))
        for tool, results in by_tool.items()
        if results and not is_exempt(Part("call", name=tool))
    ]
    return heapq.nlargest(MOST_SUGGESTIONS, found, key=lambda suggestion: suggestion.tokens)


def _old_results(state: State, busy: Collection[int]) -> dict[str, list[Placed]]:
    weights, rules = totals.weights(state), state.settings.triage_rules
    weights.examine()
    newest = len(state.view.nodes) - RECENT_MESSAGES
    # A trim keeps both ends, so it is worth the cache only on something twice their size.
    least = 2 * (rules.head_chars + rules.tail_chars) // tokens.BYTES_PER_TOKEN

    def is_worth_it(result: Placed) -> bool:
        return result.position <= newest and result.tokens >= least and result.node.id not in busy

    return {tool: list(filter(is_worth_it, found)) for tool, found in weights.large_results.items()}


def _suggest(tool: str, results: list[Placed]) -> Suggestion:
    ids = sorted(result.node.id for result in results)
    return Suggestion(tool, ids, sum(result.tokens for result in results))
