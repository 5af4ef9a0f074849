"""Edits before they are queued, and what they would do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sessions_app.engine import marks, tokens
from sessions_app.engine.billing import Billing
from sessions_app.engine.cost import Prices
from sessions_app.engine.nodes import Node, items_of, total_tokens
from sessions_app.engine.parts import Content, Kind
from sessions_app.formats import Json, voices
from sessions_app.models import Job, Writer

from .. import log
from ..state import State


@dataclass(frozen=True)
class Effect:
    tokens_before: int
    tokens_after: int
    tokens_freed: int
    cache_cost: int  # cached tokens that will be billed once more
    cache_usd: float | None  # what that costs; these two are None for a model without a price
    saved_usd: float | None  # at each step
    pays_after: int | None  # steps; None if it never does
    reasoning_freed: int  # of the tokens freed: later replies' reasoning, which is bound to them


@dataclass
class Draft:
    """One edit of a group: a fold, or with a `message`, a trim."""

    span: range
    nodes: list[Node]
    summary: str = ""
    message: Json | None = None
    message_tokens: int = 0
    source: str = ""  # where the edits of one group differ in it
    writer: str = Writer.EXTRACT
    jobs: Sequence[Job] = ()  # the model calls that may improve its summary
    quoted: str = ""  # what stays of the summary if one of them does
    remarks: Sequence[str] = ()  # for the audit

    @cached_property
    def items(self) -> Sequence[int]:
        return items_of(self.nodes)

    @cached_property
    def weight(self) -> int:
        return total_tokens(self.nodes)

    @property
    def size(self) -> int:
        return self.message_tokens or tokens.of_summary(marks.heading(self.items) + self.summary)

    @property
    def saves(self) -> bool:
        return self.size < self.weight


def fold(state: State, span: range) -> Draft:
    # The injection is not folded away: it stays, behind the summary.
    nodes = [n for n in state.view.nodes[span.start : span.stop] if n.kind is not Kind.INJECTION]
    return Draft(span, nodes)


def trims(state: State, planned: Mapping[Node, Mapping[str, str]]) -> list[Draft]:
    """Draft trims. For each node, `planned` has its results' new texts. With none, a reply loses
    its reasoning, and any other message its attachments."""
    form = state.format
    positions = {node: at for at, node in enumerate(state.view.nodes) if node in planned}
    drafts = []
    for node, body in zip(planned, log.bodies(state.session, list(planned)), strict=True):
        if planned[node]:
            message = form.shorten(body, _with_riders(planned[node], form.read(body), node))
        elif node.kind is Kind.ASSISTANT:
            message = form.without_reasoning(body) or body
        else:
            message = form.without_media(body, _left_out(node))
        span, shorter = range(positions[node], positions[node] + 1), form.read(message)
        draft = Draft(span, [node])
        draft.summary, draft.message = shorter.text, message
        draft.message_tokens = tokens.of_message(shorter.parts)
        drafts.append(draft)
    return [draft for draft in drafts if draft.saves]


def _left_out(node: Node) -> str:
    return f"[Left out: an image or file, which message #{node.first_item} holds.]"


def _with_riders(texts: Mapping[str, str], content: Content, node: Node) -> dict[str, str]:
    """The person's words and instructions that rode inside a result stay in its shorter form."""
    kept = dict(texts)
    for call_id in kept.keys() & {part.call_id for part in content.of("image")}:
        kept[call_id] += f"\n{_left_out(node)}"
    for part in content.of("text", "context"):
        if part.call_id in kept and (part.type == "text" or part.topic):
            kept[part.call_id] += f"\n\n{part.text if part.topic else voices.mid_turn(part.text)}"
    return kept


def effect(state: State, drafts: Sequence[Draft]) -> Effect:
    """What these would do to the next request."""
    nodes = [
        Node(item, Kind.RESULT if d.message else Kind.SUMMARY, d.size, item, covers=d.items)
        for item, d in enumerate(drafts, state.log.last_id + 1)
    ]
    view = state.render(state.edits + nodes)
    after = state.meter.correct(view.tokens)
    freed, rebilled = state.tokens - after, state.cache_cost(view.nodes)
    prices, tariff = (
        state.settings.prices(state.session),
        state.settings.present_tariff(state.session),
    )
    if Billing(**state.session.billing).has_no_cache:
        prices, rebilled = Prices(read=1, write=1), 0
    once, each = prices.of_break(rebilled), prices.read * freed
    cache_usd, saved_usd = (size * tariff.input if tariff else None for size in (once, each))
    steps = math.ceil(once / each) if each > 0 else None
    reasoning = reasoning_lost(state, state.view.nodes, view.nodes)
    return Effect(state.tokens, after, freed, rebilled, cache_usd, saved_usd, steps, reasoning)


def reasoning_lost(state: State, before: Sequence[Node], after: Sequence[Node]) -> int:
    """The tokens of the reasoning that replies have in one view, and lack in the other."""
    bare = {node.item: node.tokens for node in after if node.id < 0}
    lost = sum(node.tokens - bare[node.id] for node in before if node.id in bare) if bare else 0
    return round(lost * state.meter.scale)
