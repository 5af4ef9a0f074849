"""What takes the space."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.cache import caches
from django.db import connection
from django.utils.translation import gettext as _

from sessions_app.models import Session, sql

from ..errors import NotFoundError

LISTED = 30


@dataclass(frozen=True)
class Backup:
    name: str
    size: int
    made: datetime


@dataclass(frozen=True)
class Share:
    """Of sessions, by their messages, which are nearly all that they take."""

    id: str
    title: str
    sessions: int
    size: int


@dataclass(frozen=True)
class Space:
    database: int | None  # A team's is not its members' business.
    messages: int
    sessions: list[Share]  # the largest
    projects: list[Share]
    backups: list[Backup]


def of_owner(owner: User) -> Space:
    sized = _sized(owner)
    by_project: dict[str, list[int]] = {}
    for session, size in sized:
        by_project.setdefault(session.project, []).append(size)
    projects = [Share(name, name, len(sizes), sum(sizes)) for name, sizes in by_project.items()]
    return Space(
        database=None if settings.TEAM else of_database(),
        messages=sum(size for _session, size in sized),
        sessions=_largest([Share(each.key, str(each), 1, size) for each, size in sized]),
        projects=_largest(projects),
        backups=backups(),
    )


def _largest(shares: list[Share]) -> list[Share]:
    return sorted(shares, key=lambda share: -share.size)[:LISTED]


def _sized(owner: User) -> list[tuple[Session, int]]:
    """Adding up reads every message, so a sum is kept until its session changes."""
    listed = Session.objects.filter(owner=owner).only("key", "title", "project", "saves", "created")
    sized, cache = [], caches["own"]
    for session in listed:
        stamp, size = cache.get(key := f"size:{session.pk}", (None, 0))
        if stamp != (session.created, session.saves):
            size = sql.bytes_of_messages(session.pk)
            cache.set(key, ((session.created, session.saves), size), None)
        sized.append((session, size))
    return sized


def of_database() -> int:
    if connection.vendor == "postgresql":
        return sql.bytes_of_postgresql()
    database = Path(connection.settings_dict["NAME"])
    return sum(file.stat().st_size for file in database.parent.glob(f"{database.name}*"))


def backups() -> list[Backup]:
    """Those made before an upgrade or a restore, newest first."""
    files = [] if settings.TEAM else settings.BACKUP_FOLDER.glob("before-*")
    statuses = ((file.name, file.stat()) for file in files)
    found = (Backup(n, s.st_size, datetime.fromtimestamp(s.st_mtime, UTC)) for n, s in statuses)
    return sorted(found, key=lambda backup: backup.made, reverse=True)


def backup(name: str) -> Backup:
    if not (found := next((each for each in backups() if each.name == name), None)):
        raise NotFoundError(_("There is no such backup."))
    return found


def delete_backup(name: str) -> None:
    (settings.BACKUP_FOLDER / backup(name).name).unlink()
