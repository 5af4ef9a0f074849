"""Running totals, so that a page costs what is new. The caller has the session open."""

from dataclasses import dataclass

from django.db.models import IntegerField, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from sessions_app.engine.weights import Weights, count

from ..state import State


@dataclass
class Reported:
    """The provider's figures, over all requests."""

    revision: int = 0
    prompt: int = 0
    cached: int = 0


def weights(state: State) -> Weights:
    """A view grows in place, or is replaced by a new list."""
    found = state.totals.get(Weights)
    if found is None or found.nodes is not state.view.nodes:
        found = state.totals[Weights] = Weights(state.view.nodes)
    found.count()
    return found


def by_kind(state: State) -> dict[str, int]:
    tokens = weights(state).by_kind.copy()
    count(tokens, state.preamble)
    return {kind: size for kind, size in tokens.items() if size}


def cache_hit_rate(state: State) -> float | None:
    """The share of all reported prompt tokens that the provider read from its cache."""
    reported, session = state.totals.setdefault(Reported, Reported()), state.session
    if reported.revision < session.revision:
        steps = session.steps.filter(revision__range=(reported.revision + 1, session.revision))
        new = steps.aggregate(prompt=_sum("prompt"), cached=_sum("cached"))
        reported.prompt += new["prompt"]
        reported.cached += new["cached"]
        reported.revision = session.revision
    return reported.cached / reported.prompt if reported.prompt else None


def _sum(figure: str) -> Sum:
    return Sum(Cast(KT(f"usage__{figure}"), IntegerField()), default=0)
