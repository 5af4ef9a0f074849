"""The folder that holds all of one installation's data. Clients read `token` and `server.json`."""

import json
import os
import secrets
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from contextui.errors import CommandError


def folder() -> Path:
    chosen = os.environ.get("CONTEXTUI_HOME")
    return (
        Path(chosen or platformdirs.user_data_dir("contextui", appauthor=False))
        .expanduser()
        .resolve()
    )


def database_file() -> Path:
    return folder() / "contextui.sqlite3"


def backup_folder() -> Path:
    return folder() / "backups"


def token_file() -> Path:
    return folder() / "token"


def address_file() -> Path:
    return folder() / "server.json"


def prepare() -> None:
    """Make whatever is missing, readable by its owner only."""
    try:
        _prepare()
    except OSError as error:
        raise CommandError(
            f"Cannot keep data in {folder()}: {error.strerror}. "
            "Set CONTEXTUI_HOME to a folder that you can write to."
        ) from error


def _prepare() -> None:
    folder().mkdir(parents=True, exist_ok=True)
    # A folder that already holds something may be shared on purpose; our files are private anyway.
    if not any(folder().iterdir()):
        folder().chmod(0o700)
    # Two first runs at once must agree on one token.
    with FileLock(folder() / "prepare.lock"):
        if not (token_file().exists() and token_file().read_bytes().strip()):
            write_privately(token_file(), secrets.token_hex(32))
        # SQLite would make it readable by everyone, and gives its journal the same mode.
        if not database_file().exists():
            database_file().touch(mode=0o600)
            # This also writes its header, so an empty file can only mean that data was lost.
            with closing(sqlite3.connect(database_file())) as database:
                database.execute("PRAGMA auto_vacuum=INCREMENTAL")
        if database_file().stat().st_mode & 0o077:  # It was copied here, or made by hand.
            database_file().chmod(0o600)


def server_lock() -> FileLock:
    """Held by the running server. The system releases it however that process ends."""
    return FileLock(folder() / "server.lock")


def publish_address(url: str) -> None:
    write_privately(address_file(), json.dumps({"url": url, "pid": os.getpid()}))


def published_address() -> str | None:
    try:
        return json.loads(address_file().read_bytes())["url"]
    except FileNotFoundError:
        return None


def running_address() -> str | None:
    """Where this home's server listens, if it has one. Waits for one that is still starting."""
    while _is_running():
        if url := published_address():
            return url
        time.sleep(0.05)
    return None


def _is_running() -> bool:
    try:
        with server_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True


def write_privately(path: Path, text: str) -> None:
    """Write by renaming, so that a client never reads half a file."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(text.encode())
    Path(draft.name).replace(path)
