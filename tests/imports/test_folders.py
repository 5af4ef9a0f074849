"""The usual folders, and the command."""

import gzip
import json

import pytest

from contextui_client.connection import Refused
from sessions_app.services.imports import folders
from tests.server import Server
from tests.transcripts import SAMPLES, Claude, saved, usual_home


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name, folder in usual_home(tmp_path).items():
        monkeypatch.setenv(name, folder)
    return tmp_path


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_sessions_in_the_usual_folders_are_offered_and_imported_on_request(wire, home):
    found = {file["harness"]: file["path"] for file in wire.api("GET", "/imports/found")["items"]}
    assert found["DeepSeek Harness"].endswith("session.v4.jsonl")
    assert (len(found), wire.api("GET", "/sessions")["count"]) == (3, 0)
    imported = wire.api("POST", "/imports/found", {"path": found["Claude Code"]})["items"]
    assert [(one["id"], one["parent"]) for one in imported] == [("c1", ""), ("agent-a1", "c1")]


@pytest.mark.parametrize("name", ["mine.jsonl", "claude/projects/../../mine.jsonl"])
def test_the_api_reads_no_file_outside_them(wire, home, name):
    (home / "mine.jsonl").write_bytes(saved(SAMPLES["codex"]))
    with pytest.raises(Refused, match="not one of the sessions found"):
        wire.api("POST", "/imports/found", {"path": str(home / name)})


def test_the_command_needs_no_server_and_a_running_one_does_the_work(home):
    server, log = Server(home / "data"), Claude().turn("Apple")
    (home / "notes.txt").write_text("Not a transcript.")
    (home / "log.txt").write_bytes(saved(log) + b"{torn\n")
    result = server.run("import", "--json", str(home / "notes.txt"), str(home / "log.txt"))
    assert [(s["id"], s["messages"], s["skipped"]) for s in lines(result)] == [("c1", 4, 1)]
    assert result.returncode == 1
    assert "notes.txt: This is not a transcript" in result.stderr
    assert "log.txt: skipped line 5" in result.stderr
    with server:
        assert server.api("GET", "/sessions/c1/conversation")["count"] == 4
        (home / "log.txt").write_bytes(saved(log.turn("Banana")))
        result = server.run("import", str(home / "log.txt"), str(home / "dsh"))
        assert result.stdout.splitlines() == [
            "c1  claude-code  8 messages, 2 tool calls, 4 new",
            "d1  dsh  4 messages, 1 tool call",
        ]
        assert server.api("GET", "/sessions/c1/conversation")["count"] == 8


def test_with_no_path_the_command_imports_the_usual_folders(home):
    result = Server(home / "data").run("import", "--yes", "--json")
    assert "Codex: 1 session in" in result.stderr
    assert sorted(session["id"] for session in lines(result)) == ["agent-a1", "c1", "d1", "x1"]


def test_a_folder_yields_its_gzipped_transcripts_and_no_other_archive(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(saved(SAMPLES["codex"])))
    (tmp_path / "syslog.gz").write_bytes(gzip.compress(b"Jan 1 booted\n"))
    assert folders.within(tmp_path) == [tmp_path / "log.gz"]
