"""The figures of a replay. It writes sessions and settings, so it wants a database of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from sessions_app.engine import evidence
from sessions_app.engine.evidence import Loss
from sessions_app.formats.transcripts import Transcript
from sessions_app.models import Session

from .. import settings
from ..edits import triage
from ..errors import RefusedError
from ..reports import exports, requests
from .playback import Playback, replies

USUAL_WINDOW = 200_000


@dataclass(frozen=True)
class Outcome:
    """Shares run from 0 to 1. Costs are in tokens at the input price."""

    autopilot: str
    tokens: int
    cost: int
    cost_share: float  # of sending everything
    lost: float  # the share of steps that lost a name or a line
    names_lost: float
    lines_lost: float
    over_window: int
    request_tokens: list[int]


@dataclass(frozen=True)
class Comparison:
    messages: int
    requests: int
    window: int
    window_assumed: bool
    cache_read_price: float
    cache_write_price: float
    unmanaged_tokens: int
    unmanaged_cost: int
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Replay:
    comparison: Comparison
    triage: triage.Report  # on the whole history, as if nothing had been edited
    session: Session  # that of the one autopilot asked for, or else the one after that triage

    def final_view(self) -> str:
        return exports.export(self.session, "md").content


def run(owner: User, transcript: Transcript, *, autopilot: str | None = None) -> Replay:
    """Play it under the owner's settings, through one autopilot or through all."""
    if not replies(transcript.history):
        raise RefusedError(_("There is no reply from a model, so there is no step to replay."))
    known = settings.of_owner(owner).context_window or transcript.window
    window = known or USUAL_WINDOW
    settings.update_global(owner, {"context_window": window})
    shown = [evidence.shown_by(item.content) for item in transcript.history]
    outcomes = []
    for mode in [autopilot] if autopilot else settings.choices("autopilot"):
        playback = Playback(owner, transcript, key=mode, autopilot=mode)
        losses = list(playback.play(shown))
        outcomes.append(_outcome(playback.session, losses, window))
    bill = requests.savings(playback.session)
    comparison = Comparison(
        messages=len(shown),
        requests=bill.requests,
        window=window,
        window_assumed=not known,
        cache_read_price=bill.prices.read,
        cache_write_price=bill.prices.write,
        unmanaged_tokens=bill.unmanaged_tokens,
        unmanaged_cost=bill.unmanaged_cost,
        outcomes=outcomes,
    )
    report, triaged = _triage(owner, transcript)
    return Replay(comparison, report, playback.session if autopilot else triaged)


def _outcome(session: Session, losses: Sequence[Loss], window: int) -> Outcome:
    bill, sizes = (
        requests.savings(session),
        [request.tokens for request in requests.of_session(session)],
    )
    return Outcome(
        autopilot=session.key,
        tokens=bill.tokens,
        cost=bill.cost,
        cost_share=bill.cost / bill.unmanaged_cost if bill.unmanaged_cost else 1,
        lost=sum(map(any, losses)) / len(losses),
        names_lost=sum(loss.name for loss in losses) / len(losses),
        lines_lost=sum(loss.line for loss in losses) / len(losses),
        over_window=sum(size > window for size in sizes),
        request_tokens=sizes,
    )


def _triage(owner: User, transcript: Transcript) -> tuple[triage.Report, Session]:
    playback = Playback(owner, transcript, key="triage", autopilot="manual")
    playback.catch_up()
    report = triage.dry_run(playback.session)
    triage.apply(playback.session, actor="replay")
    playback.step(playback.driver.given)
    return report, playback.session
