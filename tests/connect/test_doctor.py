"""`contextui doctor`, and what `connect` asks of DSH. The DSH is the real one."""

import shutil

import pytest

from contextui import doctor
from contextui.dsh import install, program
from tests.model import Model

RIVAL = """ctx.tools.register({name: "history_read_item"})
session.append("user/message", summary, {surfaceOp: {op: "replace", startSeq, endSeq}})"""


@pytest.fixture(autouse=True)
def sheltered(tmp_path, monkeypatch):
    with Model() as model:
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setattr("contextui.gateway.checkup.AGENTS", {})  # Never this machine's own.
        monkeypatch.setenv("DEEPSEEK_BASE_URL", model.url)
        yield
    assert model.requests == []


def append(patch_file, text):
    patch_file.write_text(patch_file.read_text("utf-8") + text, "utf-8")


def failures():
    return [f"{topic}: {detail} {fix}" for topic, detail, fix in doctor.examine(None) if fix]


def test_a_sound_set_up_passes_until_a_plugin_clashes_and_the_token_changes(
    server, run, patch_file
):
    assert run("connect", "dsh").exit_code == 0
    sound = run("doctor")
    assert (sound.exit_code, sound.output.count("ok  ")) == (0, 7), sound.output

    (patch_file.parent / "rival.js").write_text(RIVAL)
    append(patch_file, "- insert: [{id: rival, name: ./rival.js}]\n")
    (server.home / "token").write_text("another")
    broken = run("doctor")
    assert broken.exit_code == 1
    assert "FAIL Token" in broken.output
    assert "rival also registers the tool history_read_item and rewrites" in broken.output


def test_a_dsh_that_lacks_a_feature_is_refused_with_no_edits(run, patch_file, tmp_path):
    lesser, patch = tmp_path / "dsh", tmp_path / "lesser.yml"
    patch.write_text("- {id: token-meter, disabled: true}")
    lesser.write_text(f'#!/bin/sh\nexec "{program.find(None)}" "$@" --patch "{patch}"')
    lesser.chmod(0o755)
    result = run("connect", "dsh", "--dsh", str(lesser))
    assert result.exit_code == 1
    assert "lacks what the plugin needs: tokenMeter.measure" in result.output
    assert list(patch_file.parent.iterdir()) == []


def test_without_dsh_only_the_server_matters(patch_file):
    patch_file.parent.rmdir()
    [failure] = failures()
    assert failure.startswith("Server: Not running")
    assert failure.endswith("Run: contextui")


@pytest.mark.parametrize(
    ("addition", "complaint"),
    [
        ("- {id: contextui, disabled: true}", "is disabled"),
        ("- {id: contextui, config: {home: /elsewhere}}", "Its home is /elsewhere"),
        ("        command: [/gone/python]", "cannot be run"),
        ("- [", "not valid YAML"),
    ],
)
def test_a_faulty_row_is_named(patch_file, addition, complaint):
    install.connect()
    append(patch_file, addition)
    assert complaint in failures()[1]


def test_a_missing_row_or_plugin_asks_for_connect(patch_file):
    assert failures()[1].endswith("has no contextui row. Run: contextui connect dsh")
    install.connect()
    shutil.rmtree(install.plugin_folder())
    assert failures()[1].endswith("from another version. Run: contextui connect dsh")
