from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from sessions_app.models import Record, Session
from sessions_app.services.downloads import attachment
from sessions_app.services.records import clearing, pins, record_files, records

from .common import ACTOR, Body, Listing, Move, Order, Paging, owner, session_of
from .folds import FoldOut, group_of

router = Router(tags=["records"])
FILE_BODY = {"requestBody": {"content": {"application/json": {"schema": {}}}, "required": True}}


class RecordOut(Schema):
    id: int
    summary: str
    description: str
    version: str
    pinned: bool
    automatic: bool
    writer: str
    summarizing: bool
    reason: str
    created: datetime
    range: records.Range | None = None
    misfit: pins.Misfit | None = Field(None, description="Set when a new pin will not be injected.")


class NewRecord(Body):
    summary: str
    description: str = ""
    pinned: bool = False


class TextPatch(Body):
    summary: str | None = None
    description: str | None = None
    version: str | None = Field(None, description="As it was read. A 409 if the text has changed.")

    def apply(self, record: Record) -> Record:
        return records.update(record, **self.model_dump(include=set(TextPatch.model_fields)))


class RecordPatch(TextPatch):
    pinned: bool | None = None


class Removed(Schema):
    folds: list[FoldOut]


def _described(session: Session, listed: Sequence[Record]) -> list[dict[str, Any]]:
    ranges = records.ranges(session, listed)
    return [RecordOut.from_orm(r).dict() | {"range": ranges.get(r.pk)} for r in listed]


def with_pin(session: Session, record: Record, pinned: bool | None) -> dict[str, Any]:
    misfit = pins.pin(session, record) if pinned else None
    if pinned is False and record.pinned:
        pins.unpin(record)
    return _described(session, [records.get(session, record.pk)])[0] | {"misfit": misfit}


def _listing(session: Session, paging: Paging, search: str = "") -> object:
    page = paging.of(records.of_session(session, search=search))
    return page | {"items": _described(session, page["items"])}


@router.get("/sessions/{key}/records", response=Listing[RecordOut])
def list_records(request: HttpRequest, key: str, paging: Query[Paging], search: str = "") -> object:
    """In order of priority. Replaces `list`."""
    return _listing(session_of(request, key), paging, search)


@router.post("/sessions/{key}/records", response={201: RecordOut})
def create_record(request: HttpRequest, key: str, body: NewRecord) -> object:
    """Replaces `record`."""
    session = session_of(request, key)
    record = records.create(
        session, summary=body.summary, description=body.description, whole=body.pinned
    )
    return with_pin(session, record, body.pinned)


@router.delete("/sessions/{key}/records", response=clearing.Counts)
def clear_records(request: HttpRequest, key: str, pins: bool = False) -> object:
    """Replaces `clear`."""
    return clearing.clear(owner(request), session_of(request, key), pins=pins)


@router.post("/sessions/{key}/records/restore", response=clearing.Counts)
def restore_records(request: HttpRequest, key: str) -> object:
    """Undo this session's last clearing, within ten minutes."""
    return clearing.restore(owner(request), session_of(request, key))


@router.get("/sessions/{key}/records/counts", response=clearing.Counts)
def count_records(request: HttpRequest, key: str) -> object:
    """What clearing would remove. Replaces `count`."""
    return clearing.counts(owner(request), session_of(request, key))


@router.put("/sessions/{key}/records/order", response=Listing[RecordOut])
def order_records(request: HttpRequest, key: str, body: Order) -> object:
    """Records that are not named keep their order. A lone id goes to the top. Replaces
    `reorder`."""
    session = session_of(request, key)
    records.reorder(session, body.ids)
    return _listing(session, Paging())


@router.post("/sessions/{key}/records/{int:record}/move", response=Listing[RecordOut])
def move_record(request: HttpRequest, key: str, record: int, body: Move) -> object:
    session = session_of(request, key)
    records.move(session, record, **body.place)
    return _listing(session, Paging())


@router.get("/sessions/{key}/records/{int:record}", response=RecordOut)
def get_record(request: HttpRequest, key: str, record: int) -> object:
    session = session_of(request, key)
    return _described(session, [records.get(session, record)])[0]


@router.patch("/sessions/{key}/records/{int:record}", response=RecordOut)
def update_record(request: HttpRequest, key: str, record: int, body: RecordPatch) -> object:
    """With the `version` that you read, a 409 if the text has changed since. Replaces `update` and
    `setGlobal`."""
    session = session_of(request, key)
    found = records.get(session, record)
    body.apply(found)
    return with_pin(session, found, body.pinned)


@router.delete("/sessions/{key}/records/{int:record}", response=Removed)
def delete_record(request: HttpRequest, key: str, record: int, fold: bool = False) -> object:
    """With `fold`, its messages are queued for folding too. Replaces `remove`."""
    session = session_of(request, key)
    found = records.get(session, record)
    if fold:
        queued = records.delete_and_fold(session, found, actor=ACTOR)
        return {"folds": group_of(request, key, queued[0])}
    records.delete(found)
    return {"folds": []}


@router.post("/sessions/{key}/records/{int:record}/restore", response=RecordOut)
def restore_record(request: HttpRequest, key: str, record: int) -> object:
    """Undo its deletion, within ten minutes."""
    session = session_of(request, key)
    return _described(session, [records.restore(session, record)])[0]


@router.get("/records/counts", response=clearing.Counts)
def count_all_records(request: HttpRequest) -> object:
    """What clearing would remove."""
    return clearing.counts(owner(request))


@router.delete("/records", response=clearing.Counts)
def clear_all_records(request: HttpRequest, pins: bool = False) -> object:
    """Replaces `clearAll`."""
    return clearing.clear(owner(request), pins=pins)


@router.post("/records/restore", response=clearing.Counts)
def restore_all_records(request: HttpRequest) -> object:
    """Undo the last clearing of all sessions, within ten minutes."""
    return clearing.restore(owner(request))


@router.get("/sessions/{key}/export")
def export_records(
    request: HttpRequest, key: str, format: Literal["md", "json"] = "json"
) -> HttpResponse:
    return attachment(record_files.export(session_of(request, key), format))


@router.post(
    "/sessions/{key}/records/import", response=record_files.ImportedRecords, openapi_extra=FILE_BODY
)
def import_records(request: HttpRequest, key: str) -> object:
    """The body is a JSON export, or the DSH plugin's `context-records.json`."""
    return record_files.import_file(session_of(request, key), request.body)
