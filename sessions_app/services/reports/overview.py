"""What weighs most in the next request, and which old results could be trimmed."""

import heapq
from dataclasses import dataclass, replace
from operator import attrgetter

from sessions_app.engine import tokens
from sessions_app.engine.nodes import ids, total_tokens
from sessions_app.engine.parts import Part
from sessions_app.engine.planners import triage
from sessions_app.models import Session

from .. import states
from ..edits import lifecycle, protection
from . import conversation
from .conversation import Row

# The model is probably still working with this many of the newest messages.
RECENT_MESSAGES = 10
MOST_SUGGESTIONS = 3
MOST_RESULTS = 20
HEAVIEST = 8
LARGE_RESULT = 1000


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
        outline = state.outline
        nodes = heapq.nlargest(HEAVIEST, outline.nodes, key=attrgetter("tokens"))
        weighed, scale = outline.tool_tokens.most_common(HEAVIEST), state.meter.scale
    # The view may have dropped a reply's reasoning, so its size is the node's.
    rows = [replace(conversation.message(session, n.item), tokens=n.tokens) for n in nodes]
    tools = [HeavyTool(t, outline.tool_calls[t], round(size * scale)) for t, size in weighed]
    return Heaviest(rows, tools)


def suggestions(session: Session) -> list[Suggestion]:
    busy = protection.spared(session).union(lifecycle.queued_items(session))
    with states.opened(session) as state:
        outline, rules, scale = state.outline, state.settings.triage_rules, state.meter.scale
        by_tool = {tool: indexes.copy() for tool, indexes in outline.tools.items()}
    is_exempt = triage.exemption(tools=rules.exempt_tools, paths=())
    # A trim keeps both ends, so it is worth the cache only on something twice their size.
    least = max(2 * (rules.head_chars + rules.tail_chars) // tokens.BYTES_PER_TOKEN, LARGE_RESULT)
    found = []
    for tool, indexes in by_tool.items():
        old = (outline.nodes[i] for i in indexes if i < len(outline.nodes) - RECENT_MESSAGES)
        large = [n for n in old if n.tokens >= least and n.results and not n.covers]
        free = [node for node in large if node.id not in busy]
        chosen = heapq.nlargest(MOST_RESULTS, free, key=attrgetter("tokens"))
        if chosen and not is_exempt(Part("call", name=tool)):
            found.append(Suggestion(tool, sorted(ids(chosen)), round(total_tokens(chosen) * scale)))
    return heapq.nlargest(MOST_SUGGESTIONS, found, key=attrgetter("tokens"))
