"""The checks of `contextui doctor`. Each says what it found, and how to fix a failure."""

import os
import shutil
from collections.abc import Iterator
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db import connection
from rich.filesize import decimal

from contextui import backups, home, server
from contextui.dsh import clashes, install, program
from contextui.errors import CommandError
lazy from contextui.gateway import checkup
lazy from sessions_app.services.storage import space
lazy from sessions_app.tools import TOOLS

CONNECT = "Run: contextui connect dsh"
RESTART = "Stop the server and run: contextui"
NAME_SERVER = "Check CONTEXTUI_URL. A team's Account page shows it with each new token."
NAME_TOKEN = "Set CONTEXTUI_TOKEN to a token of that server. A team's Account page makes one."
UPGRADE = "Install DSH 0.2.1 or later, or name another copy with --dsh."


class Diagnosis(NamedTuple):
    topic: str
    detail: str
    fix: str = ""


def examine(dsh: str | None) -> Iterator[Diagnosis]:
    yield from _server()
    if connection.vendor == "sqlite":
        yield _data()
    yield from _agents()
    if not install.dsh_home().exists():
        yield Diagnosis("DSH", f"Not in use: there is no {install.dsh_home()}.")
        return
    yield _plugin()
    if dsh is None:
        yield Diagnosis("DSH", "There is no dsh on your PATH to check.", "Name it with --dsh.")
        return
    yield _features(dsh)
    yield from _clashes(dsh)


def _server() -> Iterator[Diagnosis]:
    """The one that an agent started from this shell would reach."""
    named, token = os.environ.get("CONTEXTUI_URL"), os.environ.get("CONTEXTUI_TOKEN", "")
    url = named or home.running_address()
    if url is None:
        yield Diagnosis("Server", f"Not running on {home.folder()}.", "Run: contextui")
    elif not urlsplit(url).hostname:
        yield Diagnosis("Server", f"{url} is not an address.", NAME_SERVER)
    elif not token and urlsplit(url).hostname not in server.LOOPBACK:
        yield Diagnosis("Token", f"There is none for {url}.", NAME_TOKEN)
    else:
        yield from _answer(url, token, fix=NAME_SERVER if named else RESTART)


def _data() -> Diagnosis:
    if fault := backups.find_fault():
        return Diagnosis("Data", *fault)
    sizes = (space.of_database(), sum(backup.size for backup in space.backups()))
    return Diagnosis("Data", "Sound. It takes {}, and its backups {}.".format(*map(decimal, sizes)))


def _agents() -> Iterator[Diagnosis]:
    yield from (Diagnosis(*finding) for finding in checkup.findings())


def _answer(url: str, token: str, *, fix: str) -> Iterator[Diagnosis]:
    try:
        status, _ = server.ask(url, "/settings", token=token, timeout=10)
    except (OSError, HTTPException) as error:
        yield Diagnosis("Server", f"{url} does not answer: {error}.", fix)
        return
    if status not in (HTTPStatus.OK, HTTPStatus.UNAUTHORIZED):
        yield Diagnosis("Server", f"{url} answers with status {status}.", fix)
        return
    yield Diagnosis("Server", f"Running at {url}.")
    if status == HTTPStatus.OK:
        yield Diagnosis("Token", "Accepted.")
    elif token or fix != RESTART:
        yield Diagnosis("Token", "Refused.", NAME_TOKEN)
    else:
        yield Diagnosis("Token", f"{home.token_file()} has changed since the server began.", fix)


def _plugin() -> Diagnosis:
    try:
        row = install.row()
    except CommandError as error:
        return Diagnosis("Plugin", str(error), "Correct the file.")
    if row is None:
        return Diagnosis("Plugin", f"{install.patch_file()} has no contextui row.", CONNECT)
    if not install.is_current():
        return Diagnosis("Plugin", "Its files are missing, or from another version.", CONNECT)
    if fault := _fault_in(row):
        fix = f"Correct it in {install.patch_file()}, or disconnect and connect again."
        return Diagnosis("Plugin", fault, fix)
    return Diagnosis("Plugin", f"Connected in {install.patch_file()}.")


def _fault_in(row: dict[str, Any]) -> str:
    config = row["config"] if isinstance(row.get("config"), dict) else {}
    command = config.get("command")
    if row.get("disabled") is True:
        return "Its row is disabled."
    if not (install.dsh_home() / str(row.get("name"))).is_file():
        return f"Its row names {row.get('name')}, which is not a file."
    if Path(str(config.get("home"))).expanduser().resolve() != home.folder():
        return f"Its home is {config.get('home')}, but this command's is {home.folder()}."
    runs = isinstance(command, list) and command and shutil.which(str(command[0]))
    if config.get("autostart", True) and not runs:
        return f"Its command {command} cannot be run, so DSH cannot start the server."
    return ""


def _features(dsh: str) -> Diagnosis:
    try:
        program.require_features(dsh)
    except CommandError as error:
        return Diagnosis("DSH", str(error), UPGRADE)
    return Diagnosis("DSH", f"{dsh} has every feature that the plugin needs.")


def _clashes(dsh: str) -> Iterator[Diagnosis]:
    profiles = sorted(path.parent for path in install.dsh_home().glob("profiles/*/package.json"))
    found: dict[str, str] = {}
    # DSH makes a profile at its first use. Until then any one shows the home's own rows.
    for profile in profiles or [install.dsh_home() / "profiles" / "web"]:
        try:
            rows = program.rows(dsh, install.dsh_home(), profile.name)
        except CommandError as error:
            found[str(error)] = "Correct the file that DSH names."
            continue
        fix = f"Add `- {{id: ITS_ID, disabled: true}}` at the end of {install.patch_file()}."
        found |= dict.fromkeys(clashes.find(rows, profile, TOOLS), fix)
    yield from (Diagnosis("Clashes", detail, fix) for detail, fix in found.items())
    if not found:
        yield Diagnosis("Clashes", "No other plugin has our tools or rewrites the history.")
