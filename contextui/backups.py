"""Copies of the SQLite database: asked for, or made before anything replaces it."""

import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from filelock import Timeout

from contextui import home
from contextui.errors import CommandError

APP = "sessions_app"


def save(file: Path) -> None:
    """A running server goes on meanwhile; the copy is of one moment."""
    _require_sqlite("pg_dump --format=custom --file=FILE")
    if file.exists():
        raise CommandError(f"{file} already exists. Name a new file.")
    if not home.database_file().stat().st_size:
        raise CommandError(f"There is no data in {home.folder()} yet.")
    try:
        _snapshot(file)
    except (OSError, sqlite3.Error) as error:
        raise CommandError(f"Cannot write a backup to {file}: {_cause(error)}.") from error


def restore(file: Path) -> Path | None:
    """Returns where the data that it replaced is kept."""
    _require_sqlite("pg_restore --clean FILE --dbname")
    try:
        with home.server_lock().acquire(timeout=0.5), closing(_open_backup(file)) as backup:
            kept = _set_aside()
            with closing(sqlite3.connect(home.database_file())) as present:
                backup.backup(present)
    except Timeout:
        raise CommandError("Stop contextui first, and then restore. Nothing was changed.") from None
    except (OSError, sqlite3.Error) as error:
        raise CommandError(f"Cannot restore {file}: {_cause(error)}.") from error
    return kept


def before_migrating() -> Path | None:
    """Returns the backup, if there is both data and a migration to run on it."""
    executor = MigrationExecutor(connection)
    applied = {name for app, name in executor.loader.applied_migrations if app == APP}
    _require_known(applied, f"The data in {home.folder()}")
    pending = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if not (applied and pending and connection.vendor == "sqlite"):
        return None
    save(file := _new_file("before-upgrade"))
    return file


def _require_sqlite(command: str) -> None:
    if connection.vendor != "sqlite":
        raise CommandError(
            f'Your data is in PostgreSQL. Use its own tool: {command} "$DATABASE_URL"'
        )


def _require_known(applied: set[str], subject: str) -> None:
    shipped = MigrationLoader(None).disk_migrations
    known = {key for key, found in shipped.items() for key in [key, *found.replaces]}
    if any((APP, name) not in known for name in applied):
        raise CommandError(f"{subject} comes from a newer contextui. Upgrade to open it.")


def _snapshot(file: Path) -> None:
    """Renamed when it is whole, so that half a backup never passes for one."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        with (
            closing(sqlite3.connect(home.database_file())) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            source.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")  # One file, even while it is being read.
        draft.replace(file)


def _open_backup(file: Path) -> sqlite3.Connection:
    if file.samefile(home.database_file()):
        raise CommandError(f"{file} is the database in use, not a backup of it.")
    backup = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
    try:
        rows = backup.execute("SELECT name FROM django_migrations WHERE app = ?", [APP]).fetchall()
        sound = backup.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        rows, sound = [], False
    if not (rows and sound):
        raise CommandError(f"{file} is damaged, or not a contextui backup. Nothing was changed.")
    _require_known({name for (name,) in rows}, str(file))
    return backup


def _set_aside() -> Path | None:
    present = home.database_file()
    if not present.stat().st_size:
        return None
    kept = _new_file("before-restore")
    try:
        _snapshot(kept)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        # Damage is the usual reason to restore, and its bytes may still be worth rescuing.
        for part in list(present.parent.glob(f"{present.name}*")):
            part.replace(f"{kept}{part.name.removeprefix(present.name)}")
        home.prepare()
    return kept


def _new_file(occasion: str) -> Path:
    folder = home.folder() / "backups"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{occasion}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite3"


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
