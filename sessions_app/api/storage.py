"""What takes the space on disk."""

from django.http import HttpRequest
from ninja import Router

from sessions_app.services.storage import space

from .common import owner

router = Router(tags=["storage"])


@router.get("/storage", response=space.Space)
def get_storage(request: HttpRequest) -> object:
    """In bytes: the database, the largest sessions and projects, and the automatic backups."""
    return space.of_owner(owner(request))


@router.delete("/storage/backups/{name}", response={204: None})
def delete_backup(request: HttpRequest, name: str) -> None:
    space.delete_backup(name)
