from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from sessions_app.services import db
from sessions_app.services.records import pins

from .common import Listing, Move, Order, Paging, owner
from .records import TextPatch

router = Router(tags=["pins"])


class PinOut(Schema):
    id: int = Field(description="The record's id.")
    summary: str
    description: str
    version: str
    session: str | None = Field(None, alias="session.key", description="Null once it is deleted.")
    home: str = Field(alias="pin.home")
    project: str = Field(alias="pin.project")
    project_only: bool = Field(alias="pin.project_only")


class PinPatch(TextPatch):
    project_only: bool | None = None


@router.get("/pins", response=Listing[PinOut])
def list_pins(request: HttpRequest, paging: Query[Paging]) -> object:
    """Replaces `listGlobal`."""
    return paging.of(pins.of_owner(owner(request)))


@router.put("/pins/order", response=Listing[PinOut])
def order_pins(request: HttpRequest, body: Order) -> object:
    pins.reorder(owner(request), body.ids)
    return list_pins(request, Paging())


@router.post("/pins/{int:record}/move", response=Listing[PinOut])
def move_pin(request: HttpRequest, record: int, body: Move) -> object:
    pins.move(owner(request), record, **body.place)
    return list_pins(request, Paging())


@router.patch("/pins/{int:record}", response=PinOut)
def update_pin(request: HttpRequest, record: int, body: PinPatch) -> object:
    """Edit it, or limit it to a project."""
    found = pins.get(owner(request), record)
    with db.writing():
        if body.project_only is not None:
            pins.limit_to_project(found, project_only=body.project_only)
        return body.apply(found)


@router.delete("/pins/{int:record}", response={204: None})
def unpin(request: HttpRequest, record: int) -> None:
    """The record stays in its session, if that still exists."""
    pins.unpin(pins.get(owner(request), record))
