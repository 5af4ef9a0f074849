"""Who waits for whom. With SQLite there is one process; PostgreSQL's locks reach across many.

A session's lock comes first, then the writers'. PostgreSQL frees the locks of a process that dies.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from django.db import Error, connection

MIGRATION, SUMMARY_JOBS = "migrate", "summary jobs"

_guard = threading.Lock()
_sessions: WeakValueDictionary[str, Any] = WeakValueDictionary()
# SQLite has one writer, and threads that queue here wait far less than in its busy loop.
_sqlite_writer = threading.RLock()
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())
_owner: ContextVar[int | None] = ContextVar("owner", default=None)


def are_shared() -> bool:
    return connection.vendor == "postgresql"


@contextmanager
def acting_for(owner_id: int) -> Iterator[None]:
    """Promise to write only this owner's rows, so that other owners need not wait."""
    token = _owner.set(owner_id)
    try:
        yield
    finally:
        _owner.reset(token)


@contextmanager
def session(owner_id: int, key: str) -> Iterator[None]:
    name = f"session {owner_id} {key}"
    with _guard:
        lock = _sessions.setdefault(name, threading.RLock())
    with lock, acting_for(owner_id), everywhere(name):
        yield


@contextmanager
def everywhere(name: str) -> Iterator[None]:
    """Keep the other processes out, if there can be any."""
    if not are_shared() or name in _held.get():
        yield
        return
    _select("pg_advisory_lock(%s)", name)
    token = _held.set(_held.get() | {name})
    try:
        yield
    finally:
        _held.reset(token)
        try:
            _select("pg_advisory_unlock(%s)", name)
        except Error:
            connection.close()  # This frees it too, and leaves the first error to be raised.


def claim(name: str) -> bool:
    """Hold this lock for as long as this thread's connection lasts, if nobody else has it."""
    return not are_shared() or _select("pg_try_advisory_lock(%s)", name)


def before_transaction() -> AbstractContextManager[Any]:
    return nullcontext() if are_shared() else _sqlite_writer


def within_transaction() -> None:
    """Services read, decide and write in one transaction, trusting that nobody writes between."""
    if not are_shared():
        return
    if (owner_id := _owner.get()) is None:
        _select("pg_advisory_xact_lock(%s)", "writers")
    else:
        both = "pg_advisory_xact_lock_shared(%s), pg_advisory_xact_lock(%s)"
        _select(both, "writers", f"writer {owner_id}")


def _select(calls: str, *names: str) -> Any:
    digests = (hashlib.blake2b(ascii(name).encode(), digest_size=8).digest() for name in names)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {calls}", [int.from_bytes(d, signed=True) for d in digests])
        return cursor.fetchone()[0]
