"""The figures of a replay. It writes sessions and settings, so it wants a database of its own."""

from dataclasses import dataclass, replace

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from sessions_app.engine import tokens
from sessions_app.engine.cost import Bill
from sessions_app.formats.transcripts import Transcript
from sessions_app.models import Session

from .. import price_list, sessions, settings
from ..edits import triage
from ..errors import RefusedError
from ..reports import exports
from ..setting_fields import Settings
from .playback import Playback, Recording

USUAL_WINDOWS = (200_000, 1_000_000)
# A step that has lost evidence pays for one more request, with these tokens in and out.
FETCHED_AGAIN, ASKED_AGAIN = 1500, 100


@dataclass(frozen=True)
class Outcome:
    """Shares run from 0 to 1. Costs are in tokens at the input price."""

    autopilot: str
    tokens: int
    cost: int
    usd: float | None
    cost_share: float  # of what was charged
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
    measured: bool  # or else nothing says what was charged, and sizes are estimates
    cache_read_price: float
    cache_write_price: float
    unmanaged_tokens: int  # these three are what was charged
    unmanaged_cost: int
    unmanaged_usd: float | None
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
    recording = Recording(transcript)
    comparison = compare(owner, recording, autopilot=autopilot)
    report, triaged = _triage(owner, recording, window=comparison.window)
    return Replay(comparison, report, sessions.get(owner, autopilot) if autopilot else triaged)


def compare(owner: User, recording: Recording, *, autopilot: str | None) -> Comparison:
    if not recording.replies:
        raise RefusedError(_("There is no reply from a model, so there is no step to replay."))
    for earlier in sessions.of_owner(owner):
        sessions.delete(earlier)
    chosen = settings.of_owner(owner)
    window, is_assumed = _window(recording, chosen)
    charged, outcomes = Bill(chosen.adjusted), []
    for place, (usage, _was_edited) in recording.receipts.items():
        charged.add(usage, recording.tariff(place, usage, chosen))
    for mode in [autopilot] if autopilot else settings.choices("autopilot"):
        playback = Playback(owner, recording, key=mode, autopilot=mode, window=window)
        outcomes.append(_outcome(playback, chosen, charged, window))
    prices = chosen.prices(sessions.get(owner, mode))
    return Comparison(
        messages=len(recording.items),
        requests=len(recording.receipts),
        window=window,
        window_assumed=is_assumed,
        measured=bool(recording.charged),
        cache_read_price=round(prices.read, 4),
        cache_write_price=round(prices.write, 4),
        unmanaged_tokens=charged.tokens,
        unmanaged_cost=round(charged.in_tokens),
        unmanaged_usd=charged.usd,
        outcomes=outcomes,
    )


def _window(recording: Recording, chosen: Settings) -> tuple[int, bool]:
    """And whether it is only assumed."""
    transcript = recording.transcript
    if known := chosen.context_window or transcript.window:
        return known, False
    largest = max((i.usage.prompt for i in recording.charged.values() if i.usage), default=0)
    if (listed := price_list.window(transcript.model)) and listed >= largest:
        return tokens.input_cap(listed, transcript.model) or listed, False
    return next((size for size in USUAL_WINDOWS if size >= largest), largest), True


def _outcome(playback: Playback, chosen: Settings, charged: Bill, window: int) -> Outcome:
    played, bill = list(playback.play()), Bill(chosen.adjusted)
    for place, usage, loss in played:
        tariff = playback.recording.tariff(place, usage, chosen)
        bill.add(usage, tariff)
        if any(loss):
            again = usage.resized(usage.prompt + FETCHED_AGAIN, usage.prompt)
            bill.add(replace(again, output=ASKED_AGAIN), tariff)
    sizes, losses = [each.usage.prompt for each in played], [each.loss for each in played]
    return Outcome(
        autopilot=playback.session.key,
        tokens=sum(sizes),
        cost=round(bill.in_tokens),
        usd=bill.usd,
        cost_share=bill.in_tokens / charged.in_tokens if charged.in_tokens else 1,
        lost=sum(map(any, losses)) / len(losses),
        names_lost=sum(loss.name for loss in losses) / len(losses),
        lines_lost=sum(loss.line for loss in losses) / len(losses),
        over_window=sum(size > window for size in sizes),
        request_tokens=sizes,
    )


def _triage(owner: User, recording: Recording, *, window: int) -> tuple[triage.Report, Session]:
    playback = Playback(owner, recording, key="triage", autopilot="manual", window=window)
    playback.catch_up()
    report = triage.dry_run(playback.session)
    triage.apply(playback.session, actor="replay")
    playback.step(playback.driver.given)
    return report, playback.session
