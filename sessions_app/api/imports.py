"""Bringing saved sessions in, and taking a view out."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from sessions_app.services.downloads import attachment
from sessions_app.services.imports import files, folders, updates, watching
from sessions_app.services.reports import exports

from .common import Body, Listing, Paging, owner, session_of

router = Router(tags=["import and export"])
BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class FoundFileOut(Schema):
    harness: str
    path: str
    size: int = Field(description="In bytes; for OpenCode, an estimate.")
    modified: datetime


class Chosen(Body):
    path: str = Field(description="As `GET /imports/found` lists it.")


class FolderOut(Schema):
    path: str
    harness: str


class Folders(Body):
    paths: list[str] = Field(description="Usual folders. With none, it only looks again.")


@router.post(
    "/imports",
    response=Listing[files.Imported],
    openapi_extra={"requestBody": {"content": BINARY, "required": True}},
)
def import_file(request: HttpRequest) -> object:
    """The body is the file, or a form with one `file`. Its format is told from its content."""
    upload = request.FILES.get("file") if request.content_type == "multipart/form-data" else None
    return Paging().of(
        files.import_file(owner(request), upload.read() if upload else request.read())
    )


@router.get("/imports/found", response=Listing[FoundFileOut])
def list_found(request: HttpRequest, paging: Query[Paging]) -> object:
    """The sessions in the harnesses' usual folders, newest first. No log is read."""
    return paging.of(folders.found())


@router.post("/imports/found", response=Listing[files.Imported])
def import_found(request: HttpRequest, body: Chosen) -> object:
    """Import one of those, with its subagents."""
    return Paging().of(updates.import_found(owner(request), body.path))


@router.get("/imports/folders", response=Listing[FolderOut])
def list_folders(request: HttpRequest, paging: Query[Paging]) -> object:
    """The folders whose logs are imported as they come and grow."""
    agreed = watching.agreed(owner(request))
    return paging.of(
        [FolderOut(path=str(folder.path), harness=folder.harness) for folder in agreed]
    )


@router.post("/imports/folders", response={204: None})
def keep_current(request: HttpRequest, body: Folders) -> None:
    """Import these in the background, and keep them current."""
    watching.agree_to_usual(owner(request), body.paths)


@router.delete("/imports/folders", response={204: None})
def stop_keeping_current(request: HttpRequest, path: str) -> None:
    """Its sessions stay."""
    watching.stop(owner(request), path)


@router.get("/sessions/{key}/conversation/export")
def export_view(
    request: HttpRequest, key: str, format: exports.Target = "openai-chat"
) -> HttpResponse:
    """The current view as a request body, as Markdown, or as a handoff for a new chat."""
    return attachment(exports.export(session_of(request, key), format))
