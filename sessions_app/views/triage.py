"""A dry run of the screeners, with a tick box for each finding."""

from collections.abc import Collection
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Edit, Session
from sessions_app.services.edits import triage
from sessions_app.services.errors import RefusedError

from .http import ACTOR, number, numbers, queued, view

FIRST_SHOWN, GROWTH = 20, 4


@dataclass(frozen=True)
class FindingGroup:
    """Its largest findings are listed, and the rest share one tick box."""

    total: triage.Total
    listed: list[triage.Proposal]
    rest: list[triage.Proposal]
    rest_ticked: bool

    @property
    def title(self) -> str:
        return str(Edit.Source(self.total.reason).label)

    @property
    def rest_saves(self) -> int:
        return sum(item.saves for item in self.rest)


def _reason(
    report: triage.Report, total: triage.Total, shown: int, ticked: Collection[int]
) -> FindingGroup:
    items = sorted((i for i in report.items if i.reason == total.reason), key=lambda i: -i.saves)
    return FindingGroup(
        total, items[:shown], items[shown:], all(i.id in ticked for i in items[shown:])
    )


def _ticked(request: HttpRequest) -> set[int]:
    given = QueryDict(mutable=True)
    given.setlist("ids", " ".join(request.POST.getlist("ids")).split())
    return set(numbers(given, "ids"))


@view("GET", "POST")
def dry_run(request: HttpRequest, session: Session) -> HttpResponse:
    """A POST lists more of the findings, and keeps the ticks."""
    report, shown = triage.dry_run(session), number(request.POST, "shown", FIRST_SHOWN)
    ticked = _ticked(request) if request.POST else {item.id for item in report.items}
    context = {
        "session": session,
        "report": report,
        "preview": triage.dry_run(session, only=ticked) if request.POST else report,
        "reasons": [_reason(report, total, shown, ticked) for total in report.by_reason],
        "ticked": ticked,
        "opened": request.POST.get("opened"),
        "next_shown": shown * GROWTH,
    }
    return render(request, "autopilot/_findings.html", context)


@view("POST")
def figures(request: HttpRequest, session: Session) -> HttpResponse:
    preview = triage.dry_run(session, only=_ticked(request))
    return render(request, "autopilot/_outcome.html", {"preview": preview})


@view("POST")
def apply(request: HttpRequest, session: Session) -> HttpResponse:
    if not (ticked := _ticked(request)):
        raise RefusedError(_("Tick at least one finding."))
    report = triage.apply(session, only=ticked, actor=ACTOR)
    later = _("Triage queued. It applies at the next step.")
    return queued(session, at_once=_("Triage applied."), later=later, effect=report)
