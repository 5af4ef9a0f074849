"""`contextui replay`: the real step service, on data that ends with the command."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from django.db import connection

from contextui import deployment, server
from contextui.errors import CommandError
from contextui.wording import many, printable
from sessions_app.engine.cost import dollars
from sessions_app.services.errors import RefusedError
lazy from sessions_app import access
lazy from sessions_app.formats.transcripts import Transcript
lazy from sessions_app.services import settings
lazy from sessions_app.services.imports import files, folders, log_files
lazy from sessions_app.services.replay import config as configs
lazy from sessions_app.services.replay import scoring
lazy from sessions_app.services.replay.scoring import Comparison, Replay

STDIN = Path("-")
UNPRICED = "The model is unpriced, so costs are in tokens at its input price."
ROW = "{:<16}{:>13}{:>13}{:>7}{:>15}{:>7}{:>7}{:>13}"


@contextmanager
def scratch_home() -> Iterator[None]:
    """Load Django with nothing of the user's: no data, no settings and no summary endpoint."""
    with tempfile.TemporaryDirectory(prefix="contextui-replay-") as folder:
        os.environ.update(CONTEXTUI_HOME=folder, CONTEXTUI_SUMMARY_URL="")
        os.environ.update(dict.fromkeys(deployment.VARIABLES, ""))
        server.set_up()
        # However the command ends, no copy of the conversation stays on disk.
        connection.settings_dict["NAME"] = ":memory:"
        server.migrate()
        yield


def configure(config: Path | None, window: int | None) -> None:
    if config:
        with _blaming(config):
            values, remarks = configs.read(files.load(config))
            settings.update_global(access.local_user(), values)
        for remark in remarks:
            print(f"{config}: {remark}", file=sys.stderr)
    if window:
        settings.update_global(access.local_user(), {"context_window": window})


def run(file: Path, *, autopilot: str | None) -> Replay:
    with _blaming(file):
        return scoring.run(access.local_user(), _read(file), autopilot=autopilot)


def run_folder(folder: Path, *, autopilot: str | None, as_json: bool) -> Iterator[str]:
    """A line for each transcript as it is done, and as text a last one for all."""
    done: list[Comparison] = []
    for file in folders.LogFolder(folder).files():
        name = file.relative_to(folder).as_posix()
        try:
            recording = scoring.Recording(_read(file))
            done.append(scoring.compare(access.local_user(), recording, autopilot=autopilot))
        except RefusedError as error:
            print(printable(f"{name}: {error}"), file=sys.stderr)
            continue
        if len(done) == 1 and not as_json:
            yield _cells(["charged", *(one.autopilot for one in done[0].outcomes)], "")
        yield json.dumps({"file": name} | asdict(done[-1])) if as_json else _sum(done[-1:], name)
    if not done:
        raise CommandError(f"There is no transcript to replay in {folder}.")
    if not as_json and (priced := [c for c in done if c.measured and c.unmanaged_usd]):
        yield _sum(priced, f"the {many(len(priced), 'session')} with usage and prices")


def _sum(compared: list[Comparison], name: str) -> str:
    if not (charged := sum(found.unmanaged_usd or 0 for found in compared if found.measured)):
        return _cells(["", *(f"{one.cost_share:.0%}" for one in compared[0].outcomes)], name)
    modes = zip(*(found.outcomes for found in compared), strict=True)
    costs = [sum(one.usd or 0 for one in mode) for mode in modes]
    return _cells([dollars(charged), *(f"{dollars(c)} {c / charged:4.0%}" for c in costs)], name)


def _cells(cells: list[str], name: str) -> str:
    return printable(f"{''.join(cell.rjust(16) for cell in cells)}  {name}".rstrip())


def _read(file: Path) -> Transcript:
    text = (
        files.unpack(sys.stdin.buffer.read()) if file == STDIN else log_files.LogFile(file).read()
    )
    transcript = files.parse(text)
    _tell_of_skipped(file, transcript)
    return transcript


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise CommandError(printable(f"{file}: {error}")) from None


def _tell_of_skipped(file: Path, transcript: Transcript) -> None:
    if missing := files.missing(transcript.skipped):
        print(printable(f"{file}: {missing}"), file=sys.stderr)
    if skipped := transcript.skipped:
        said = f"{file}: unreadable lines skipped: {len(skipped):,}, from line {skipped[0].line}."
        print(printable(said), file=sys.stderr)


def as_json(replay: Replay, *, with_view: bool) -> str:
    view = {"transcript": replay.final_view()} if with_view else {}
    return json.dumps(asdict(replay.comparison) | {"triage": asdict(replay.triage)} | view)


def as_text(replay: Replay, *, with_view: bool) -> str:
    sections = ["\n".join(_table(replay.comparison)), replay.triage.as_text()]
    if with_view:
        sections.append(replay.final_view())
    return printable("\n\n".join(sections))


def _table(found: Comparison) -> Iterator[str]:
    assumed = " (assumed; see --window)" if found.window_assumed else ""
    yield f"{many(found.messages, 'message')}, {many(found.requests, 'request')}."
    yield f"Window: {found.window:,} tokens{assumed}."
    if not found.measured:
        yield "The file has no usage, so sizes are estimates and the cache never lapses."
    if any(one.tokens > found.unmanaged_tokens * 1.01 for one in found.outcomes):
        yield "The real requests shrank at times, as by a compaction. Replayed ones do not."
    is_priced = found.unmanaged_usd is not None
    yield "Costs are at list prices.\n" if is_priced else f"{UNPRICED}\n"
    yield ROW.format(
        "autopilot", "tokens", "cost", "share", "lost evidence", "names", "lines", "over window"
    )
    plain = (
        f"{found.unmanaged_tokens:,}",
        _cost(found.unmanaged_usd, found.unmanaged_cost),
        "100%",
    )
    yield ROW.format(
        "as charged" if found.measured else "send everything", *plain, *[""] * 4
    ).rstrip()
    for one in found.outcomes:
        bill = (f"{one.tokens:,}", _cost(one.usd, one.cost), f"{one.cost_share:.0%}")
        lost = (f"{share:.1%}" for share in (one.lost, one.names_lost, one.lines_lost))
        yield ROW.format(one.autopilot, *bill, *lost, f"{one.over_window:,}")


def _cost(usd: float | None, in_tokens: int) -> str:
    return f"{in_tokens:,}" if usd is None else dollars(usd)
