"""Running totals, so that a page costs what is new. The caller has the session open."""

from django.db.models import IntegerField, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from sessions_app.engine.weights import Weights, count

from ..state import State


def weights(state: State) -> Weights:
    """Where the view has its tokens. A view grows in place, or is replaced by a new list."""
    found = state.reports.weights
    if found is None or found.nodes is not state.view.nodes:
        found = state.reports.weights = Weights(state.view.nodes)
    found.count()
    return found


def by_kind(state: State) -> dict[str, int]:
    tokens = weights(state).by_kind.copy()
    count(tokens, state.preamble)
    return {kind: size for kind, size in tokens.items() if size}


def cache_hit_rate(state: State) -> float | None:
    """The share of all reported prompt tokens that the provider read from its cache."""
    reported, session = state.reports, state.session
    if reported.revision < session.revision:
        steps = session.steps.filter(revision__range=(reported.revision + 1, session.revision))
        new = steps.aggregate(prompt=_sum("prompt"), cached=_sum("cached"))
        reported.prompt_tokens += new["prompt"]
        reported.cached_tokens += new["cached"]
        reported.revision = session.revision
    return reported.cached_tokens / reported.prompt_tokens if reported.prompt_tokens else None


def _sum(figure: str) -> Sum:
    return Sum(Cast(KT(f"usage__{figure}"), IntegerField()), default=0)
