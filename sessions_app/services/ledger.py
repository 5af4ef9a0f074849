"""Each past request, replayed from the stored splices: its size, and what the cache could cover."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache

from sessions_app.engine.nodes import Node, total_tokens, unfold, unpack
from sessions_app.engine.parts import Kind
from sessions_app.engine.prices import Prices
from sessions_app.models import Session

from . import state as states

STEPS_PER_RECOUNT = 500


@dataclass(frozen=True)
class Request:
    """In estimated tokens."""

    revision: int
    tokens: int
    cached: int  # those that the request before it began with too
    unmanaged: int  # had we changed nothing
    unmanaged_cached: int
    by_kind: dict[Kind, int]


@dataclass(frozen=True)
class Savings:
    """Costs are in tokens at the model's input price, so cache rewrites are deducted."""

    requests: int
    tokens: int
    unmanaged_tokens: int
    cost: int
    unmanaged_cost: int
    prices: Prices

    @property
    def saved(self) -> int:
        return self.unmanaged_cost - self.cost


class Follower:
    """Follows one list through its splices."""

    def __init__(self, log: Mapping[int, Node]) -> None:
        self.log = log
        self.nodes: list[Node] = []
        self.by_kind: Counter[Kind] = Counter()

    def apply(self, splices: list[list[Any]]) -> None:
        for start, stop, runs in reversed(splices):
            new = [self.log[item] for item in unpack(runs)]
            for node in self.nodes[start:stop]:
                self.by_kind[node.kind] -= node.tokens
            for node in new:
                self.by_kind[node.kind] += node.tokens
            self.nodes[start:stop] = new


def requests(session: Session) -> Iterator[Request]:
    state = states.snapshot(session)
    log, view = state.log.nodes, Follower(state.log.nodes)
    steps = session.steps.filter(revision__lte=state.session.revision)
    columns = ("revision", "sent", "view", "tools_item", "system_item")
    length = intact = size = plain = plain_sent = 0
    was_apart: list[int] = []
    for revision, sent, splices, *apart in steps.values_list(*columns):
        for start, stop, runs in splices:
            intact = min(intact, start)
            gone, come = view.nodes[start:stop], [log[item] for item in unpack(runs)]
            plain += total_tokens(unfold(come, log)) - total_tokens(unfold(gone, log))
        view.apply(splices)
        if sent:
            preamble = [log[item] for item in apart if item]
            fixed, kinds = total_tokens(preamble), +view.by_kind
            kinds.update({node.kind: node.tokens for node in preamble})
            cached = size if intact == length else fixed + total_tokens(view.nodes[:intact])
            same, size = apart == was_apart, kinds.total()
            plain_cached = min(plain_sent, plain + fixed)
            yield Request(revision, size, cached * same, plain + fixed, plain_cached * same, kinds)
            length = intact = len(view.nodes)
            was_apart, plain_sent = apart, plain + fixed


def savings(session: Session) -> Savings:
    state, listed = states.snapshot(session), list(requests(session))
    prices = state.settings.prices(state.session.model)
    tokens, cached = sum(r.tokens for r in listed), sum(r.cached for r in listed)
    plain, plain_cached = sum(r.unmanaged for r in listed), sum(r.unmanaged_cached for r in listed)
    cost = prices.of(cached=cached, fresh=tokens - cached)
    plain_cost = prices.of(cached=plain_cached, fresh=plain - plain_cached)
    return Savings(len(listed), tokens, plain, round(cost), round(plain_cost), prices)


def recent_savings(session: Session) -> Savings:
    """For a page that asks at every step. Counting reads all of them, so a long session is
    counted less often: the figures miss at most one step in 500."""
    key, slack = f"savings:{session.pk}:{session.changes}", session.revision // STEPS_PER_RECOUNT
    revision, found = cache.get(key, (0, None))
    if found is None or session.revision - revision > slack:
        found = savings(session)
        cache.set(key, (session.revision, found))
    return found
