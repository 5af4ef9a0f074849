"""Sessions, and reading their messages."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.engine.planners.autopilot import Due
from sessions_app.services import sessions
from sessions_app.services.charges.tallies import CostTotal
from sessions_app.services.reports import conversation, header, session_list
from sessions_app.services.reports.filters import KINDS, Filter

from .common import Listing, Paging, owner, session_of

router = Router(tags=["sessions"])


class SessionOut(Schema):
    id: str = Field(alias="key")
    title: str
    parent: str
    project: str
    harness: str
    format: str
    imported: bool
    model: str
    window: int | None
    window_number: int
    revision: int
    length: int
    tokens: int
    summary_input_tokens: int
    summary_output_tokens: int
    created: datetime
    last_seen: datetime


class Wanted(Schema):
    search: str = ""
    project: str = ""
    harness: str = ""
    model: str = ""
    sort: str = Field("", description=f"{', '.join(session_list.ORDERS)}; a leading - reverses it.")


class HarnessOut(Schema):
    name: str
    last_seen: datetime
    sessions: int


class MeterOut(Schema):
    tokens: int
    window: int | None
    limit: int | None
    measured: bool
    by_kind: dict[str, int] = Field(description="Estimated.")
    real_by_kind: dict[str, int] = Field(description="They add up to `tokens`.")
    cost: CostTotal
    messages: int
    window_number: int
    queued: int
    summary_tokens: int
    cache_hit_rate: float | None = Field(description="Of all prompt tokens that were reported.")
    autopilot: str
    due: Due | None = Field(description="The autopilot's next edit that depends on size.")
    connected: bool = Field(description="The harness took a step in the last five minutes.")


class PartOut(Schema):
    type: str
    text: str
    name: str
    call_id: str
    failed: bool


class MessageOut(Schema):
    id: int
    position: int | None
    role: str
    kind: str
    text: str
    tokens: int
    parts: list[PartOut]
    arrived: bool
    carried: bool = Field(description="Our text, which travels inside a neighbouring message.")
    protected: bool
    turn: int
    fold: int | None = Field(None, alias="fold.id", description="The fold that this summarises.")
    queued: int | None = Field(None, alias="queued.id", description="The fold that will take it.")


class RawMessageOut(MessageOut):
    message: dict[str, Any]


class Messages(Schema):
    items: list[MessageOut] = Field(alias="rows")
    count: int


class Conversation(Messages):
    total_tokens: int
    preamble: list[MessageOut] = Field(description="The system prompt and tools, if sent apart.")


class Only(Schema):
    kind: str = Field("", description=f"One of: {', '.join(KINDS)}.")
    tool: str = Field("", description="This tool's calls and their results.")
    text: str = ""


class StepOut(Schema):
    revision: int
    at: datetime
    sent: bool
    tokens: int
    usage: dict[str, int] | None


@router.get("/sessions", response=Listing[SessionOut])
def list_sessions(request: HttpRequest, paging: Query[Paging], wanted: Query[Wanted]) -> object:
    """Leaves out `ID-imported` while the live `ID` exists."""
    return paging.of(session_list.find(owner(request), **wanted.dict()))


@router.get("/harnesses", response=Listing[HarnessOut])
def list_harnesses(request: HttpRequest, paging: Query[Paging]) -> object:
    """When each harness was last seen."""
    return paging.of(sessions.harnesses(owner(request)))


@router.get("/sessions/{key}", response=SessionOut)
def get_session(request: HttpRequest, key: str) -> object:
    return session_of(request, key)


@router.delete("/sessions/{key}", response={204: None})
def delete_session(request: HttpRequest, key: str) -> None:
    """Erase the session's messages, records and subagents. Its pins stay."""
    sessions.delete(session_of(request, key), for_good=True)


@router.get("/sessions/{key}/meter", response=MeterOut)
def get_meter(request: HttpRequest, key: str) -> object:
    """The figures of the dashboard's header."""
    return header.of(session_of(request, key))


@router.get("/sessions/{key}/conversation", response=Conversation)
def get_conversation(
    request: HttpRequest, key: str, paging: Query[Paging], only: Query[Only]
) -> object:
    """What the hook last handed to the model, and what has arrived since. Replaces
    `conversationList`."""
    return conversation.page(session_of(request, key), **paging.dict(), only=Filter(**only.dict()))


@router.get("/sessions/{key}/messages", response=Messages)
def list_messages(
    request: HttpRequest, key: str, paging: Query[Paging], search: str = ""
) -> object:
    """The whole log, with folded and abandoned messages."""
    return conversation.logged(session_of(request, key), search=search, **paging.dict())


@router.get("/sessions/{key}/messages/{int:item}", response=RawMessageOut)
def get_message(request: HttpRequest, key: str, item: int) -> object:
    """One message, with its JSON."""
    return conversation.message(session_of(request, key), item)


@router.get("/sessions/{key}/steps", response=Listing[StepOut])
def list_steps(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """Past steps, with their usage."""
    return paging.of(session_of(request, key).steps.all())


@router.get("/sessions/{key}/steps/{int:revision}", response=Conversation)
def get_step(request: HttpRequest, key: str, revision: int) -> object:
    """The view as it was after a past step."""
    return conversation.request_at(session_of(request, key), revision)
