"""A sound backup of what can still be read in a damaged SQLite database.

A session with a hole in it would be of no use, so each is copied whole or not at all.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from contextui import home
from contextui.backups import files
from sessions_app.services.errors import is_disk_full

SESSIONS = "sessions_app_session"
SCHEMA = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid"


def save(file: Path) -> list[str]:
    """Returns what was lost."""
    with (
        files.drafting(file) as draft,
        closing(sqlite3.connect(home.database_file())) as source,
        closing(sqlite3.connect(draft)) as copy,
    ):
        source.execute("BEGIN")  # One moment, beside a running server.
        schema = source.execute(SCHEMA).fetchall()
        copy.executescript(";".join(sql for _, _, sql in schema))
        tables = [name for kind, name, _ in schema if kind == "table"]
        owned = [table for table in tables if "session_id" in _columns(copy, table)]
        lost = [f"rows of {t}" for t in tables if t not in owned and not _copy(source, copy, t)]
        sessions = copy.execute(f"SELECT id, key FROM {SESSIONS}").fetchall()
        for pk, key in [*sessions, (None, None)]:
            copied = [_copy(source, copy, table, "WHERE session_id IS ?", pk) for table in owned]
            if not all(copied):
                lost.append(f"the session {key}" if pk else "pins of deleted sessions")
                _drop(copy, pk)
        _tidy(copy)
        copy.commit()
    return lost


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _copy(
    source: sqlite3.Connection,
    copy: sqlite3.Connection,
    table: str,
    where: str = "",
    *values: object,
) -> bool:
    """Whether all such rows could be read, by an index or else without one."""
    marks = ", ".join("?" * len(_columns(copy, table)))
    for way in ("", "NOT INDEXED"):
        try:
            rows = source.execute(f'SELECT * FROM "{table}" {way} {where}', values)
            copy.executemany(f'INSERT OR IGNORE INTO "{table}" VALUES ({marks})', rows)
        except sqlite3.DatabaseError as error:
            if is_disk_full(error):
                raise
        else:
            return True
    return False


def _drop(copy: sqlite3.Connection, session: int | None) -> None:
    """Its pins stay."""
    copy.execute(
        "UPDATE sessions_app_record SET session_id = NULL, items = '[]'"
        " WHERE session_id = ? AND id IN (SELECT record_id FROM sessions_app_pin)",
        [session],
    )
    copy.execute(f"DELETE FROM {SESSIONS} WHERE id = ?", [session])


def _tidy(copy: sqlite3.Connection) -> None:
    while orphans := copy.execute("PRAGMA foreign_key_check").fetchall():
        for table, row, *_ in orphans:
            copy.execute(f'DELETE FROM "{table}" WHERE rowid = ?', [row])
    # So that the next import reads the lost sessions' logs again.
    if _columns(copy, "sessions_app_lastimport"):
        copy.execute("DELETE FROM sessions_app_lastimport")
