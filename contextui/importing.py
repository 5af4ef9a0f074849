"""`contextui import`. It writes to the database itself, also beside a running server."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from http.client import HTTPException
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from contextui import home, server
from contextui.errors import CommandError
from contextui.wording import many
from sessions_app import access, processes
from sessions_app.services.imports import folders, updates, watching
from sessions_app.services.imports.files import Imported
from sessions_app.services.imports.folders import LogFolder
from sessions_app.services.imports.log_files import LogFile
from sessions_app.services.imports.updates import Update

SHOWN_LINES = 20


def run(paths: Sequence[Path], *, as_json: bool, yes: bool, watch: bool) -> bool:
    """Returns whether all went well."""
    log_folders = [LogFolder(path.absolute()) for path in paths if path.is_dir()]
    if watch and len(log_folders) < len(paths):
        raise CommandError("--watch is for folders, and not for files.")
    log_folders = log_folders if paths else _offered(yes=yes)
    chosen, is_watched = _chosen(log_folders, paths), watch or not paths
    if not (chosen or is_watched):
        raise CommandError(f"There is no transcript in {', '.join(map(str, paths))}.")
    server.open_database()
    processes.collect_rarely()
    results = _with_progress(updates.run(access.local_user(), chosen), chosen)
    done = [_told(update, as_json=as_json) for update in results]
    watching.agree(access.local_user(), log_folders if is_watched else [])
    _tell_server()
    _conclude(done, is_watched=is_watched, as_json=as_json)
    # A folder may well hold other files, but one that was named must import.
    failed = [each for each in done if each.problem and each.log_file.file in paths]
    return not failed and (is_watched or not all(each.problem for each in done))


def _chosen(log_folders: Sequence[LogFolder], paths: Sequence[Path]) -> list[LogFile]:
    named = [log_file for path in paths if not path.is_dir() for log_file in folders.named(path)]
    listed = [log_file for folder in log_folders for log_file in folder.log_files()]
    by_path = {Path(log_file.path).absolute(): log_file for log_file in [*named, *listed, *named]}
    return list(by_path.values())


def _offered(*, yes: bool) -> list[LogFolder]:
    counts = Counter(each.folder for each in folders.found())
    if not counts:
        usual = ", ".join(str(folder.path) for folder in folders.usual())
        raise CommandError(f"There are no sessions in {usual}. Name a file or folder to import.")
    offered = [folder for folder in folders.usual() if folder in counts]
    for folder in offered:
        _tell(f"{folder.harness}: {many(counts[folder], 'session')} in {folder.path}")
    if not yes:
        typer.confirm("Import them, and keep them current (--yes)?", abort=True, err=True)
    return offered


def _with_progress(done: Iterable[Update], chosen: Sequence[LogFile]) -> Iterator[Update]:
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
        task = progress.add_task("Importing", total=sum(log_file.size for log_file in chosen))
        for update in done:
            yield update
            progress.advance(task, update.log_file.size)


def _told(update: Update, *, as_json: bool) -> Update:
    path = update.log_file.path
    if update.problem:
        _tell(f"{path}: {update.problem}")
    for session in update.imported:
        print(json.dumps(asdict(session)) if as_json else _described(session), flush=True)
    for session in update.imported[:1]:
        shown = session.skipped_lines[:SHOWN_LINES]
        for skipped in shown:
            _tell(f"{path}: skipped line {skipped.line}. {skipped.reason}")
        if more := session.skipped - len(shown):
            _tell(f"{path}: skipped {many(more, 'more line')}. {session.missing}".rstrip())
    return update


def _tell_server() -> None:
    """So that its pages and its list of folders are current."""
    if url := home.running_address():
        with suppress(OSError, HTTPException):
            server.ask(url, "/imports/folders", body=b'{"paths": []}', timeout=10)


def _conclude(done: Sequence[Update], *, is_watched: bool, as_json: bool) -> None:
    if deleted := sum(not (each.imported or each.problem) for each in done):
        _tell(
            f"Left out: {many(deleted, 'deleted session')}. Naming a file brings its session back."
        )
    if is_watched and not as_json:
        _tell("While contextui runs, new and grown logs appear by themselves.")
    if any(each.imported for each in done) and not as_json:
        _tell(f"See them with: {'contextui open' if home.running_address() else 'contextui'}")


def _described(session: Imported) -> str:
    facts = [many(session.messages, "message"), many(session.tool_calls, "tool call")]
    if session.added < session.messages:
        facts.append(f"{session.added or 'nothing'} new")
    if session.skipped:
        facts.append(
            "incomplete" if session.missing else f"{many(session.skipped, 'line')} skipped"
        )
    return f"{session.id}  {session.format}  {', '.join(facts)}"


def _tell(text: str) -> None:
    # A file's name or content must not be able to steer the terminal.
    print("".join(c if c.isprintable() else "?" for c in text), file=sys.stderr)
