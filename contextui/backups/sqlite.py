"""A backup of SQLite is a database file."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from contextui import home
from contextui.backups import files
from contextui.errors import CommandError
from sessions_app.services.errors import is_damage

NAME, SUFFIX, MAGIC = "SQLite", ".sqlite3", b"SQLite format 3\0"


def place() -> str:
    return str(home.folder())


def has_data() -> bool:
    try:
        with closing(sqlite3.connect(home.database_file())) as database:
            return bool(database.execute("SELECT 1 FROM sqlite_master").fetchone())
    except sqlite3.DatabaseError:
        return True


def is_emptied() -> bool:
    """Ask before opening it, which would delete its write-ahead log."""
    return not home.database_file().stat().st_size


def damage() -> str:
    """SQLite's word on the first fault in the database in use. It reads all of it."""
    with closing(sqlite3.connect(home.database_file())) as database:
        return _damage(database)


def _damage(database: sqlite3.Connection) -> str:
    try:
        [verdict] = database.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return "" if verdict == "ok" else verdict.splitlines()[-1]


def make_shrinkable() -> None:
    """A database of 0.1.0 kept the space of all that was deleted. This rewrites it, once."""
    with closing(sqlite3.connect(home.database_file())) as database:
        if database.execute("PRAGMA auto_vacuum").fetchone() == (0,):
            # On a full disk it stays as it is, until the next start.
            with suppress(sqlite3.OperationalError):
                database.executescript(
                    "PRAGMA auto_vacuum=INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"
                )


def snapshot(file: Path) -> None:
    with (
        files.drafting(file) as draft,
        closing(sqlite3.connect(home.database_file())) as source,
        closing(sqlite3.connect(draft)) as copy,
    ):
        source.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # One file, even while it is being read.


def restore(file: Path) -> Path | None:
    with closing(_open_backup(file)) as backup:
        kept = _set_aside() if has_data() else None
        with closing(sqlite3.connect(home.database_file())) as present:
            backup.backup(present)
    return kept


def _open_backup(file: Path) -> sqlite3.Connection:
    if file.samefile(home.database_file()):
        raise CommandError(f"{file} is the database in use, not a backup of it.")
    backup = sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)
    try:
        applied = backup.execute("SELECT name FROM django_migrations WHERE app = ?", [files.APP])
        names = {name for (name,) in applied}
        sound = not _damage(backup)
    except sqlite3.DatabaseError:
        names, sound = set(), False
    if not (names and sound):
        raise files.UnsoundError(file)
    files.require_known(names, str(file))
    return backup


def _set_aside() -> Path:
    present, kept = home.database_file(), files.new("before-restore", SUFFIX)
    try:
        snapshot(kept)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        # Damage is the usual reason to restore, and its bytes may still be worth rescuing.
        for part in list(present.parent.glob(f"{present.name}*")):
            part.replace(f"{kept}{part.name.removeprefix(present.name)}")
        home.prepare()
    return kept
