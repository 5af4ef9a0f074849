"""Notes, windows and search."""

from dataclasses import replace
from datetime import datetime

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.models import Window
from sessions_app.services.edits import handoffs, windows
from sessions_app.services.memory import notes, search

from .common import Body, Listing, Paging, owner, session_of

router = Router(tags=["memory"])


class NoteText(Body):
    text: str


class NoteOut(Schema):
    path: str
    text: str
    size: int
    updated: datetime


class WindowOut(Schema):
    number: int | None = Field(description="Null until the harness has confirmed the handoff.")
    trigger: Window.Trigger
    fold: int | None = Field(None, alias="edit.id")
    status: str = Field("requested", alias="edit.shown_status")
    first_item: int
    text: str
    receipt: list[tuple[str, int, int]] = Field(description="Clipped sections: title, kept, of.")
    created: datetime


class Search(Schema):
    query: str
    mode: search.Mode = "either"
    case_sensitive: bool = False
    limit: int = Field(20, ge=1, le=200)
    cursor: str = ""

    def asked(self) -> search.Query:
        return replace(search.Query(self.query), **self.dict(exclude={"query"}))


class HitOut(Schema):
    session: str = Field(alias="session.key")
    item: int
    kind: str
    folded: bool
    excerpt: str


class HitsOut(Schema):
    items: list[HitOut] = Field(alias="hits")
    count: int
    next_cursor: str | None
    scan_limited: bool

    @staticmethod
    def resolve_count(found: search.Found) -> int:
        return len(found.hits)


@router.get("/sessions/{key}/notes", response=Listing[NoteOut])
def list_notes(request: HttpRequest, key: str, paging: Query[Paging], prefix: str = "") -> object:
    return paging.of(notes.of_session(session_of(request, key), prefix=prefix))


@router.get("/sessions/{key}/notes/{path:path}", response=NoteOut)
def get_note(request: HttpRequest, key: str, path: str) -> object:
    return notes.get(session_of(request, key), path)


@router.put("/sessions/{key}/notes/{path:path}", response=NoteOut)
def write_note(request: HttpRequest, key: str, path: str, body: NoteText) -> object:
    """`working.md` is the working note, which is in every request."""
    return notes.write(session_of(request, key), path, body.text)


@router.delete("/sessions/{key}/notes/{path:path}", response={204: None})
def delete_note(request: HttpRequest, key: str, path: str) -> None:
    notes.delete(session_of(request, key), path)


@router.get("/sessions/{key}/windows", response=Listing[WindowOut])
def list_windows(request: HttpRequest, key: str, paging: Query[Paging]) -> object:
    """Every handoff, oldest first."""
    return paging.of(session_of(request, key).windows.select_related("edit"))


@router.post("/sessions/{key}/windows", response={201: WindowOut})
def request_window(
    request: HttpRequest, key: str, *, instead_of_compaction: bool = False
) -> object:
    """Ask for a handoff at the next step.

    With `instead_of_compaction`, it is a conflict if the settings leave that to the harness.
    """
    session = session_of(request, key)
    if instead_of_compaction:
        windows.check_replaces_compaction(session)
    requested = windows.request(session, Window.Trigger.PERSON)
    return windows.get(session_of(request, key), requested.pk)


@router.get("/sessions/{key}/windows/next", response=handoffs.HandoffPreview)
def preview_window(request: HttpRequest, key: str) -> object:
    """What a handoff would be now, without a model."""
    return handoffs.preview(session_of(request, key))


@router.delete("/sessions/{key}/windows/next", response={204: None})
def withdraw_window(request: HttpRequest, key: str) -> None:
    """Withdraw the request for a handoff."""
    windows.withdraw(session_of(request, key))


@router.get("/sessions/{key}/search", response=HitsOut)
def search_session(request: HttpRequest, key: str, asked: Query[Search]) -> object:
    return search.search(session_of(request, key), asked.asked())


@router.get("/search", response=HitsOut)
def search_all(request: HttpRequest, asked: Query[Search]) -> object:
    return search.everywhere(owner(request), asked.asked())
