from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Router, Schema

from sessions_app.services.edits import triage
from sessions_app.services.replay import background
from sessions_app.services.reports import breaks

from .common import ACTOR, Body, session_of

router = Router(tags=["autopilot"])


class TriageRun(Body):
    dry_run: bool = True
    ids: Annotated[list[int], Field(fail_fast=True)] | None = Field(
        None, description="Only these findings of a dry run."
    )


class ReportOut(Schema):
    pressure: str
    items: list[triage.Proposal]
    by_reason: list[triage.Total]
    worthwhile: bool
    queued: int | None = Field(description="A fold id; undoing it undoes the whole run.")
    tokens_before: int
    tokens_after: int
    tokens_freed: int
    cache_cost: int
    cache_usd: float | None
    saved_usd: float | None
    pays_after: int | None
    text: str = Field(alias="as_text")


class SavingsOut(Schema):
    requests: int
    tokens: int
    unmanaged_tokens: int
    cost: int = Field(description="In tokens at the input price, with cache reads and rewrites.")
    unmanaged_cost: int
    saved: int
    usd: float | None
    unmanaged_usd: float | None
    saved_usd: float | None


@router.post("/sessions/{key}/triage", response=ReportOut)
def run_triage(request: HttpRequest, key: str, body: TriageRun) -> object:
    """The report. With `dry_run` false it is queued, and `ids` picks findings."""
    session = session_of(request, key)
    if body.dry_run:
        return triage.dry_run(session, only=body.ids)
    return triage.apply(session, only=body.ids, actor=ACTOR)


@router.get("/sessions/{key}/savings", response=SavingsOut)
def get_savings(request: HttpRequest, key: str) -> object:
    """The cost so far, and that without our edits."""
    return breaks.saved_by_us(session_of(request, key))


@router.post("/sessions/{key}/comparison", response=background.Run)
def start_comparison(request: HttpRequest, key: str) -> object:
    """Replay the session through each autopilot, in the background."""
    return background.start(session_of(request, key))


@router.get("/sessions/{key}/comparison", response=background.Run)
def get_comparison(request: HttpRequest, key: str) -> object:
    return background.latest(session_of(request, key))
