"""Keeping the sessions of agreed folders current. The system tells us of each change, so while
no log grows, nothing runs."""

import logging
import queue
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils.translation import gettext as _
from watchdog import events
from watchdog.observers import Observer

from sessions_app.models import Folder

from .. import db
from ..errors import NotFoundError
from ..storage import presence
from . import folders, log_files, updates
from .folders import LogFolder

# An agent writes several lines for one step.
GATHER_SECONDS = 1
# For a folder that is missing, or that the system will not watch.
RETRY_SECONDS = 300
CHANGES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]

logger = logging.getLogger(__name__)
# A changed path, or None when the agreed folders may be others.
_news: queue.SimpleQueue[Path | None] = queue.SimpleQueue()


@dataclass
class Backlog:
    done: int = 0
    total: int = 0


backlog = Backlog()


def agreed(owner: User) -> list[LogFolder]:
    return [LogFolder(Path(row.path), row.harness) for row in Folder.objects.filter(owner=owner)]


def agree(owner: User, log_folders: Iterable[LogFolder]) -> None:
    with db.writing():
        for folder in log_folders:
            Folder.objects.get_or_create(owner=owner, path=str(folder.path), harness=folder.harness)
        transaction.on_commit(look_again)
        db.announce(owner.pk)


def agree_to_usual(owner: User, paths: Sequence[str]) -> None:
    """A request must not make the server read any other folder."""
    usual = {str(folder.path): folder for folder in folders.usual()}
    if not usual.keys() >= set(paths):
        raise NotFoundError(_("This is not one of the usual folders."))
    agree(owner, map(usual.__getitem__, paths))


def stop(owner: User, path: str) -> None:
    """Its sessions stay."""
    with db.writing():
        if not Folder.objects.filter(owner=owner, path=path).delete()[0]:
            raise NotFoundError(_("This folder is not being kept current."))
        transaction.on_commit(look_again)
        db.announce(owner.pk)


def look_again() -> None:
    _news.put(None)


def start() -> None:
    if not settings.TEAM:
        look_again()
        threading.Thread(target=_Watcher().run, name="folders", daemon=True).start()


class _Watcher(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self.observer = Observer()
        self.watched: dict[LogFolder, User] = {}
        self.is_deaf = False  # to some folder

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = Path(str(event.dest_path or event.src_path))
        # A database grows in its write-ahead log.
        if event.event_type != "deleted":
            _news.put(path.with_name(path.name.removesuffix("-wal")))
        elif any(folder.path == path for folder in self.watched):
            look_again()

    def run(self) -> None:
        self.observer.start()
        while True:
            try:
                self._take(self._wait())
            except Exception:
                logger.exception("Could not import from the agreed folders")
                self.is_deaf = True
            backlog.done = backlog.total = 0
            connection.close()

    def _wait(self) -> set[Path | None]:
        try:
            first = _news.get(timeout=RETRY_SECONDS if self.is_deaf else None)
        except queue.Empty:
            return {None}
        time.sleep(GATHER_SECONDS if first else 0)
        return {first, *(_news.get() for _ in range(_news.qsize()))}

    def _take(self, news: set[Path | None]) -> None:
        if presence.loss():
            return
        if None in news:
            self._listen()
        due: dict[User, list[log_files.LogFile]] = {}
        for folder, owner in self.watched.items():
            files = folder.files() if None in news else _changed(folder, filter(None, news))
            due.setdefault(owner, []).extend(s for file in files for s in log_files.of(file))
        for owner, listed in due.items():
            self._import(owner, list(dict.fromkeys(listed)))

    def _listen(self) -> None:
        rows = Folder.objects.select_related("owner")
        self.watched = {LogFolder(Path(row.path), row.harness): row.owner for row in rows}
        self.observer.unschedule_all()
        self.is_deaf = False
        for folder in self.watched:
            try:
                self.observer.schedule(
                    self, str(folder.path), recursive=folder.is_deep, event_filter=CHANGES
                )
            except OSError:
                self.is_deaf = True

    def _import(self, owner: User, listed: list[log_files.LogFile]) -> None:
        settled = updates.known(owner, listed)
        due = [log_file for log_file in listed if log_file not in settled]
        backlog.done, backlog.total = 0, len(due)
        for _update in updates.run(owner, due):
            backlog.done += 1
            if not set(self.watched) <= set(agreed(owner)):
                break
        backlog.total = 0
        if due:
            db.announce(owner.pk)


def _changed(folder: LogFolder, paths: Iterable[Path]) -> list[Path]:
    own = [path for path in paths if path.is_relative_to(folder.path)]
    moved_in = (path for path in own if folder.is_deep and path.is_dir())
    return [*filter(folder.holds, own), *(f for each in moved_in for f in folder.files(under=each))]
