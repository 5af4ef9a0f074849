"""What a harness's own server needs to offer the Context button."""

from typing import Annotated

from django.http import HttpRequest
from ninja import Router, Schema
from pydantic import AfterValidator

from sessions_app.access import credentials, framing
from sessions_app.services import origins

from .common import Body, owner

router = Router(tags=["context button"])


class Framer(Body):
    origin: Annotated[str, AfterValidator(origins.normalized)]


class Lease(Schema):
    origin: str
    seconds: int


class Ticket(Schema):
    ticket: str
    seconds: int


@router.post("/frame-leases", response=Lease)
def lease_frame(request: HttpRequest, body: Framer) -> object:
    """Let pages of this origin frame the dashboard for a while. Repeat it to renew."""
    framing.lease(owner(request), body.origin)
    return {"origin": body.origin, "seconds": framing.LEASE_SECONDS}


@router.post("/tickets", response=Ticket)
def create_ticket(request: HttpRequest) -> object:
    """`/sign-in/?ticket=TICKET&next=PATH` signs one browser in."""
    return {"ticket": credentials.ticket_for(request), "seconds": credentials.TICKET_SECONDS}
