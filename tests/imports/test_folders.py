"""The usual folders, and the command."""

import gzip
import json
import time

import pytest

from contextui_client.connection import Refused
from sessions_app.services.imports import folders
from tests.server import Server
from tests.transcripts import SAMPLES, Claude, OpenCode, saved, usual_home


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


def test_the_command_works_with_and_without_a_server(home):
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
    assert folders.LogFolder(tmp_path).files() == [tmp_path / "log.gz"]


def eventually(ask, wanted):
    deadline = time.monotonic() + 30
    while (answer := ask()) != wanted and time.monotonic() < deadline:
        time.sleep(0.1)
    assert answer == wanted


def test_agreed_folders_stay_current_and_no_others(home, monkeypatch):
    def lengths():
        return {each["id"]: each["length"] for each in server.api("GET", "/sessions")["items"]}

    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    (opencode := OpenCode().turn("Apple")).store(home / "opencode/opencode.db")
    server, log, later = Server(home / "data"), Claude().turn("修复购物车"), home / "later"
    assert server.run("import", "--yes").returncode == 0
    known = {"c1": 8, "agent-a1": 4, "d1": 4, "x1": 4, "o1": 4}
    (home / "claude/projects/-shop/c1.jsonl").write_bytes(saved(log.turn("While it was off")))
    with server:
        eventually(lengths, known)
        server.api("DELETE", "/sessions/x1")
        server.api("DELETE", f"/imports/folders?path={home / 'dsh/sessions'}")
        later.mkdir()
        assert server.run("import", "--watch", str(later)).returncode == 0
        for name in ("codex/sessions/2026/03/01/rollout-x1.jsonl", "dsh/sessions/session.jsonl"):
            (home / name).write_bytes(
                saved(SAMPLES["pi"] if "dsh" in name else SAMPLES["codex"] * 2)
            )
        (later / "new").mkdir()
        (later / "new/any.log").write_bytes(saved(Claude("c2").turn("New")))
        opencode.turn("Banana").store(home / "opencode/opencode.db")
        del known["x1"]
        eventually(lengths, known | {"c2": 4, "o1": 8})


def test_the_api_agrees_to_no_other_folder(wire, home):
    with pytest.raises(Refused, match="not one of the usual folders"):
        wire.api("POST", "/imports/folders", {"paths": [str(home)]})


def test_many_files_are_imported_by_several_processes_and_each_session_once(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for number in range(150):
        (logs / f"{number:03}.jsonl").write_bytes(saved(Claude(f"c{number // 2}").turn("Apple")))
    result = Server(tmp_path / "data").run("import", "--json", str(logs))
    assert (result.returncode, result.stderr) == (0, "")
    assert len({session["id"] for session in lines(result)}) == 75
    assert sum(session["added"] for session in lines(result)) == 75 * 4
