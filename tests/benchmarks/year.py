"""A year of logs through the command: 1 GB of copies of a folder's transcripts, with other ids.

python -m tests.benchmarks.year FOLDER
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks import common
from tests.benchmarks.common import row, timed
from tests.benchmarks.interfaces import call
from tests.transcripts import Claude, saved

SIZE, IDLE_SECONDS = 10**9, 20
IDS = re.compile(rb'[0-9a-f]{4}(?=-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)|(?<="msg_)\w{4}')


def fill(logs, originals):
    datas = [path.read_bytes() for path in originals]
    return sum(
        (logs / f"{copy}-{number}.jsonl").write_bytes(IDS.sub(b"%04x" % copy, data))
        for copy in range(SIZE // sum(map(len, datas)) + 1)
        for number, data in enumerate(datas)
    )


def parse(logs):
    for path in logs.iterdir():
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                json.loads(line)


def bring(server, logs):
    command = [sys.executable, "-m", "contextui", "import", "--watch", logs]
    subprocess.run(command, env=server.env, check=True, capture_output=True)


def grown(server, logs):
    """From a new turn in a long log to its session having it."""
    log, path = Claude("growing"), logs / "growing.jsonl"
    for number in range(5000):
        log.turn(f"Request {number}: {common.text(200)}")
    path.write_bytes(saved(log))
    bring(server, logs)
    time.sleep(IDLE_SECONDS)  # The server has seen the new file too.
    before, written = server.api("GET", "/sessions/growing")["length"], len(log)
    log.turn("A zeppelin")
    with path.open("ab") as file:
        file.write(saved(log[written:]))

    def wait():
        while server.api("GET", "/sessions/growing")["length"] == before:
            time.sleep(0.05)

    row(f"a new turn in a watched log of {path.stat().st_size / 1e6:.0f} MB", timed(wait))


def idle(server):
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    row(f"CPU in {IDLE_SECONDS} idle seconds", (sum(process.cpu_times()[:2]) - before) * 1000)


def erase(server):
    def size():
        return f"{server.api('GET', '/storage')['database'] / 1e6:.1f} MB"

    row("database", size())
    while sessions := server.api("GET", "/sessions?limit=1")["items"]:
        server.api("DELETE", f"/sessions/{sessions[0]['id']}")
    row("with every session deleted", size())


def main(folder):
    with tempfile.TemporaryDirectory() as name, common.running() as server:
        logs = Path(name)
        size = fill(logs, sorted(folder.rglob("*.jsonl")))
        row("logs", f"{len(list(logs.iterdir()))} files", f"{size / 1e6:.0f} MB")
        row("json.loads of each line", timed(lambda: parse(logs)))
        row("first import", timed(lambda: bring(server, logs)))
        row("sessions", str(server.api("GET", "/sessions?limit=0")["count"]))
        row("unchanged", timed(lambda: bring(server, logs)))
        grown(server, logs)
        search = "/api/v1/search?query=no-such-zeppelin"
        row("an absent word, in all sessions", timed(lambda: call(server, "GET", search)))
        idle(server)
        erase(server)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
