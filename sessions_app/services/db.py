"""Transactions, and what follows from them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from django.db import connection, transaction
from django.db.models import F, Model, Q, QuerySet

from sessions_app.models import Injection, Session, sql

from . import live, locks

BATCH_ROWS, BATCH_CHARS = 500, 1_000_000
PAGES_AT_ONCE = 1000


@contextmanager
def writing() -> Iterator[None]:
    """A transaction that holds the write lock. Every agent waits for it, so keep it short."""
    with locks.before_transaction(), transaction.atomic(), locks.within_transaction():
        yield


def holding(text: str, *fields: str) -> Q:
    """One of these fields has this text, in any case. The databases fold only ASCII themselves."""
    if all(each.isascii() or each.lower() == each.upper() for each in text):
        return Q(*((f"{field}__icontains", text) for field in fields), _connector=Q.OR)
    cases = ({each, each.lower(), each.upper()} for each in text)
    pattern = "".join(f"(?:{'|'.join(map(re.escape, sorted(each)))})" for each in cases)
    return Q(*((f"{field}__regex", pattern) for field in fields), _connector=Q.OR)


def insert_ahead(model: type[Model], rows: Iterable[sql.Row]) -> list[sql.Row]:
    """Insert a long list in short transactions. Returns its last rows, for the caller's own."""
    batch: list[sql.Row] = []
    size = 0
    for row in rows:
        if len(batch) == BATCH_ROWS or size > BATCH_CHARS:
            with writing():
                sql.insert(model, batch)
            batch, size = [], 0
        batch.append(row)
        size += sum(len(value) for value in row.values() if type(value) is str)
    return batch


def announce(owner_id: int, key: str | None = None) -> None:
    transaction.on_commit(partial(live.announce, owner_id, key))


def changed(session: Session, *, rewrite: bool = False) -> None:
    """Make the next step plan anew. `rewrite`: the person acted on what is injected."""
    _flag(Session.objects.filter(pk=session.pk), rewrite=rewrite)
    announce(session.owner_id, session.key)


def changed_everywhere(owner_id: int) -> None:
    """Make all of an owner's sessions plan anew, after a change to a pin or a global setting."""
    sessions = Session.objects.filter(owner_id=owner_id)
    # An imported session shows what its model saw, until the person injects into it.
    untouched = sessions.exclude(origin="").filter(injection__blocks=[])
    _flag(untouched, rewrite=False)
    _flag(sessions.exclude(pk__in=untouched), rewrite=True)
    announce(owner_id)


def _flag(sessions: QuerySet[Session], *, rewrite: bool) -> None:
    sessions.update(changes=F("changes") + 1)
    if rewrite:
        Injection.objects.filter(session__in=sessions).update(stale=True)


@contextmanager
def erasing() -> Iterator[None]:
    """A transaction whose deleted rows leave no trace in SQLite's files, and take no space."""
    if connection.vendor != "sqlite":
        with writing():
            yield
        return
    with locks.before_transaction(), connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = ON")
        with transaction.atomic():
            yield
    transaction.on_commit(_shrink)


def _shrink() -> None:
    """Give the free pages back to the system, a few at a time, so that no agent waits for it."""
    database = connection.connection
    [free] = database.execute("PRAGMA freelist_count").fetchone()
    for _ in range(0, free, PAGES_AT_ONCE):
        with locks.before_transaction():
            database.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
    with locks.before_transaction():
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
