"""Fills a server through its own interfaces, so that every table has rows.

`python -m tests.faults.stored` saves the result under this version's number in databases/. Run it
for each release that changes the models, and never change the file of a released version.
"""

import gzip
import json
import tempfile
from pathlib import Path

from contextui import __version__
from tests.dialects import ANTHROPIC, CHAT
from tests.harness import Agent, Person
from tests.server import Server
from tests.transcripts import SAMPLES, saved

DATABASES = Path(__file__).parent / "databases"
# What a person would miss, by the path that lists it.
KEPT = {
    "conversation": ("id", "text"),
    "messages": ("id", "text"),
    "records": ("summary", "description", "pinned"),
    "folds": ("id", "source", "summary", "tokens_before", "tokens_after"),
    "notes": ("path", "text"),
    "windows": ("number", "text"),
    "steps": ("revision", "tokens"),
}


def fill(server):
    """Returns the history of the agent of session "s", and the last request that it got."""
    reach = {"url": server.url, "token": server.token, "project": "/shop"}
    agent, person = Agent("s", CHAT, **reach), Person(server.api)
    for request in ("修复购物车", "Add a test", "Tidy up"):
        agent.turn(request)
    server.api("PATCH", "/settings", {"max_injected": 4})
    person.write("Never touch the database", pinned=True)
    person.inject("Answer briefly.")
    person("PUT", "/notes/plan.md", {"text": "1. Fix the cart"})
    person.fold(2, 5, "The cart was fixed.")
    agent.ask("Go on")
    person("POST", "/windows")
    agent.work()
    person("PUT", f"/messages/{person.rows[-1]['id']}/protection", {"protected": True})
    _leave_a_summary_waiting(server, reach)
    headers = {"Authorization": f"Bearer {server.token}"}
    assert server.request("POST", "/api/v1/imports", saved(SAMPLES["codex"]), headers).status == 200
    return {"history": agent.history, "request": agent.step()}


def _leave_a_summary_waiting(server, reach):
    agent = Agent("lender", ANTHROPIC, summarizer=lambda job: "Unused", **reach)
    agent.ask("Look around")
    agent.work()
    agent.work()
    Person(server.api, "lender")("POST", "/compact")


def contents(server):
    return {
        session["id"]: {
            path: [
                [row[n] for n in names]
                for row in Person(server.api, session["id"]).items(f"/{path}")
            ]
            for path, names in KEPT.items()
        }
        for session in server.api("GET", "/sessions")["items"]
    }


def main():
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "home")) as server:
        expected = fill(server) | {"contents": contents(server)}
        server.run("backup", str(backup := Path(folder, "backup"))).check_returncode()
        files = {"sqlite3": backup.read_bytes(), "json": json.dumps(expected).encode()}
    DATABASES.mkdir(exist_ok=True)
    for kind, data in files.items():
        (DATABASES / f"{__version__}.{kind}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
