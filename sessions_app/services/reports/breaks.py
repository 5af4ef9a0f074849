"""A session's cache breaks, and what our edits have saved it."""

from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import datetime

from sessions_app.engine import cost, savings
from sessions_app.engine.cost import Tariff
from sessions_app.engine.requests import Request
from sessions_app.models import Charge, Session

from .. import price_list, settings, states
from ..charges import tallies
from . import requests


@dataclass(frozen=True)
class CacheBreak:
    request: int | None  # None if it was rewound before an import
    at: datetime
    cause: str
    tokens: int
    usd: float | None  # beyond the price of reading them from the cache
    idle: int  # seconds since the request before


@dataclass(frozen=True)
class Savings:
    """Of our edits and injection alone. Costs are in tokens at the model's input price."""

    requests: int
    tokens: int
    unmanaged_tokens: int
    cost: int
    unmanaged_cost: int
    usd: float | None
    unmanaged_usd: float | None

    @property
    def saved(self) -> int:
        return self.unmanaged_cost - self.cost

    @property
    def saved_usd(self) -> float | None:
        return None if self.usd is None else (self.unmanaged_usd or 0) - self.usd


def _numbered(listed: list[Request], charges: list[Charge]) -> list[tuple[int | None, Charge]]:
    """Each with the number of the request that was reported at its size."""
    numbers = defaultdict[tuple[int, int], deque[int]](deque)
    for request in listed:
        if request.usage:
            numbers[request.usage["prompt"], request.usage["cached"]].append(request.number)
    waiting = ((numbers[charge.prompt, charge.cached], charge) for charge in charges)
    return [(found.popleft() if found else None, charge) for found, charge in waiting]


def _steps(session: Session) -> list[Charge]:
    return list(session.charges.filter(purpose=Charge.Purpose.STEP).order_by("pk"))


def of_session(session: Session) -> list[CacheBreak]:
    broken = session.charges.exclude(cause="")
    # Requests of equal size are told apart by their order.
    charges = list(session.charges.filter(prompt__in=broken.values("prompt")).order_by("pk"))
    prices, found = settings.of_session(session), []
    for number, charge in _numbered(requests.of_session(session), charges) if charges else ():
        if charge.cause:
            tariff = prices.tariff(charge.model, slot=charge.slot, prompt=charge.prompt)
            usd = tallies.break_price(tariff, charge.usage, charge.missed)
            found.append(
                CacheBreak(number, charge.at, charge.cause, charge.missed, usd, charge.idle)
            )
    return found


def saved_by_us(session: Session) -> Savings:
    with states.opened(session) as state:
        session, chosen, scale = state.session, state.settings, state.meter.scale
    listed = requests.of_session(session)
    charges = dict(_numbered(listed, _steps(session)))
    present = price_list.slot_of(session.last_seen)

    def tariff(charge: Charge | None, prompt: int) -> Tariff | None:
        model, slot = (charge.model, charge.slot) if charge else (session.model, present)
        return chosen.tariff(model, slot=slot, prompt=prompt)

    ceiling = session.compacts_at or chosen.window_size(session)
    without = savings.Without(scale=scale, ceiling=ceiling)
    sent, plain = cost.Bill(chosen.adjusted), cost.Bill(chosen.adjusted)
    for request in listed:
        charge = charges.get(request.number)
        usage = charge.usage if charge else savings.estimate(request, scale)
        other = without.usage(request, usage, cause=charge.cause if charge else "")
        sent.add(usage, tariff(charge, usage.prompt))
        plain.add(other, tariff(charge, other.prompt))
    for charge in session.charges.filter(purpose=Charge.Purpose.SUMMARY):
        sent.add(charge.usage, tariff(charge, charge.prompt) or tariff(None, charge.prompt))
    costs = round(sent.in_tokens), round(plain.in_tokens)
    return Savings(len(listed), sent.tokens, plain.tokens, *costs, sent.usd, plain.usd)
