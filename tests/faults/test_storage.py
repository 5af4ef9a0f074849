"""Data that is damaged, gone or no longer wanted."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from tests.backends import sqlite_only
from tests.faults.test_backups import RELEASES, unpacked
from tests.harness import OUTPUT, Agent
from tests.server import ApiError
from tests.transcripts import Claude, saved

pytestmark = sqlite_only


def fill(server, tmp_path):
    log = Claude()
    for number in range(1000):
        log.turn(f"Request {number}", OUTPUT)
    (tmp_path / "log.jsonl").write_bytes(saved(log))
    assert server.run("import", str(tmp_path / "log.jsonl")).returncode == 0
    database = server.home / "contextui.sqlite3"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return database


def test_backup_and_doctor_tell_of_damage_and_a_rescue_saves_the_rest(stopped, tmp_path):
    (tmp_path / "sound.jsonl").write_bytes(saved(Claude("sound").turn("Apple")))
    assert stopped.run("import", str(tmp_path / "sound.jsonl")).returncode == 0
    database = fill(stopped, tmp_path)
    assert "ok   Data" in stopped.run("doctor").stdout
    with database.open("r+b") as file:
        file.seek(4096 * 1000)
        file.write(b"\xff" * 4096 * 20)
    backup, doctor = stopped.run("backup", str(tmp_path / "copy")), stopped.run("doctor")
    assert (backup.returncode, (tmp_path / "copy").exists()) == (1, False)
    assert "FAIL Data" in doctor.stdout
    for said in (backup.stderr, doctor.stdout):
        assert all(words in said for words in ("is damaged", "contextui restore", "--rescue"))
    rescued = stopped.run("backup", "--rescue", str(tmp_path / "copy"))
    assert rescued.stderr == "Unreadable, and left out: the session c1\n"
    assert stopped.run("restore", str(tmp_path / "copy")).returncode == 0
    assert "ok   Data" in stopped.run("doctor").stdout
    lines = stopped.run("import", str(tmp_path / "sound.jsonl"), str(tmp_path)).stdout.splitlines()
    assert sorted("nothing new" in line for line in lines) == [False, True]


def test_an_emptied_database_is_not_taken_for_a_new_one(stopped, tmp_path):
    assert stopped.run("token").returncode == 0
    assert stopped.run("costs").returncode == 0
    (database := stopped.home / "contextui.sqlite3").write_bytes(b"")
    (log := stopped.home / "contextui.sqlite3-wal").write_bytes(b"The last changes")
    rescue = ["backup", "--rescue", str(tmp_path / "copy")]
    for command in (["--port", "0", "--no-browser"], ["costs"], rescue):
        assert "has 0 bytes, so its data is gone" in stopped.run(*command).stderr
    assert log.exists()
    database.chmod(0o644)
    (backup := tmp_path / "backup").write_bytes(unpacked(f"{RELEASES[-1]}.sqlite3"))
    assert stopped.run("restore", str(backup)).returncode == 0
    assert database.stat().st_size
    assert database.stat().st_mode == (stopped.home / "token").stat().st_mode


def test_nothing_is_acknowledged_while_the_data_folder_is_gone(stopped, tmp_path):
    with stopped as server:
        agent, headers = Agent(), {"Authorization": f"Bearer {server.token}"}
        agent.turn("Apple")
        shutil.move(server.home, tmp_path / "elsewhere")
        for method, path in [("GET", "/healthz"), ("DELETE", "/api/v1/sessions/s")]:
            reply = server.request(method, path, headers=headers)
            assert (reply.status, b"was deleted or replaced" in reply.body) == (503, True)
        assert agent.ask("Banana") == agent.history
        with ThreadPoolExecutor(8) as pool:  # Enough at once for the server to need new threads.
            export = partial(server.request, "GET", "/api/v1/sessions/s/export", None)
            assert {reply.status for reply in pool.map(export, [headers] * 40)} == {200}
        assert not server.home.exists()
        shutil.move(tmp_path / "elsewhere", server.home)
        assert server.api("GET", "/sessions/s")["length"] == 5


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_deleting_gives_the_space_back(stopped, tmp_path, is_upgraded):
    if is_upgraded:
        stopped.home.mkdir(exist_ok=True)
        (stopped.home / "contextui.sqlite3").write_bytes(unpacked(f"{RELEASES[-1]}.sqlite3"))
    database = fill(stopped, tmp_path)
    with stopped as server:
        full = server.api("GET", "/storage")
        assert full["sessions"][0]["id"] == "c1"
        assert full["database"] > full["sessions"][0]["size"] > 10_000_000
        server.api("DELETE", "/sessions/c1")
        assert database.stat().st_size <= server.api("GET", "/storage")["database"] < 2_000_000
        assert len(full["backups"]) == is_upgraded
        for backup in full["backups"]:
            server.api("DELETE", f"/storage/backups/{backup['name']}")
        assert server.api("GET", "/storage")["backups"] == []
        with pytest.raises(ApiError, match="no such backup"):
            server.api("DELETE", "/storage/backups/..%5Ctoken")
