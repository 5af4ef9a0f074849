"""Finding the server, and starting it if this home has none."""

import os
import re
import subprocess
import sys
import time
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from contextui import home
from contextui_client.connection import Connection

PATIENCE, TIMEOUT = 60, 3
# The agent's credentials are in this environment, and the server has no use for them.
SECRET = re.compile(r"(?!CONTEXTUI_|PG).*(?:KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|HEADERS)")
DETACHED: dict[str, Any] = {"start_new_session": True, "stdin": subprocess.DEVNULL}
if sys.platform == "win32":
    DETACHED["creationflags"] = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP


def address() -> str | None:
    return os.environ.get("CONTEXTUI_URL", "").rstrip("/") or home.running_address()


def get(path: str) -> Any:
    """What the API answers, or else None."""
    with suppress(Exception), closing(Connection(None, None, TIMEOUT)) as connection:
        return connection.call("GET", path)
    return None


def log_file() -> Path:
    return home.folder() / "server.log"


def ensure() -> str | None:
    """Its address, unless it could not be started. It stays when the agent has ended."""
    home.prepare()
    if running := address():
        return running
    # The last port keeps bookmarks working; any free one will do if that is taken.
    last = home.published_address()
    home.address_file().unlink(missing_ok=True)
    for port in (["--port", str(urlsplit(last).port)] if last else [], ["--port", "0"]):
        if started := _start(port):
            return started
    return None


def _start(options: list[str]) -> str | None:
    log_file().touch(mode=0o600)
    with log_file().open("ab") as log:
        server = _detach(["serve", "--no-browser", *options], errors=log)
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and not home.published_address() and time.monotonic() < deadline:
        time.sleep(0.02)
    return home.running_address()


def open_in_browser(link: str) -> None:
    if os.environ.get("CONTEXTUI_URL"):
        webbrowser.open(link)
    else:
        _detach(["open", urlsplit(link).path], errors=subprocess.DEVNULL)


def _detach(arguments: list[str], *, errors: Any) -> subprocess.Popen[bytes]:
    environment = {name: value for name, value in os.environ.items() if not SECRET.match(name)}
    return subprocess.Popen(
        [sys.executable, "-m", "contextui", *arguments],
        cwd=home.folder(),  # `python -m` would import from the agent's project
        env=environment | {"CONTEXTUI_HOME": str(home.folder())},
        stdout=subprocess.DEVNULL,  # It would hold the token.
        stderr=errors,
        **DETACHED,
    )
