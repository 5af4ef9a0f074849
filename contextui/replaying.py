"""`contextui replay`: the real step service, on data that ends with the command."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import connection

from contextui import deployment, server
from contextui.errors import CommandError
from contextui.wording import many
from sessions_app.services.errors import RefusedError

if TYPE_CHECKING:
    from sessions_app.formats.transcripts import Transcript
    from sessions_app.services.replay.scoring import Comparison, Replay

STDIN = Path("-")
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


def run(file: Path, *, autopilot: str | None, config: Path | None, window: int | None) -> "Replay":
    from sessions_app import access
    from sessions_app.services import settings
    from sessions_app.services.imports import files
    from sessions_app.services.replay import config as configs
    from sessions_app.services.replay import scoring

    owner = access.local_user()
    if config:
        with _blaming(config):
            values, remarks = configs.read(files.load(config))
            settings.update_global(owner, values)
        for remark in remarks:
            print(f"{config}: {remark}", file=sys.stderr)
    if window:
        settings.update_global(owner, {"context_window": window})
    with _blaming(file):
        transcript = files.parse(sys.stdin.buffer.read() if file == STDIN else files.load(file))
        _tell_of_skipped(file, transcript)
        return scoring.run(owner, transcript, autopilot=autopilot)


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise CommandError(_printable(f"{file}: {error}")) from None


def _tell_of_skipped(file: Path, transcript: "Transcript") -> None:
    if skipped := transcript.skipped:
        said = f"{file}: unreadable lines skipped: {len(skipped):,}, from line {skipped[0].line}."
        print(_printable(said), file=sys.stderr)


def as_json(replay: "Replay", *, with_view: bool) -> str:
    view = {"transcript": replay.final_view()} if with_view else {}
    return json.dumps(asdict(replay.comparison) | {"triage": asdict(replay.triage)} | view)


def as_text(replay: "Replay", *, with_view: bool) -> str:
    sections = ["\n".join(_table(replay.comparison)), replay.triage.as_text()]
    if with_view:
        sections.append(replay.final_view())
    return _printable("\n\n".join(sections))


def _table(found: "Comparison") -> Iterator[str]:
    assumed = " (assumed; see --window)" if found.window_assumed else ""
    yield f"{many(found.messages, 'message')}, {many(found.requests, 'request')}."
    yield f"Window: {found.window:,} tokens{assumed}."
    prices = f"{found.cache_read_price:g}x to read, {found.cache_write_price:g}x to write"
    yield f"Cache: {prices}. Costs are in tokens at the input price.\n"
    yield ROW.format(
        "autopilot",
        "tokens",
        "cached cost",
        "share",
        "lost evidence",
        "names",
        "lines",
        "over window",
    )
    plain = (f"{found.unmanaged_tokens:,}", f"{found.unmanaged_cost:,}", "100%")
    yield ROW.format("send everything", *plain, *[""] * 4).rstrip()
    for one in found.outcomes:
        bill = (f"{one.tokens:,}", f"{one.cost:,}", f"{one.cost_share:.0%}")
        lost = (f"{share:.1%}" for share in (one.lost, one.names_lost, one.lines_lost))
        yield ROW.format(one.autopilot, *bill, *lost, f"{one.over_window:,}")


def _printable(text: str) -> str:
    """A transcript must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t\u3000\xa0" else "?" for c in text)
