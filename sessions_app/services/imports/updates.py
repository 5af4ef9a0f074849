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
from sessions_app.models import Deletion, Receipt, Session

from .. import db, sessions
from ..errors import RefusedError
from ..log import BATCH
from . import bookmarks, files, folders
from .bookmarks import Bookmark, Taken
from .files import Count, Imported
from .identity import DeletedError
from .sources import READERS, Source

# Less takes no longer than starting the processes.
POOLED_BYTES, BYTES_PER_FILE = 40 * 2**20, 300_000
MOST_WORKERS = 4
COUNTS, BOOKMARK = TypeAdapter(list[Count]), TypeAdapter(Bookmark)


class Outcome(NamedTuple):
    """With neither sessions nor a problem, its session has been deleted."""

    source: Source
    imported: Sequence[Imported] = ()
    problem: str = ""


def known(owner: User, sources: Sequence[Source]) -> dict[Source, Outcome]:
    """What came of those that need not be read again."""
    outcomes = {}
    for start in range(0, len(sources), BATCH):
        named = {_name(source): source for source in sources[start : start + BATCH]}
        receipts = Receipt.objects.filter(owner=owner, name__in=named).defer("bookmark")
        counts = {receipt: COUNTS.validate_python(receipt.counts) for receipt in receipts}
        pks = [count.session for listed in counts.values() for count in listed]
        held = Session.objects.only("key", "title", "parent").in_bulk(pks)
        deletions = Deletion.objects.filter(owner=owner, name__in=receipts.values("origin"))
        deleted = set(deletions.values_list("name", flat=True))
        for receipt, listed in counts.items():
            source = named[receipt.name]
            imported = [
                files.report(held[c.session], c, added=0) for c in listed if c.session in held
            ]
            is_settled = receipt.stamp == source.stamp or receipt.origin in deleted
            if is_settled and (not source.named or 0 < len(imported) == len(listed)):
                outcomes[source] = Outcome(source, imported, receipt.refusal)
    return outcomes


def run(owner: User, sources: Sequence[Source]) -> Iterator[Outcome]:
    """Yields for each as it is done."""
    settled = known(owner, sources)
    yield from settled.values()
    due = [source for source in sources if source not in settled]
    # One more than there are cores, since each waits for the write lock at times.
    workers = min(len(due), (os.cpu_count() or 1) + 1, MOST_WORKERS)
    is_long = sum(source.size + BYTES_PER_FILE for source in due) > POOLED_BYTES
    if workers > 1 and is_long:
        yield from _pooled(owner, deque(due), workers)
    else:
        yield from (_update(owner, source) for source in due)
        if is_long:
            processes.release_memory()


def import_found(owner: User, path: str) -> list[Imported]:
    """Import a session from the usual folders, with those of its subagents that have messages."""
    chosen = folders.offered(path)
    outcomes = sorted(run(owner, chosen), key=lambda outcome: outcome.source != chosen[0])
    if outcomes[0].problem:
        raise RefusedError(outcomes[0].problem)
    return [session for outcome in outcomes for session in outcome.imported]


def _pooled(owner: User, due: deque[Source], workers: int) -> Iterator[Outcome]:
    """No more is read at once than one file may hold, so that it takes no more memory."""
    running: dict[Future[Outcome], int] = {}
    with processes.pool(workers) as pool:
        while due or running:
            room = LARGEST_FILE - sum(running.values())
            if due and len(running) < 2 * workers and (due[0].size <= room or not running):
                source = due.popleft()
                running[pool.submit(_update, owner, source)] = source.size
                continue
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                del running[future]
                db.announce(owner.pk)
                yield future.result()


def _update(owner: User, source: Source) -> Outcome:
    receipt = Receipt.objects.filter(
        owner=owner, name=_name(source), stamp__startswith=f"{READERS} "
    )
    try:
        taken = _take(owner, source, next(iter(receipt.values_list("bookmark", flat=True)), None))
    except DeletedError as error:
        _keep(owner, source, origin=error.origin)
        return Outcome(source)
    except RefusedError as error:
        if isinstance(error, files.UnfitError):
            _keep(owner, source, refusal=str(error))
        return Outcome(source, problem=str(error))
    except IntegrityError:
        return Outcome(source, problem=_("This session has been deleted."))
    mark = taken[0].bookmark and BOOKMARK.dump_python(taken[0].bookmark, mode="json")
    counts = COUNTS.dump_python([each.holds for each in taken], mode="json")
    _keep(owner, source, origin=taken[0].session.origin, counts=counts, bookmark=mark)
    return Outcome(source, [files.report(t.session, t.holds, added=t.added) for t in taken])


def _take(owner: User, source: Source, bookmark: object) -> list[Taken]:
    text = source.read()
    if bookmark and (end := bookmarks.import_end(owner, text, BOOKMARK.validate_python(bookmark))):
        return [end]
    transcript = files.parse(text)
    transcript.describe(parent=source.parent if transcript.source == "gemini-cli" else "")
    return [
        bookmarks.import_whole(owner, text, found, revive=source.named)
        for found in [transcript, *transcript.subagents]
    ]


def _keep(owner: User, source: Source, **outcome: object) -> None:
    receipt = Receipt(owner=owner, name=_name(source), stamp=source.stamp, **outcome)
    fields = ["stamp", "origin", "refusal", "counts", "bookmark"]
    with db.writing():
        Receipt.objects.bulk_create(
            [receipt], update_conflicts=True, update_fields=fields, unique_fields=["owner", "name"]
        )


def _name(source: Source) -> str:
    return sessions.hashed(os.path.abspath(source.path))  # noqa: PTH100  (resolving asks the disk)
