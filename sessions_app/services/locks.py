"""Who waits for whom. With SQLite there is one server; PostgreSQL's locks reach across many.

A session's lock comes first, then the write lock. No wait lasts longer than `PATIENCE`, and
PostgreSQL frees the locks of a process that dies.
"""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from django.conf import settings
from django.db import Error, OperationalError, connection
from filelock import FileLock, Timeout

from .errors import BusyError

MIGRATION, SUMMARY_JOBS = "migrate", "summary jobs"
PATIENCE = 60  # seconds
BELL = "contextui"
LOCK_FILES = 64
LOCK_NOT_AVAILABLE = "55P03"

_guard = threading.Lock()
_sessions: WeakValueDictionary[str, Any] = WeakValueDictionary()
# SQLite has one writer, and threads that queue here wait far less than in its busy loop.
_sqlite_write_lock = threading.RLock()
_bell = threading.Event()
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())
_owner: ContextVar[int | None] = ContextVar("owner", default=None)


def are_shared() -> bool:
    return connection.vendor == "postgresql"


def limit_waits(connection: Any, **_signal: object) -> None:
    """Bound the waits of a new connection to PostgreSQL."""
    connection.connection.execute(f"SET lock_timeout = '{PATIENCE}s'")


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def acting_for(owner_id: int) -> AbstractContextManager[None]:
    """Promise to write only this owner's rows, so that other owners need not wait."""
    return _setting(_owner, owner_id)


@contextmanager
def holding(lock: Any) -> Iterator[None]:
    """Take a lock of this process."""
    if not lock.acquire(timeout=PATIENCE):
        raise BusyError
    try:
        yield
    finally:
        lock.release()


@contextmanager
def session(owner_id: int, key: str) -> Iterator[None]:
    """Keep a session to this thread, across processes. Take it before `db.writing`."""
    name = f"session {owner_id} {key}"
    with _guard:
        lock = _sessions.setdefault(name, threading.RLock())
    with holding(lock), acting_for(owner_id), everywhere(name):
        yield


@contextmanager
def imported(session_pk: int) -> Iterator[None]:
    """Imports run in processes of their own, also on SQLite. Take it after the session's lock."""
    file = settings.LOCK_FOLDER / str(session_pk % LOCK_FILES)
    try:
        with nullcontext() if are_shared() else FileLock(file, PATIENCE, is_singleton=True):
            yield
    except Timeout:
        raise BusyError from None


@contextmanager
def everywhere(name: str) -> Iterator[None]:
    """Keep the other processes out, if there can be any."""
    if not are_shared() or name in _held.get():
        yield
        return
    _select("pg_advisory_lock(%s)", name)
    try:
        with _setting(_held, _held.get() | {name}):
            yield
    finally:
        try:
            _select("pg_advisory_unlock(%s)", name)
        except Error:
            connection.close()  # This frees it too, and leaves the first error to be raised.


def claim(name: str) -> None:
    """Wait for this lock, and hold it for as long as this thread's connection lasts. Its holder
    is the one to hear `ring`."""
    while are_shared():
        with suppress(BusyError):
            _select("pg_advisory_lock(%s)", name)
            connection.connection.execute(f"LISTEN {BELL}")
            return


def claim_if_free(name: str) -> bool:
    return _select("pg_try_advisory_lock(%s)", name)


def ring() -> None:
    if are_shared():
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {BELL}")
    else:
        _bell.set()


def await_ring(seconds: float | None) -> None:
    """Returns at once if it has rung since the last wait."""
    if are_shared():
        list(connection.connection.notifies(timeout=seconds, stop_after=1))
    else:
        _bell.wait(seconds)
        _bell.clear()


def before_transaction() -> AbstractContextManager[None]:
    return nullcontext() if are_shared() else holding(_sqlite_write_lock)


def within_transaction() -> AbstractContextManager[None]:
    """Take PostgreSQL's write lock, so that a service can read, decide and write undisturbed."""
    if not are_shared() or "writers" in _held.get():
        return nullcontext()
    if (owner_id := _owner.get()) is None:
        _select("pg_advisory_xact_lock(%s)", "writers")
    else:
        both = "pg_advisory_xact_lock_shared(%s), pg_advisory_xact_lock(%s)"
        _select(both, "writers", f"writer {owner_id}")
    return _setting(_held, _held.get() | {"writers"})


def _select(calls: str, *names: str) -> Any:
    hashes = (hashlib.blake2b(ascii(name).encode(), digest_size=8).digest() for name in names)
    with connection.cursor() as cursor:
        try:
            cursor.execute(f"SELECT {calls}", [int.from_bytes(h, signed=True) for h in hashes])
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) == LOCK_NOT_AVAILABLE:
                raise BusyError from error
            raise
        return cursor.fetchone()[0]
