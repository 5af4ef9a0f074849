"""What sessions cost, where it went, and what to change."""

from datetime import date

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from sessions_app.services import downloads
from sessions_app.services.charges.tallies import CostTotal
from sessions_app.services.replay import advice, reviews
from sessions_app.services.reports import breaks, costs

from .common import Listing, Paging, owner, session_of

router = Router(tags=["costs"])


class Period(Schema):
    session: str = ""
    since: date | None = Field(None, description="In the server's time zone, as is `until`.")
    until: date | None = Field(None, description="Included.")

    def spending(self, request: HttpRequest) -> costs.Spending:
        session = session_of(request, self.session) if self.session else None
        return costs.spending(owner(request), session=session, since=self.since, until=self.until)


class CostsOut(Listing[costs.CostLine]):
    total: CostTotal
    parts: dict[str, float] = Field(description="Where it went, in dollars.")
    unpriced_models: list[str]


class AdviceOut(Listing[advice.Advice]):
    unreviewed: int = Field(description="Sessions whose tools are still being reviewed.")
    unreplayed: int = Field(description="Sessions that the saver's figure leaves out.")


@router.get("/costs", response=CostsOut)
def get_costs(
    request: HttpRequest, period: Query[Period], paging: Query[Paging], by: costs.By = "day"
) -> object:
    """At list prices. `usd` is null where no request has a price."""
    found = period.spending(request)
    more = {"total": found.total, "parts": found.parts, "unpriced_models": found.unpriced_models}
    return paging.of(found.by(by)) | more


@router.get("/costs/export")
def export_costs(request: HttpRequest, period: Query[Period], by: costs.By = "day") -> HttpResponse:
    """The same lines as CSV."""
    return downloads.attachment(period.spending(request).as_csv(by))


@router.get("/costs/advice", response=AdviceOut)
def get_advice(request: HttpRequest, period: Query[Period], paging: Query[Paging]) -> object:
    """What to change, the dearest first. Asking starts the review of sessions that are new."""
    user = owner(request)
    due = {
        "unreviewed": reviews.due(user, saver=False),
        "unreplayed": reviews.due(user, saver=True),
    }
    found = advice.of(user, period.spending(request))
    reviews.start(user, saver=False)
    return paging.of(found) | {name: len(pks) for name, pks in due.items()}


@router.post("/costs/replays", response={202: None})
def replay_all(request: HttpRequest) -> None:
    """Replay every session through the saver, in the background, for `advice`."""
    reviews.start(owner(request), saver=True)


@router.get("/sessions/{key}/cache-breaks", response=Listing[breaks.CacheBreak])
def list_cache_breaks(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """Each with its request, cause, tokens, price and idle seconds."""
    return paging.of(breaks.of_session(session_of(request, key)))
