"""The figures above a session's tabs."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import IntegerField, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import timezone

from sessions_app.engine.planners.autopilot import Due
from sessions_app.engine.weights import count, in_real_tokens
from sessions_app.models import Session

from .. import states
from ..charges.tallies import CostTotal
from ..edits import autopilot
from ..state import State
from . import costs

# A hook holds no connection open, so its harness counts as connected this long after a step.
CONNECTED_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Header:
    tokens: int
    window: int | None
    limit: int | None
    measured: bool  # corrected by the provider's usage, and not only estimated
    by_kind: dict[str, int]  # estimates
    real_by_kind: dict[str, int]  # they add up to `tokens`
    cost: CostTotal
    messages: int
    queued: int  # edits that wait for the next step
    window_number: int
    summary_tokens: int  # what summaries have cost
    cache_hit_rate: float | None
    autopilot: str
    due: Due | None
    connected_until: datetime | None

    @property
    def excess(self) -> int:
        """Tokens past the limit."""
        return max(self.tokens - self.limit, 0) if self.limit else 0

    @property
    def connected(self) -> bool:
        return self.connected_until is not None and self.connected_until > timezone.now()


def of(session: Session) -> Header:
    with states.opened(session) as state:
        session = state.session
        return Header(
            tokens=state.tokens,
            window=state.settings.window_size(session),
            limit=state.settings.limit(session),
            measured=bool(state.meter.reported),
            by_kind=(by_kind := _by_kind(state)),
            real_by_kind=in_real_tokens(by_kind, state.tokens, state.meter.scale),
            cost=_cost(state),
            messages=len(state.view.nodes),
            queued=session.edits.pending().count(),
            window_number=session.window_number,
            summary_tokens=session.summary_input_tokens + session.summary_output_tokens,
            cache_hit_rate=_cache_hit_rate(state),
            autopilot=state.settings.autopilot,
            due=autopilot.situation(state).due if state.settings.enabled else None,
            connected_until=None if session.imported else session.last_seen + CONNECTED_FOR,
        )


def _by_kind(state: State) -> dict[str, int]:
    tokens = state.outline.by_kind.copy()
    count(tokens, state.preamble)
    return {kind: size for kind, size in tokens.items() if size}


def _cost(state: State) -> CostTotal:
    session = state.session
    return costs.of_sessions(session.owner, [session]).get(session.key, CostTotal())


def _cache_hit_rate(state: State) -> float | None:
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
