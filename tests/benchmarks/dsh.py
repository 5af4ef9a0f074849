"""The plugin's share of a pre-step, inside real DSH with a scripted model."""

import tempfile
from pathlib import Path

from tests.benchmarks import common
from tests.benchmarks.common import p50, row
from tests.harnesses.dsh.dsh import Dsh
from tests.harnesses.dsh.model import Model, call, say

STEPS = 20


def measure(size, folder):
    folder.mkdir()
    with common.running() as server, Model() as model:
        dsh, log = Dsh(folder, model, server.home), folder / "times"
        config, dsh.config = dsh.config | {"size": size, "times": str(log)}, None
        clock = str(Path(__file__).with_name("dsh_clock.js"))
        dsh.rows.append({"insert": [{"id": "contextui", "name": clock, "config": config}]})
        server.api("PATCH", "/settings", {"summarize": False})
        try:
            dsh.ask("Hello")
            reads = [[call("read", file_path="notes.txt", limit=n + 1)] for n in range(STEPS)]
            dsh.ask("Go on", *reads, [say("Done.")])
        finally:
            dsh.stop()
        assert server.api("GET", "/sessions/s/messages?limit=0")["count"] > size + STEPS
    _, first, *times = map(float, log.read_text().split())
    row(f"{size:,}", p50(times), first)


if __name__ == "__main__":
    row("messages", "p50", "first sync")
    with tempfile.TemporaryDirectory() as scratch:
        for size in common.sizes():
            measure(size, Path(scratch) / str(size))
