"""Bringing sessions up to their files. What has not changed is not read."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import IntegrityError
from django.utils.translation import gettext as _
from pydantic import TypeAdapter

from sessions_app import processes
from sessions_app.formats.transcripts import LARGEST_FILE
from sessions_app.models import Deletion, LastImport, Session

from .. import db, sessions
from ..errors import RefusedError
from ..log import BATCH
from . import bookmarks, files, folders
from .bookmarks import Bookmark, Brought
from .files import Count, Imported
from .identity import DeletedError
from .log_files import READERS, LogFile

# Less takes no longer than starting the processes.
POOLED_BYTES, BYTES_PER_FILE = 40 * 2**20, 300_000
MOST_WORKERS = 4
COUNTS, BOOKMARK = TypeAdapter(list[Count]), TypeAdapter(Bookmark)


class Update(NamedTuple):
    """With neither sessions nor a problem, its session has been deleted."""

    log_file: LogFile
    imported: Sequence[Imported] = ()
    problem: str = ""


def known(owner: User, log_files: Sequence[LogFile]) -> dict[LogFile, Update]:
    """What came of those that need not be read again."""
    done = {}
    for start in range(0, len(log_files), BATCH):
        named = {_name(log_file): log_file for log_file in log_files[start : start + BATCH]}
        earlier = LastImport.objects.filter(owner=owner, name__in=named).defer("bookmark")
        counts = {last: COUNTS.validate_python(last.counts) for last in earlier}
        pks = [count.session for listed in counts.values() for count in listed]
        held = Session.objects.only("key", "title", "parent").in_bulk(pks)
        deletions = Deletion.objects.filter(owner=owner, name__in=earlier.values("origin"))
        deleted = set(deletions.values_list("name", flat=True))
        for last, listed in counts.items():
            log_file = named[last.name]
            imported = [
                files.report(held[c.session], c, added=0) for c in listed if c.session in held
            ]
            is_settled = last.stamp == log_file.stamp or last.origin in deleted
            if is_settled and (not log_file.named or 0 < len(imported) == len(listed)):
                done[log_file] = Update(log_file, imported, last.refusal)
    return done


def run(owner: User, log_files: Sequence[LogFile]) -> Iterator[Update]:
    """Yields for each as it is done."""
    settled = known(owner, log_files)
    yield from settled.values()
    due = [log_file for log_file in log_files if log_file not in settled]
    # One more than there are cores, since each waits for the write lock at times.
    workers = min(len(due), (os.cpu_count() or 1) + 1, MOST_WORKERS)
    is_long = sum(log_file.size + BYTES_PER_FILE for log_file in due) > POOLED_BYTES
    if workers > 1 and is_long:
        yield from _pooled(owner, deque(due), workers)
    else:
        yield from (_update(owner, log_file) for log_file in due)
        if is_long:
            processes.release_memory()


def import_found(owner: User, path: str) -> list[Imported]:
    """Import a session from the usual folders, with those of its subagents that have messages."""
    chosen = folders.offered(path)
    done = sorted(run(owner, chosen), key=lambda update: update.log_file != chosen[0])
    if done[0].problem:
        raise RefusedError(done[0].problem)
    return [session for update in done for session in update.imported]


def _pooled(owner: User, due: deque[LogFile], workers: int) -> Iterator[Update]:
    """No more is read at once than one file may hold, so that it takes no more memory."""
    running: dict[Future[Update], int] = {}
    with processes.pool(workers) as pool:
        while due or running:
            room = LARGEST_FILE - sum(running.values())
            if due and len(running) < 2 * workers and (due[0].size <= room or not running):
                log_file = due.popleft()
                running[pool.submit(_update, owner, log_file)] = log_file.size
                continue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                del running[future]
                db.announce(owner.pk)
                yield future.result()


def _update(owner: User, log_file: LogFile) -> Update:
    last = LastImport.objects.filter(
        owner=owner, name=_name(log_file), stamp__startswith=f"{READERS} "
    )
    try:
        taken = _take(owner, log_file, next(iter(last.values_list("bookmark", flat=True)), None))
    except DeletedError as error:
        _keep(owner, log_file, origin=error.origin)
        return Update(log_file)
    except RefusedError as error:
        if isinstance(error, files.UnfitError):
            _keep(owner, log_file, refusal=str(error))
        return Update(log_file, problem=str(error))
    except IntegrityError:
        return Update(log_file, problem=_("This session has been deleted."))
    mark = taken[0].bookmark and BOOKMARK.dump_python(taken[0].bookmark, mode="json")
    counts = COUNTS.dump_python([each.holds for each in taken], mode="json")
    _keep(owner, log_file, origin=taken[0].session.origin, counts=counts, bookmark=mark)
    return Update(log_file, [files.report(t.session, t.holds, added=t.added) for t in taken])


def _take(owner: User, log_file: LogFile, bookmark: object) -> list[Brought]:
    text = log_file.read()
    if bookmark and (end := bookmarks.import_end(owner, text, BOOKMARK.validate_python(bookmark))):
        return [end]
    transcript = files.parse(text)
    transcript.describe(parent=log_file.parent if transcript.source == "gemini-cli" else "")
    return [
        bookmarks.import_whole(owner, text, found, revive=log_file.named)
        for found in [transcript, *transcript.subagents]
    ]


def _keep(owner: User, log_file: LogFile, **values: object) -> None:
    last = LastImport(owner=owner, name=_name(log_file), stamp=log_file.stamp, **values)
    fields = ["stamp", "origin", "refusal", "counts", "bookmark"]
    with db.writing():
        LastImport.objects.bulk_create(
            [last], update_conflicts=True, update_fields=fields, unique_fields=["owner", "name"]
        )


def _name(log_file: LogFile) -> str:
    return sessions.hashed(os.path.abspath(log_file.path))  # noqa: PTH100  (resolving asks the disk)
