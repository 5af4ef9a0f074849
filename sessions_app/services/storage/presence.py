"""SQLite goes on writing to files that have been deleted, and all of it is gone at the restart."""

import os
from pathlib import Path

from django.db import connection
from django.utils.translation import gettext as _

_opened: dict[str, os.stat_result] = {}


def remember() -> None:
    """At the server's start. This thread's connection stays open, and keeps the log in place."""
    if connection.vendor == "sqlite":
        connection.introspection.table_names()
        database = connection.settings_dict["NAME"]
        _opened.update({name: Path(name).stat() for name in (str(database), f"{database}-wal")})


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
                "Put it back, or export what you need and then restart contextui."
            ).format(file=name)
    return ""
