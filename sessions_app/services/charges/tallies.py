"""Adding charges up and pricing them. SQL sums those that must have one price and one cause."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.core.cache import caches
from django.db.models import Case, Count, Max, QuerySet, Sum, When
from django.db.models.functions import Least

from sessions_app.engine.cost import Tariff
from sessions_app.engine.tokens import Usage
from sessions_app.models import Charge, Session

from .. import price_list
from ..log import BATCH
from ..setting_fields import Settings

# Where the money goes.
PARTS = ("output", "prefix", "history", "input", "misses", "summaries", "side")
APART = {Charge.Purpose.SUMMARY.value: "summaries", Charge.Purpose.SIDE.value: "side"}
KEYS = ("session_id", "slot", "model", "purpose", "cause")
KEPT_SECONDS = 7 * 24 * 3600


class Tally(NamedTuple):
    session: int
    slot: int
    model: str
    purpose: str
    cause: str
    requests: int
    usage: Usage
    fixed: int
    fixed_cached: int
    missed: int
    tariff: Tariff | None

    def parts(self, tariff: Tariff) -> dict[str, float]:
        """In dollars, by `PARTS`. A break's part is all that its tokens cost."""
        usage, fresh = self.usage, tariff.fresh_token(self.usage)
        if self.purpose in APART:
            return {APART[self.purpose]: tariff.of(usage)}
        fixed_fresh, missed = self.fixed - self.fixed_cached, fresh * self.missed
        return {
            "output": tariff.output * usage.output,
            "prefix": tariff.read * self.fixed_cached + fresh * fixed_fresh,
            "history": tariff.read * (usage.cached - self.fixed_cached)
            + (0 if self.cause else missed),
            "input": fresh * (usage.prompt - usage.cached - fixed_fresh) - missed,
            "misses": missed if self.cause else 0,
        }


@dataclass
class CostTotal:
    requests: int = 0
    input: int = 0  # neither read from the cache nor written to it
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0  # among those
    output: int = 0
    usd: float | None = 0  # None if no request has a price
    unpriced: int = 0  # requests that `usd` leaves out

    def add(self, tally: Tally) -> None:
        usage = tally.usage
        self.requests += tally.requests
        self.input += usage.prompt - usage.cached - usage.written
        self.cache_read += usage.cached
        self.cache_write += usage.written
        self.cache_write_hour += usage.for_an_hour
        self.output += usage.output
        if tally.tariff:
            self.usd = (self.usd or 0) + tally.tariff.of(usage)
        else:
            self.unpriced += tally.requests
            self.usd = None if self.unpriced == self.requests else self.usd


@dataclass
class Breaks:
    """By cause. The dollars are what was paid beyond the price of reading the cache."""

    counts: Counter[str] = field(default_factory=Counter)
    usd: dict[str, float] = field(default_factory=dict)

    def add(self, tally: Tally) -> None:
        if tally.cause:
            self.counts[tally.cause] += tally.requests
            extra = break_price(tally.tariff, tally.usage, tally.missed)
            self.usd[tally.cause] = self.usd.get(tally.cause, 0) + (extra or 0)


def break_price(tariff: Tariff | None, usage: Usage, missed: int) -> float | None:
    return (tariff.fresh_token(usage) - tariff.read) * missed if tariff else None


def total_of(tallies: Iterable[Tally]) -> CostTotal:
    total = CostTotal()
    for tally in tallies:
        total.add(tally)
    return total


def of(charges: QuerySet[Charge], settings: Settings) -> Iterator[Tally]:
    return (_priced(row, settings) for row in _sums(charges))


def counted(sessions: QuerySet[Session], settings: Settings) -> Iterator[Tally]:
    """A session's sums are kept until its charges change."""
    charges, cache = Charge.objects.filter(counted=True), caches["own"]
    groups = charges.filter(session__in=sessions).values_list("session")
    stamps = {pk: stamp for pk, *stamp in groups.annotate(Count("pk"), Sum("pk")).order_by()}
    kept = {pk: cache.get(f"tallies:{pk}", (None, [])) for pk in stamps}
    stale = [pk for pk, stamp in stamps.items() if kept[pk][0] != stamp]
    kept |= {pk: (stamps[pk], []) for pk in stale}
    for start in range(0, len(stale), BATCH):
        for row in _sums(charges.filter(session__in=stale[start : start + BATCH])):
            kept[row[0]][1].append(row)
    cache.set_many({f"tallies:{pk}": kept[pk] for pk in stale}, KEPT_SECONDS)
    return (_priced(row, settings) for _stamp, rows in kept.values() for row in rows)


def _sums(charges: QuerySet[Charge]) -> Iterable[tuple[Any, ...]]:
    starts = list(enumerate(price_list.tier_starts()))
    tier = Case(*(When(prompt__lte=start, then=at) for at, start in starts), default=len(starts))
    sums = [Sum(name) for name in (*Usage.__match_args__, "fixed")]
    figures: Any = (Count("pk"), Max("prompt"), *sums, Sum(Least("fixed", "cached")), Sum("missed"))
    named = {f"figure{at}": figure for at, figure in enumerate(figures)}
    groups = charges.annotate(tier=tier).values(*KEYS, "tier").annotate(**named).order_by()
    return groups.values_list(*KEYS, *named, "tier")


def _priced(row: tuple[Any, ...], settings: Settings) -> Tally:
    session, slot, model, purpose, cause, requests, largest, *summed = row
    *usage, fixed, fixed_cached, missed, _tier = summed
    tariff = settings.tariff(model, slot=slot, prompt=largest)
    figures = requests, Usage(*usage), fixed, fixed_cached, missed
    return Tally(session, slot, model, purpose, cause, *figures, tariff)
