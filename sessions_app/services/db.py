"""Transactions, and what follows from them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal

from sessions_app.models import Injection, Session

from . import live, locks

# The imported sessions that this thread's open transaction has changed.
_changed_imports: ContextVar[dict[int, Session] | None] = ContextVar("imports", default=None)

import_changed = Signal()


@contextmanager
def writing() -> Iterator[None]:
    outermost = _changed_imports.get() is None
    with _then_land_imports(), locks.before_transaction(), transaction.atomic():
        if outermost:
            locks.within_transaction()
        yield


@contextmanager
def _then_land_imports() -> Iterator[None]:
    """Not on commit: the lock is still held then, and a session's own must be taken before it."""
    if _changed_imports.get() is not None:
        yield
        return
    imports: dict[int, Session] = {}
    token = _changed_imports.set(imports)
    try:
        yield
    finally:
        _changed_imports.reset(token)
    for session in imports.values():
        import_changed.send(Session, session=session)


def _land_afterwards(sessions: Iterable[Session]) -> None:
    if (imports := _changed_imports.get()) is not None:
        imports.update((session.pk, session) for session in sessions if session.imported)


def announce(owner_id: int, key: str | None = None) -> None:
    transaction.on_commit(partial(live.announce, owner_id, key))


def changed(session: Session, *, rewrite: bool = False) -> None:
    """Make the next step plan anew. `rewrite`: the person acted on what is injected."""
    _flag(Session.objects.filter(pk=session.pk), rewrite=rewrite)
    _land_afterwards([session])
    announce(session.owner_id, session.key)


def changed_everywhere(owner_id: int) -> None:
    """The person acted on a pin or a global setting."""
    sessions = Session.objects.filter(owner_id=owner_id)
    # An imported session shows what its model saw, until the person injects into it.
    untouched = sessions.exclude(origin="").filter(injection__blocks=[])
    _flag(untouched, rewrite=False)
    _flag(others := sessions.exclude(pk__in=untouched), rewrite=True)
    _land_afterwards(others.exclude(origin=""))
    announce(owner_id)


def _flag(sessions: QuerySet[Session], *, rewrite: bool) -> None:
    sessions.update(changes=F("changes") + 1)
    if rewrite:
        Injection.objects.filter(session__in=sessions).update(stale=True)


@contextmanager
def erasing() -> Iterator[None]:
    """A transaction whose deleted rows leave no trace in SQLite's files."""
    if connection.vendor != "sqlite":
        with writing():
            yield
        return
    with _then_land_imports(), locks.before_transaction(), connection.cursor() as cursor:
        cursor.execute("PRAGMA secure_delete = ON")
        with transaction.atomic():
            yield
            transaction.on_commit(lambda: cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)"))
