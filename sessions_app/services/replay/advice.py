"""What to change, ranked by the dollars that it cost in a period."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from django.contrib.auth.models import User

from sessions_app.models import Review

from ..reports.costs import Spending
from . import reviews

MOST_OUTPUTS, MOST_NAMED, LEAST_USD = 4, 8, 0.005


@dataclass(frozen=True)
class Advice:
    kind: Literal["saver", "unused", "output", "breaks"]
    usd: float
    names: list[str]  # the tools, or the cause
    count: int  # of sessions replayed, of tools, or of breaks


def of(owner: User, spending: Spending) -> list[Advice]:
    breaks = spending.breaks
    found = [
        Advice("breaks", usd, [cause], breaks.counts[cause]) for cause, usd in breaks.usd.items()
    ]
    found += _reviewed(owner, spending)
    # The person asked for the saver's figure, so it is given even if it is nothing.
    worthy = (a for a in found if a.usd >= LEAST_USD or (a.kind == "saver" and a.count))
    return sorted(worthy, key=lambda each: -each.usd)


def _reviewed(owner: User, spending: Spending) -> list[Advice]:
    """A review is of a whole session, so it counts by the share of that which the period has."""
    usd, tokens = defaultdict[int, float](float), defaultdict[int, int](int)
    for tally in spending.tallies:
        usd[tally.session] += tally.tariff.of(tally.usage) if tally.tariff else 0
        tokens[tally.session] += tally.usage.prompt
    unused, outputs, saved = defaultdict[str, float](float), defaultdict[str, float](float), []
    present = reviews.basis(owner)
    for review in Review.objects.filter(session__owner=owner):
        share = min(tokens[review.session_id] / max(review.tokens, 1), 1)
        for sums, dollars in ((unused, review.unused), (outputs, review.outputs)):
            for tool, each in dollars.items() if share else ():
                sums[tool] += each * share
        if share and review.saver is not None and review.saver_basis.endswith(present):
            saved.append(review.saver * usd[review.session_id])
    never = sorted(unused.keys() - outputs.keys(), key=lambda tool: -unused[tool])
    heaviest = sorted(outputs, key=lambda tool: -outputs[tool])[:MOST_OUTPUTS]
    return [
        Advice("saver", sum(saved), [], len(saved)),
        Advice("unused", sum(unused[tool] for tool in never), never[:MOST_NAMED], len(never)),
        *(Advice("output", outputs[tool], [tool], 1) for tool in heaviest),
    ]
