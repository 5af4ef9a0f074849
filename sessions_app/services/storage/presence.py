"""SQLite goes on writing to files that have been deleted, and all of it is gone at the restart."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from django.utils.translation import gettext as _

_opened: dict[str, os.stat_result] = {}
_kept: list[sqlite3.Connection] = []
_lending = threading.Lock()  # Two threads on one connection would get each other's rows.


def remember() -> None:
    """At the server's start. This thread's connection stays open, and keeps the log in place."""
    if connection.vendor == "sqlite":
        connection.introspection.table_names()
        database = connection.settings_dict["NAME"]
        _opened.update({name: Path(name).stat() for name in (str(database), f"{database}-wal")})
        _kept.append(connection.connection)
        # Otherwise a new thread would put an empty database in the place of a lost one.
        connection.settings_dict["OPTIONS"]["database"] = f"{Path(database).as_uri()}?mode=rw"


@contextmanager
def reading() -> Iterator[None]:
    """A thread that can no longer open the database borrows the connection that still has it."""
    if connection.connection or not loss():
        yield
        return
    with _lending:
        connection.connection, connection.autocommit = _kept[0], True
        try:
            yield
        finally:
            connection.connection = None


def loss() -> str:
    """Why nothing can be stored any more, if that is so."""
    for name, opened in _opened.items():
        try:
            now = Path(name).stat()
        except OSError:
            now = None
        if not (now and os.path.samestat(now, opened) and (now.st_size or name.endswith("-wal"))):
            return _(
                "{file} was deleted or replaced while contextui ran, so no change can be stored. "
                "If it was moved, move it back. Otherwise export what you need and then restart "
                "contextui."
            ).format(file=name)
    return ""
