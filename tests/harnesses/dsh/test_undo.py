"""Undo in a log that only grows."""

import base64
import json

from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.model import call, say, think
from tests.harnesses.dsh.scenes import position, settled, summaries

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


def test_undo_is_exact_with_reasoning_images_and_parallel_calls(dsh, person):
    (dsh.workspace / "dot.png").write_bytes(base64.b64decode(PIXEL))
    for name in ("First", "Second"):
        calls = [call("read", file_path="notes.txt"), call("read_image", file_path="dot.png")]
        image = {"type": "image", "data": PIXEL, "mimeType": "image/png"}
        dsh.ask([say(name), image], [think(f"{name} thought"), *calls], [say(f"{name} seen")])
    before, rows = dsh.request, settled(person, "Second seen")
    assert dsh.text.count('"type": "image"') == 4
    assert "signed: First thought" in dsh.text

    fold = person.fold(1, position(rows, "First seen"), "Looked.")
    dsh.ask("Go on")
    assert "First thought" not in dsh.text
    person.undo(fold)
    assert dsh.ask("Once more")[: len(before)] == before
    assert [row["id"] for row in settled(person)][: len(rows)] == [row["id"] for row in rows]
    assert [edit["status"] for edit in person.folds] == ["undone"]
    assert scenes.replays(dsh) == 1

    dsh.config = None
    dsh.reopen()


def test_replay_cut_short_by_a_crash_is_made_again(dsh, person, model):
    fold = scenes.fold_first_turn(dsh, person)
    before = dsh.request
    dsh.ask("Go on")
    person.undo(fold)
    # An equal record would move to the lost turn, and leave the injection with it.
    model.summary = "Summary: Another matter\nDescription: In brief"
    dsh.ask("Lost in the crash")
    dsh.stop()
    lines = dsh.log().read_text("utf-8").splitlines(keepends=True)
    marker = next(i for i, line in enumerate(lines) if '"replaying"' in line)
    calls = [i for i in range(marker, len(lines)) if json.loads(lines[i])["type"] == "tool/call"]
    dsh.log().write_text("".join(lines[: calls[0] + 1]), "utf-8")

    request = dsh.ask("After the crash")
    assert request[: len(before)] == before
    assert dsh.text.count('"tool_use"') == 2
    assert "Go on" in scenes.texts(request)
    scenes.assert_dashboard_is_true(dsh, person)
    dsh.reopen()


def test_without_replay_a_transcript_comes_back_and_the_audit_says_so(dsh, person, server):
    dsh.config["replay"] = False
    fold = scenes.fold_first_turn(dsh, person)
    dsh.ask("Go on")
    person.undo(fold)
    [transcript] = summaries(dsh.ask("Once more"))
    assert "Read the notes" in transcript
    assert "line 59 of the notes" in transcript
    scenes.assert_dashboard_is_true(dsh, person)
    undone = person("GET", f"/folds/{fold['id']}")
    assert undone["status"] == "undone"
    assert "as a transcript" in undone["reason"]
    assert "Replay is switched off" in undone["reason"]
    assert scenes.replays(dsh) == 0
    dsh.reopen()
