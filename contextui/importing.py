"""`contextui import`: each file goes to the running server, or else straight to the database."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

import typer
from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from contextui import home, server
from contextui.errors import CommandError
from contextui.wording import many
from sessions_app import access
from sessions_app.services.errors import RefusedError
from sessions_app.services.imports import files, folders

SHOWN_LINES = 20
PATIENCE_SECONDS = 600


class Source(NamedTuple):
    path: Path
    named: bool  # A folder may well hold other files, but one that was named must import.

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0


def run(paths: Sequence[Path], *, as_json: bool, yes: bool) -> bool:
    """Returns whether all went well."""
    chosen = list(_chosen(paths) if paths else _offered(yes=yes))
    if not chosen:
        raise CommandError(f"There is no transcript in {', '.join(map(str, paths))}.")
    if not home.running_address():
        server.migrate()
    outcomes = {file: _import(file, as_json=as_json) for file in _with_progress(chosen)}
    if any(outcomes.values()) and not as_json:
        command = "contextui open" if home.running_address() else "contextui"
        _tell(f"See them with: {command}")
    return any(outcomes.values()) and all(ok for file, ok in outcomes.items() if file.named)


def _chosen(paths: Sequence[Path]) -> Iterator[Source]:
    named: dict[Path, bool] = {}
    for path in paths:
        for file in folders.within(path) if path.is_dir() else folders.with_subagents(path):
            named[file] = named.get(file) or file == path
    return map(Source._make, named.items())


def _offered(*, yes: bool) -> Iterator[Source]:
    found, usual = folders.found(), folders.usual_folders()
    if not found:
        places = ", ".join(map(str, usual.values()))
        raise CommandError(f"There are no sessions in {places}. Name a file or folder to import.")
    for harness, count in Counter(file.harness for file in found).items():
        _tell(f"{harness}: {many(count, 'session')} in {usual[harness]}")
    if not yes:
        typer.confirm("Import them?", abort=True, err=True)
    return (
        Source(p, named=False) for file in found for p in folders.with_subagents(Path(file.path))
    )


def _with_progress(chosen: Sequence[Source]) -> Iterator[Source]:
    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        *Progress.get_default_columns(),
        DownloadColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        # Otherwise it would draw a piped result on the terminal instead.
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        task = progress.add_task("Importing", total=sum(file.size for file in chosen))
        for file in chosen:
            yield file
            progress.advance(task, file.size)


def _import(file: Source, *, as_json: bool) -> bool:
    try:
        sessions = _deliver(files.load(file.path))
    except RefusedError as error:
        _tell(f"{file.path}: {error}")
        return False
    for session in sessions:
        print(json.dumps(session) if as_json else _described(session), flush=True)
    shown = sessions[0]["skipped_lines"][:SHOWN_LINES]
    for skipped in shown:
        _tell(f"{file.path}: skipped line {skipped['line']}. {skipped['reason']}")
    if more := sessions[0]["skipped"] - len(shown):
        _tell(f"{file.path}: skipped {many(more, 'more line')}.")
    return True


def _deliver(data: bytes) -> list[dict[str, Any]]:
    """A running server keeps sessions in memory, so it must do the writing itself."""
    if url := home.running_address():
        return _upload(url, data)
    with FileLock(home.folder() / "import.lock"):
        return [asdict(session) for session in files.import_file(access.local_user(), data)]


def _upload(url: str, data: bytes) -> list[dict[str, Any]]:
    try:
        status, body = server.ask(url, "/imports", body=data, timeout=PATIENCE_SECONDS)
    except (OSError, HTTPException) as error:
        raise CommandError(f"The server at {url} did not answer: {error}.") from error
    if status == HTTPStatus.OK:
        return json.loads(body)["items"]
    if status == RefusedError.status:
        raise RefusedError(json.loads(body)["detail"])
    raise CommandError(f"The server at {url} answered with status {status}. Run: contextui doctor")


def _described(session: dict[str, Any]) -> str:
    facts = [many(session["messages"], "message"), many(session["tool_calls"], "tool call")]
    if session["added"] < session["messages"]:
        facts.append(f"{session['added'] or 'nothing'} new")
    if session["skipped"]:
        facts.append(f"{many(session['skipped'], 'line')} skipped")
    return f"{session['id']}  {session['format']}  {', '.join(facts)}"


def _tell(text: str) -> None:
    # A file's name or content must not be able to steer the terminal.
    print("".join(c if c.isprintable() else "?" for c in text), file=sys.stderr)
