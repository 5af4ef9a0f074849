"""The Costs page."""

from datetime import date, timedelta
from typing import NamedTuple, cast, get_args

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sessions_app.services import downloads
from sessions_app.services.errors import RefusedError
from sessions_app.services.replay import advice, reviews
from sessions_app.services.reports import costs
from sessions_app.services.reports.costs import By, CostLine, Spending

from .frame import render_page
from .http import changed, owner, view

PER_PAGE, FEWEST_DAYS, MOST_BARS = 50, 14, 400
PERIODS = {7: gettext_lazy("7 days"), 30: gettext_lazy("30 days")}
GROUPINGS = {
    "day": gettext_lazy("Day"),
    "project": gettext_lazy("Project"),
    "model": gettext_lazy("Model"),
    "session": gettext_lazy("Session"),
}


class Bar(NamedTuple):
    place: int
    line: CostLine


def _day(request: HttpRequest, name: str) -> date | None:
    try:
        return date.fromisoformat(text) if (text := request.GET.get(name)) else None
    except ValueError:
        raise RefusedError(_("“{name}” must be a date.").format(name=name)) from None


def _asked(request: HttpRequest) -> tuple[Spending, By]:
    by = request.GET.get("by", "")
    since, until = _day(request, "since"), _day(request, "until")
    if since and until and since > until:  # as it is while a person types the other
        since, until = until, since
    found = costs.spending(owner(request), since=since, until=until)
    return found, cast(By, by if by in get_args(By) else "day")


@view("GET")
def page(request: HttpRequest) -> HttpResponse:
    user, (found, by) = owner(request), _asked(request)
    days = found.by("day")
    lines = days[::-1] if by == "day" else found.by(by)
    reviews.start(user, saver=False)
    context = {
        "spending": found,
        "periods": {str(costs.today() - timedelta(n - 1)): name for n, name in PERIODS.items()},
        "chart": _chart(days),
        "advice": advice.of(user, found),
        "is_reviewing": reviews.is_running(user, saver=False),
        "is_replaying": reviews.is_running(user, saver=True),
        "unreplayed": len(reviews.due(user, saver=True)),
        "without_usage": costs.without_usage(user),
        "by": by,
        "groupings": GROUPINGS,
        "page": Paginator(lines, PER_PAGE).get_page(request.GET.get("page")),
        "dearest": max((line.usd or 0 for line in lines), default=0),
    }
    return render_page(request, "costs/page.html", context)


def _chart(days: list[CostLine]) -> dict[str, object]:
    """A place for every day up to the last with a charge, of `MOST_BARS` at most."""
    if not any(line.usd for line in days):
        return {}
    first, last = (date.fromisoformat(days[at].name).toordinal() for at in (0, -1))
    first = max(min(first, last - FEWEST_DAYS + 1), last - MOST_BARS + 1, 1)
    bars = [Bar(date.fromisoformat(line.name).toordinal() - first, line) for line in days]
    bars = [bar for bar in bars if bar.place >= 0]
    return {
        "bars": bars,
        "places": last - first + 1,
        "ends": [date.fromordinal(day).isoformat() for day in (first, last)],
        "top": max(bar.line.usd or 0 for bar in bars),
    }


@view("GET")
def export(request: HttpRequest) -> HttpResponse:
    found, by = _asked(request)
    return downloads.attachment(found.as_csv(by))


@view("POST")
def replay(request: HttpRequest) -> HttpResponse:
    reviews.start(owner(request), saver=True)
    return changed()
