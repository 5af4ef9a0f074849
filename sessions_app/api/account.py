"""A team member's own account. A local server has none."""

from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.access import members
from sessions_app.services import access_tokens
from sessions_app.services.protocol import Text

from .common import Body, Listing, Paging, owner

router = Router(tags=["account"])


class TokenOut(Schema):
    id: int
    name: str
    created: datetime
    used: datetime | None = Field(description="To within five minutes.")


class NewTokenOut(TokenOut):
    token: str = Field(description="Shown only this once.")


class Named(Body):
    name: str


class Passwords(Body):
    current: Text
    password: Text


@router.get("/tokens", response=Listing[TokenOut])
def list_tokens(request: HttpRequest, paging: Query[Paging]) -> object:
    return paging.of(access_tokens.of_owner(members.token_of(request).owner))


@router.post("/tokens", response={201: NewTokenOut})
def create_token(request: HttpRequest, body: Named) -> object:
    """On a team's server. The token is shown only in this answer."""
    token, secret = access_tokens.create(members.token_of(request).owner, body.name)
    return vars(token) | {"token": secret}


@router.delete("/tokens/{int:token}", response={204: None})
def revoke_token(request: HttpRequest, token: int) -> None:
    """Browsers that were signed in by its tickets are signed out too."""
    access_tokens.revoke(access_tokens.get(owner(request), token))


@router.put("/password", response={204: None})
def change_password(request: HttpRequest, body: Passwords) -> None:
    members.change_password(request, current=body.current, password=body.password)
