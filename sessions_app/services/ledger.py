"""Each past request, replayed from the stored splices: its size, and what the cache could cover."""

import threading
from dataclasses import dataclass

from sessions_app.engine.prices import Prices
from sessions_app.engine.requests import Ledger, Request
from sessions_app.models import Edit, Session

from . import locks
from . import state as states

COLUMNS = ("revision", "sent", "view", "usage", "tools_item", "system_item")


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


class Kept:
    """A ledger between two readings, which replay only the steps that are new."""

    def __init__(self) -> None:
        # Not the session's lock: the agent must not wait for a first, long replay.
        self.lock = threading.Lock()
        self.ledger: Ledger | None = None


def requests(session: Session) -> list[Request]:
    with states.opened(session) as state:
        kept, revision = state.totals.setdefault(Kept, Kept()), state.session.revision
    with locks.holding(kept.lock):
        if kept.ledger is None or _amended(session, kept.ledger):
            kept.ledger = Ledger(state.log.nodes)
        if kept.ledger.revision < revision:
            _catch_up(session, kept.ledger, revision)
        return kept.ledger.requests.copy()


def _amended(session: Session, ledger: Ledger) -> bool:
    """A harness may take back its newest request."""
    newest = ledger.requests[-1].revision if ledger.requests else 0
    return session.steps.filter(revision=newest, sent=False).exists()


def _catch_up(session: Session, ledger: Ledger, revision: int) -> None:
    handoffs = session.edits.filter(source__in=(Edit.Source.HANDOFF, Edit.Source.SLIDING))
    ledger.handoffs = set(handoffs.values_list("node", flat=True))
    steps = session.steps.filter(revision__range=(ledger.revision + 1, revision))
    for number, sent, splices, usage, *apart in steps.values_list(*COLUMNS):
        ledger.step(number, splices, usage)
        if sent:
            ledger.send([item for item in apart if item])


def savings(session: Session) -> Savings:
    with states.opened(session) as state:
        prices = state.settings.prices(state.session.model)
    listed = requests(session)
    tokens, cached = sum(r.tokens for r in listed), sum(r.cached for r in listed)
    plain, plain_cached = sum(r.unmanaged for r in listed), sum(r.unmanaged_cached for r in listed)
    cost = prices.of(cached=cached, fresh=tokens - cached)
    plain_cost = prices.of(cached=plain_cached, fresh=plain - plain_cached)
    return Savings(len(listed), tokens, plain, round(cost), round(plain_cost), prices)
