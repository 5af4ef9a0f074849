"""Past requests, what weighs most, and what could be trimmed."""

from collections.abc import Mapping
from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.services.reports import breaks, overview, requests, schemas

from .common import Listing, Paging, session_of
from .sessions import MessageOut, Messages

router = Router(tags=["overview"])


class RequestOut(Schema):
    number: int
    revision: int
    tokens: int = Field(description="Estimated, as are `cached` and `by_kind`.")
    cached: int = Field(description="What the request before it began with too.")
    by_kind: dict[str, int]
    usage: Mapping[str, int] | None = Field(description="What the provider reported for it.")
    changes: list[str] = Field(description="How earlier messages were rewritten.")
    broken_by: str | None = Field(description="The change that broke the cache.")
    intact: int = Field(description="The messages before that change.")


class Weighed(Messages):
    tokens: int


class DetailOut(Schema):
    request: RequestOut
    at: datetime
    growth: int
    rebilled: int = Field(description="Tokens that were sent before, and are billed afresh.")
    cache_missed: bool
    messages: Weighed
    added: Weighed
    removed: Weighed


class HeaviestOut(Schema):
    messages: list[MessageOut]
    tools: list[overview.HeavyTool]


@router.get("/sessions/{key}/requests", response=Listing[RequestOut])
def list_requests(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """Each one's tokens by kind, its reported usage, and what broke the cache."""
    return paging.of(requests.of_session(session_of(request, key)))


@router.get("/sessions/{key}/requests/{int:number}", response=DetailOut)
def get_request(request: HttpRequest, key: str, number: int, paging: Query[Paging]) -> object:
    """A request as it was sent, and what had changed since the one before."""
    session = session_of(request, key)
    missed = any(each.request == number for each in breaks.of_session(session))
    return vars(requests.detail(session, number, **paging.dict())) | {"cache_missed": missed}


@router.get("/sessions/{key}/heaviest", response=HeaviestOut)
def get_heaviest(request: HttpRequest, key: str) -> object:
    """The heaviest messages and tools."""
    return overview.heaviest(session_of(request, key))


@router.get("/sessions/{key}/suggestions", response=Listing[overview.Suggestion])
def list_suggestions(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """Old results worth trimming. Their `ids` are ready for the trim operations."""
    return paging.of(overview.suggestions(session_of(request, key)))


@router.get("/sessions/{key}/schemas", response=Listing[schemas.ToolSchema])
def list_schemas(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """The tools that the model is offered, with their tokens and how often each was called."""
    return paging.of(schemas.of_session(session_of(request, key)))
