"""Claude Code's status line: the user's own, and below it how full the context is."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import desk_client

CELLS = 10


def line(meter: Any, link: str | None) -> str:
    if not link:
        return "contextui is not running"
    words = ["contextui"]
    if meter and (limit := meter["limit"]):
        full = min(round(meter["tokens"] / limit * CELLS), CELLS)
        words += ["▰" * full + "▱" * (CELLS - full), f"{meter['tokens'] / limit:.0%}"]
        words += [f"of {limit / 1000:,.0f}k"]
    elif meter:
        words += [f"{meter['tokens']:,} tokens"]
    if meter and meter["queued"]:
        words += [f"· {meter['queued']} queued"]
    return f"{' '.join(words)} · \x1b]8;;{link}\x07open\x1b]8;;\x07 with /ctx"


def main(desk: str) -> None:
    told, shown = sys.stdin.buffer.read(), list[bytes]()
    if own := Path(desk).with_name("status-line").read_text("utf-8"):
        shell = [shutil.which("bash") or "sh", "-c", own]
        shown += subprocess.run(
            shell, input=told, capture_output=True, check=False
        ).stdout.splitlines()
    with suppress(OSError, ValueError, LookupError):
        session = {"session": json.loads(told)["session_id"]}
        shown.append(line(**desk_client.ask(desk, "status", session, timeout=1)).encode())
    sys.stdout.buffer.write(b"\n".join(shown))


if __name__ == "__main__":
    main(sys.argv[1])
