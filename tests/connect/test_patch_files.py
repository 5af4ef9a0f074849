"""`contextui connect dsh` and `disconnect dsh`, on patch files as people have them."""

import sys

import pytest
import yaml

from contextui import home
from contextui.dsh import install, patches

pytestmark = pytest.mark.usefixtures("without_dsh")

MINE = "- id: tool-web\n  disabled: true\n"
FILES = {
    "empty": "",
    "empty list": "[]\n",
    "empty list, no newline": "[ ]",
    "empty list among comments": "# mine\n[] # none yet\n# more\n",
    "only comments": "# 我的设置",
    "comments": f"# header\n\n# about web\n{MINE}# footer\n",
    "BOM": f"\ufeff{MINE}",
    "CRLF": f"# mine\n{MINE}".replace("\n", "\r\n"),
    "no final newline": "- id: persona\n  config:\n    text: |\n      Be brief.",
    "inserts": "- insert:\n  - {id: mine, name: ./mine.js}\n",
    "indented": "  - id: a\n    disabled: true\n",
    "document marks": f"%YAML 1.2\n---\n{MINE}...\n",
    "JSON": '[\n  {"id": "tool-web", "disabled": true}\n]\n',
    "expressions": "- id: a\n  disabled: !!js process.platform === 'win32'\n",
    "anchors": "- id: a\n  config: &shared {x: 1}\n- id: b\n  config: *shared\n",
}


def entries(patch_file):
    return patches.entries(patch_file.read_text("utf-8-sig"))


def replace(patch_file, old, new):
    assert old in patch_file.read_text("utf-8")
    patch_file.write_text(patch_file.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_connecting_adds_one_entry_and_disconnecting_restores_every_byte(run, patch_file, text):
    patch_file.write_bytes(text.encode())
    before = entries(patch_file)
    assert run("connect", "dsh").exit_code == 0
    connected = patch_file.read_bytes()
    assert entries(patch_file)[1:] == before
    assert install.row()["config"] == {
        "home": str(home.folder()),
        "command": [sys.executable, "-m", "contextui"],
        "autostart": True,
    }
    assert (b"\r\n" in connected) != (b"\n" in connected.replace(b"\r\n", b""))
    assert run("connect", "dsh").exit_code == 0
    assert patch_file.read_bytes() == connected
    assert run("disconnect", "dsh").exit_code == 0
    assert patch_file.read_bytes() == text.encode()
    assert list(patch_file.parent.iterdir()) == [patch_file]


def test_a_file_that_was_absent_is_removed_again(run, patch_file):
    patch_file.parent.rmdir()
    run("connect", "dsh")
    assert install.is_current()
    run("disconnect", "dsh")
    assert list(patch_file.parent.iterdir()) == []
    assert "was not connected" in run("disconnect", "dsh").output


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"- id: a\n bad: [\n", "not valid YAML (line 2"),
        (b"id: a\n", "must be a list"),
        (MINE.encode("utf-16"), "not UTF-8"),
    ],
)
@pytest.mark.parametrize("command", ["connect", "disconnect"])
def test_a_broken_file_is_explained_and_left_alone(run, patch_file, command, content, cause):
    patch_file.write_bytes(content)
    assert cause in str(run(command, "dsh").exception)
    assert patch_file.read_bytes() == content
    assert list(patch_file.parent.iterdir()) == [patch_file]


def test_connecting_again_follows_the_installation_but_keeps_my_changes(
    run, patch_file, monkeypatch
):
    run("connect", "dsh")
    replace(patch_file, "autostart: true", "autostart: false  # I start it")
    replace(patch_file, f'"{home.folder()}"', "/my/data")
    monkeypatch.setattr(sys, "executable", r"C:\Python 3\python.exe")
    run("connect", "dsh")
    assert install.row()["config"] == {
        "home": "/my/data",
        "command": [r"C:\Python 3\python.exe", "-m", "contextui"],
        "autostart": False,
    }
    assert "# I start it" in patch_file.read_text("utf-8")


def test_entries_added_since_stay(run, patch_file):
    run("connect", "dsh")
    replace(patch_file, "autostart: true\n", f"autostart: true\n# later\n{MINE}")
    run("disconnect", "dsh")
    assert patch_file.read_text() == f"# later\n{MINE}"


@pytest.mark.parametrize("flow", [False, None, True])
@pytest.mark.parametrize("others", [[], [{"id": "mine", "name": "./my-plugin.js"}]])
def test_the_row_is_found_after_a_program_rewrote_the_file(
    run, patch_file, monkeypatch, flow, others
):
    patch_file.write_text(MINE)
    run("connect", "dsh")
    ours, mine = entries(patch_file)
    rewritten = [mine, {"insert": [*others, *ours["insert"]]}]
    patch_file.write_text(yaml.dump(rewritten, default_flow_style=flow))
    monkeypatch.setattr(sys, "executable", "/moved/python")
    run("connect", "dsh")
    assert install.row()["config"]["command"][0] == "/moved/python"
    run("disconnect", "dsh")
    assert entries(patch_file) == [mine, *[{"insert": others}] * len(others)]


def test_a_list_remains_when_ours_was_the_last_entry(run, patch_file):
    patch_file.write_text(MINE)
    run("connect", "dsh")
    replace(patch_file, MINE, "")
    run("disconnect", "dsh")
    assert patch_file.read_text() == "[]\n"


def test_a_linked_file_stays_linked_and_keeps_its_mode(run, patch_file, tmp_path):
    kept = tmp_path / "dotfiles.yml"
    kept.write_text(MINE)
    kept.chmod(0o640)
    patch_file.symlink_to(kept)
    run("connect", "dsh")
    assert "contextui" in kept.read_text("utf-8")
    assert kept.stat().st_mode & 0o777 == 0o640
