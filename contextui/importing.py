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
from sessions_app.services.imports.folders import Place
from sessions_app.services.imports.sources import Source
from sessions_app.services.imports.updates import Outcome

SHOWN_LINES = 20


def run(paths: Sequence[Path], *, as_json: bool, yes: bool, watch: bool) -> bool:
    """Returns whether all went well."""
    places = [Place(path.absolute()) for path in paths if path.is_dir()]
    if watch and len(places) < len(paths):
        raise CommandError("--watch is for folders, and not for files.")
    places = places if paths else _offered(yes=yes)
    chosen, is_watched = _chosen(places, paths), watch or not paths
    if not (chosen or is_watched):
        raise CommandError(f"There is no transcript in {', '.join(map(str, paths))}.")
    server.open_database()
    processes.collect_rarely()
    outcomes = _with_progress(updates.run(access.local_user(), chosen), chosen)
    done = [_told(outcome, as_json=as_json) for outcome in outcomes]
    watching.agree(access.local_user(), places if is_watched else [])
    _tell_server()
    _conclude(done, is_watched=is_watched, as_json=as_json)
    # A folder may well hold other files, but one that was named must import.
    failed = [each for each in done if each.problem and each.source.file in paths]
    return not failed and (is_watched or not all(each.problem for each in done))


def _chosen(places: Sequence[Place], paths: Sequence[Path]) -> list[Source]:
    named = [source for path in paths if not path.is_dir() for source in folders.named(path)]
    listed = [source for place in places for source in place.sources()]
    by_path = {Path(source.path).absolute(): source for source in [*named, *listed, *named]}
    return list(by_path.values())


def _offered(*, yes: bool) -> list[Place]:
    counts = Counter(each.place for each in folders.found())
    if not counts:
        places = ", ".join(str(place.path) for place in folders.usual())
        raise CommandError(f"There are no sessions in {places}. Name a file or folder to import.")
    offered = [place for place in folders.usual() if place in counts]
    for place in offered:
        _tell(f"{place.harness}: {many(counts[place], 'session')} in {place.path}")
    if not yes:
        typer.confirm("Import them, and keep them current?", abort=True, err=True)
    return offered


def _with_progress(outcomes: Iterable[Outcome], chosen: Sequence[Source]) -> Iterator[Outcome]:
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
        task = progress.add_task("Importing", total=sum(source.size for source in chosen))
        for outcome in outcomes:
            yield outcome
            progress.advance(task, outcome.source.size)


def _told(outcome: Outcome, *, as_json: bool) -> Outcome:
    path = outcome.source.path
    if outcome.problem:
        _tell(f"{path}: {outcome.problem}")
    for session in outcome.imported:
        print(json.dumps(asdict(session)) if as_json else _described(session), flush=True)
    for session in outcome.imported[:1]:
        shown = session.skipped_lines[:SHOWN_LINES]
        for skipped in shown:
            _tell(f"{path}: skipped line {skipped.line}. {skipped.reason}")
        if more := session.skipped - len(shown):
            _tell(f"{path}: skipped {many(more, 'more line')}. {session.missing}".rstrip())
    return outcome


def _tell_server() -> None:
    """So that its pages and its list of folders are current."""
    if url := home.running_address():
        with suppress(OSError, HTTPException):
            server.ask(url, "/imports/folders", body=b'{"paths": []}', timeout=10)


def _conclude(done: Sequence[Outcome], *, is_watched: bool, as_json: bool) -> None:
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
