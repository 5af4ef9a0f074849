"""What holds for a backup's file, whichever database it is of."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from django.db.migrations.loader import MigrationLoader

from contextui import home
from contextui.errors import CommandError

APP = "sessions_app"


class UnsoundError(CommandError):
    def __init__(self, file: Path) -> None:
        super().__init__(f"{file} is damaged, or not a contextui backup. Nothing was changed.")


def new(occasion: str, suffix: str) -> Path:
    folder = home.backup_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{occasion}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}{suffix}"


@contextmanager
def drafting(file: Path) -> Iterator[Path]:
    """Renamed when it is whole, so that half a backup never passes for one."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        yield draft
        # A restore goes on to destroy the original.
        with draft.open("r+b") as written:
            os.fsync(written)
        draft.replace(file)


def require_known(applied: set[str], subject: str) -> None:
    shipped = MigrationLoader(None).disk_migrations
    known = {key for key, found in shipped.items() for key in [key, *found.replaces]}
    if any((APP, name) not in known for name in applied):
        raise CommandError(f"{subject} comes from a newer contextui. Upgrade to open it.")
