"""Copies of the database: asked for, or made before anything replaces it."""

import glob
import sqlite3
from pathlib import Path
from types import ModuleType

from django.conf import settings
from django.core.cache import cache
from django.db import Error, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import Timeout
lazy from redis import Redis

from contextui import checks, home
from contextui.backups import files, postgresql, rescue, sqlite
from contextui.errors import CommandError

FAILURES = (OSError, sqlite3.Error, Error)


def save(file: Path, *, rescuing: bool = False) -> list[str]:
    """A running server goes on meanwhile; the copy is of one moment. Returns what it lacks."""
    if file.exists():
        raise CommandError(f"{file} already exists. Name a new file.")
    try:
        if rescuing and _store() is sqlite and not sqlite.is_emptied() and sqlite.damage():
            return rescue.save(file)
        if fault := find_fault():
            raise CommandError(f"No backup was made. {' '.join(fault)}")
        if not _store().has_data():
            raise CommandError(f"There is no data in {_store().place()} yet.")
        _store().snapshot(file)
    except FAILURES as error:
        raise CommandError(f"Cannot write a backup to {file}: {_cause(error)}.") from error
    return []


def restore(file: Path) -> Path | None:
    """Returns where the data that it replaced is kept."""
    checks.redis_answers()
    try:
        with home.server_lock().acquire(timeout=0.5):
            _require_own_kind(file)
            kept = _store().restore(file)
            _empty_redis()
    except Timeout:
        raise CommandError("Stop contextui first, and then restore. Nothing was changed.") from None
    except FAILURES as error:
        raise CommandError(f"Cannot restore {file}: {_cause(error)}.") from error
    return kept


def before_migrating() -> Path | None:
    """Returns the backup, if there is both data and a migration to run on it."""
    executor = MigrationExecutor(connection)
    applied = {name for app, name in executor.loader.applied_migrations if app == files.APP}
    files.require_known(applied, f"The data in {_store().place()}")
    if not (applied and is_behind()):
        return None
    save(file := files.new("before-upgrade", _store().SUFFIX))
    return file


def find_fault(*, thorough: bool = True) -> tuple[str, str] | None:
    """What is wrong with the data, and what can be done. PostgreSQL looks after its own."""
    file = home.database_file()
    if _store() is postgresql or connection.settings_dict["NAME"] != file:
        return None
    kept = sorted(home.backup_folder().glob("*-*.sqlite3"), key=lambda path: path.stat().st_mtime)
    restore = "Stop contextui and run: contextui restore BACKUP"
    restore += f" (the newest automatic one is {kept[-1]})." if kept else "."
    if sqlite.is_emptied():
        afresh = "To start with no data instead, delete the file."
        return f"The database {file} has 0 bytes, so its data is gone.", f"{restore} {afresh}"
    if thorough and (damage := sqlite.damage()):
        return (
            f"The database {file} is damaged: {damage}.",
            f"{restore} Without a backup, first make one of what can still be read: "
            "contextui backup --rescue NEW_FILE",
        )
    return None


def make_shrinkable() -> None:
    if _store() is sqlite:
        sqlite.make_shrinkable()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _store() -> ModuleType:
    return postgresql if connection.vendor == "postgresql" else sqlite


def _require_own_kind(file: Path) -> None:
    other = sqlite if _store() is postgresql else postgresql
    with file.open("rb") as stream:
        if stream.read(len(other.MAGIC)) == other.MAGIC:
            raise CommandError(
                f"{file} looks like a backup of {other.NAME}, but this contextui uses "
                f"{_store().NAME}. Check CONTEXTUI_HOSTS and DATABASE_URL. Nothing was changed."
            )


def _empty_redis() -> None:
    """Our keys name rows by id, and after a restore those ids may go to somebody else."""
    if not settings.REDIS_URL:
        return
    # `cache.clear()` would take other programs' keys too.
    with Redis.from_url(settings.REDIS_URL) as redis:
        for key in redis.scan_iter(f"{glob.escape(cache.make_key(''))}*"):
            redis.delete(key)


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
