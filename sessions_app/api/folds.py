from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.models import Edit
from sessions_app.services.edits import audit, folds, lifecycle, undo
from sessions_app.services.reports import conversation

from .common import ACTOR, Body, Listing, Paging, session_of
from .sessions import Messages

router = Router(tags=["folds"])


class NewFold(Body):
    first: int = Field(description="An id from the conversation.")
    last: int
    summary: str | None = None


class FoldOut(Schema):
    id: int
    group: int
    action: Edit.Action
    status: Edit.Status = Field(alias="shown_status")
    source: str
    actor: str
    first: int
    last: int
    first_position: int
    last_position: int
    summary: str
    writer: str
    reason: str
    tokens_before: int | None
    tokens_after: int | None
    summary_tokens: int
    created: datetime
    finished: datetime | None

    @staticmethod
    def resolve_first(edit: Edit) -> int:
        return edit.items[0][0]

    @staticmethod
    def resolve_last(edit: Edit) -> int:
        return edit.items[-1][1]


def group_of(request: HttpRequest, key: str, edit: Edit) -> list[Edit]:
    """It and those made with it, read anew: in an imported session they have landed by now."""
    return list(session_of(request, key).edits.filter(group=edit.group))


def _widest(request: HttpRequest, key: str, queued: list[Edit]) -> Edit:
    group = group_of(request, key, queued[0])
    return max(group, key=lambda edit: edit.last_position - edit.first_position)


@router.get("/sessions/{key}/folds", response=Listing[FoldOut])
def list_folds(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """The queue and the audit, newest first. Replaces `foldHistory`."""
    return paging.of(audit.entries(session_of(request, key)))


@router.post("/sessions/{key}/folds", response={201: FoldOut})
def queue_fold(request: HttpRequest, key: str, body: NewFold) -> object:
    """A range around a message that must stay becomes a group; the answer is its widest fold.
    Replaces `foldRange`."""
    session, summary = session_of(request, key), body.summary or ""
    group = folds.queue(session, first=body.first, last=body.last, summary=summary, actor=ACTOR)
    return _widest(request, key, group)


@router.post("/sessions/{key}/folds/preview", response=folds.FoldPreview)
def preview_fold(request: HttpRequest, key: str, body: NewFold) -> object:
    session = session_of(request, key)
    return folds.preview(session, first=body.first, last=body.last, summary=body.summary or "")


@router.post("/sessions/{key}/compact", response={201: FoldOut})
def compact(request: HttpRequest, key: str) -> object:
    """Queue a fold of the oldest useful range. Replaces `compact`."""
    return _widest(request, key, folds.compact(session_of(request, key), actor=ACTOR))


@router.get("/sessions/{key}/folds/{int:fold}", response=FoldOut)
def get_fold(request: HttpRequest, key: str, fold: int) -> object:
    """Replaces `foldStatus`."""
    return audit.get(session_of(request, key), fold)


@router.get("/sessions/{key}/folds/{int:fold}/originals", response=Messages)
def list_originals(request: HttpRequest, key: str, fold: int, paging: Query[Paging]) -> object:
    """The folded messages."""
    return conversation.originals(audit.get(session_of(request, key), fold), **paging.dict())


@router.post("/sessions/{key}/folds/{int:fold}/cancel", response=FoldOut)
def cancel_fold(request: HttpRequest, key: str, fold: int) -> object:
    """It acts on the fold's whole group."""
    lifecycle.cancel(audit.get(session_of(request, key), fold))
    return get_fold(request, key, fold)


@router.post("/sessions/{key}/folds/{int:fold}/undo", response=FoldOut)
def undo_fold(request: HttpRequest, key: str, fold: int, force: bool = False) -> object:
    """Without `force`, an undo that would pass the model's window is refused."""
    undo.request(audit.get(session_of(request, key), fold), force=force)
    return get_fold(request, key, fold)
