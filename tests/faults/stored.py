"""Fills a server through its own interfaces, so that every table has rows.

`python -m tests.faults.stored` saves the result in databases/, under this version's number and
commit. Run it for each release, and never change a file that is there.
"""

import gzip
import json
import subprocess
import tempfile
from pathlib import Path

from contextui import __version__
from tests.dialects import ANTHROPIC, CHAT
from tests.harness import OUTPUT, Agent, Person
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
    agent.ctx.charge({"prompt_tokens": 90, "completion_tokens": 9}, model="gpt-5")
    person("PUT", "/notes/plan.md", {"text": "1. Fix the cart"})
    person.fold(2, 5, "The cart was fixed.")
    agent.ask("Go on")
    person("POST", "/windows")
    agent.work()
    person("PUT", f"/messages/{person.rows[-1]['id']}/protection", {"protected": True})
    _leave_a_summary_waiting(server, reach)
    long = _hand_off_again_and_again(server, reach)
    headers = {"Authorization": f"Bearer {server.token}"}
    assert server.request("POST", "/api/v1/imports", saved(SAMPLES["codex"]), headers).status == 200
    if "CONTEXTUI_HOSTS" not in server.env:  # A team's server reads no folder.
        _watch_a_folder_and_delete_its_session(server)
    server.wait_until(lambda: not server.api("GET", "/costs/advice")["unreviewed"])
    return {"history": agent.history, "request": agent.step(), "long": long}


def _watch_a_folder_and_delete_its_session(server):
    (logs := server.home / "logs").mkdir()
    (logs / "pi.jsonl").write_bytes(saved(SAMPLES["pi"]))
    assert server.run("import", "--watch", str(logs)).returncode == 0
    server.api("DELETE", "/sessions/p1")


def _hand_off_again_and_again(server, reach):
    agent, person = Agent("long", CHAT, window=8000, **reach), Person(server.api, "long")
    agent.ask("Begin")
    person.set(retain_ratio=0.2, exempt_tools=["grep"])
    person.set(stale_output_turns=1, reserve_turns=2, min_savings_tokens=500)
    agent.ctx.call_tool("update_notes", {"notes": "The parser is half done."})
    for number in range(1, 13):
        agent.answer("That is done now. " * 200)
        agent.ask(f"Rule {number}: keep module m{number} as it is.")
        for call in range(3):
            agent.work(f"{OUTPUT}Call {call} of turn {number}.")
    person.write("Deploy on Fridays only", pinned=True)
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


def choices(server):
    """The pins, and the settings that `fill` changes."""
    names = ("max_injected", "retain_ratio", "exempt_tools", "stale_output_turns", "reserve_turns")
    settings = [server.api("GET", path) for path in ("/settings", "/sessions/long/settings")]
    return {
        "pins": [[pin["summary"], pin["session"]] for pin in server.api("GET", "/pins")["items"]],
        "settings": [{name: values[name] for name in names} for values in settings],
    }


def main():
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "home")) as server:
        expected = fill(server) | {"contents": contents(server), "choices": choices(server)}
        server.run("backup", str(backup := Path(folder, "backup"))).check_returncode()
        files = {"sqlite3": backup.read_bytes(), "json": json.dumps(expected).encode()}
    DATABASES.mkdir(exist_ok=True)
    for kind, data in files.items():
        file = DATABASES / f"{__version__}-{commit}.{kind}.gz"
        file.write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
