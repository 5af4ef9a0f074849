"""What can be done with single messages: trim, protect, make a record."""

from django.http import HttpRequest
from ninja import Field, Router

from sessions_app.services.edits import protection, trims
from sessions_app.services.records import records
from sessions_app.services.reports import conversation

from .common import ACTOR, Body, Listing, Paging, session_of
from .folds import FoldOut, group_of
from .records import RecordOut, RecordPatch, with_pin
from .sessions import MessageOut

router = Router(tags=["messages"])


class NewTrims(Body):
    ids: list[int] = Field(min_length=1, description="Tool results, by id in the conversation.")
    keep: int | None = Field(None, ge=0, description="Characters of each that stay.")


class MessagePatch(Body):
    protected: bool


@router.post("/sessions/{key}/trims/preview", response=trims.TrimPreview)
def preview_trims(request: HttpRequest, key: str, body: NewTrims) -> object:
    return trims.preview(session_of(request, key), body.ids, keep=body.keep)


@router.post("/sessions/{key}/trims", response={201: Listing[FoldOut]})
def queue_trims(request: HttpRequest, key: str, body: NewTrims) -> object:
    """They are one group in the queue, cancelled and undone like folds."""
    queued = trims.queue(session_of(request, key), body.ids, keep=body.keep, actor=ACTOR)
    return Paging().of(group_of(request, key, queued[0]))


@router.put("/sessions/{key}/messages/{int:item}/protection", response=MessageOut)
def protect_message(request: HttpRequest, key: str, item: int, body: MessagePatch) -> object:
    """The autopilot leaves a protected message alone, unless the request would overflow."""
    session = session_of(request, key)
    protection.change(session, item, protected=body.protected)
    return conversation.message(session, item)


@router.post("/sessions/{key}/messages/{int:item}/record", response={201: RecordOut})
def record_message(request: HttpRequest, key: str, item: int, body: RecordPatch) -> object:
    """Text that is not given is taken from the message."""
    session = session_of(request, key)
    given = body.model_dump(include={"summary", "description"}, exclude_none=True)
    record = records.create_from_message(
        session, item, **records.texts_of_message(session, item, pinned=bool(body.pinned)) | given
    )
    return with_pin(session, record, body.pinned)
