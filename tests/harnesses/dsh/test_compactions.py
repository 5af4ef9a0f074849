"""What DSH compacts by itself shows in the view and the audit."""

import pytest

from tests.harness import INJECTION
from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.dsh import eventually
from tests.harnesses.dsh.model import OVERFLOW, call, say
from tests.harnesses.dsh.scenes import audit, settled, starting


@pytest.fixture(autouse=True)
def native(server):
    server.api("PATCH", "/settings", {"model_policies": "deepseek-flash = native"})


def test_compact_command_is_a_fold_that_can_be_undone(dsh, person, server, model):
    server.api("PATCH", "/settings", {"max_injected": 0})
    dsh.work("Read the notes")
    before = dsh.work("Read them again")
    model.script.append([say("DSH's own words")])
    dsh.command("/compact")
    [fold] = eventually(lambda: person.folds)
    assert audit(person) == [("harness", "fold", "done")]
    assert "DSH's own words" in fold["summary"]
    assert fold["tokens_before"] > fold["tokens_after"]
    assert person.items(f"/folds/{fold['id']}/originals")[0]["text"] == "Read the notes"

    dsh.ask("Go on")
    assert "DSH's own words" in dsh.text
    scenes.assert_dashboard_is_true(dsh, person)
    person.undo(fold)
    assert dsh.ask("Once more")[: len(before)] == before
    dsh.reopen()


def test_overflow_in_the_middle_of_a_turn_keeps_the_injection(dsh, person, server):
    dsh.work("Read the notes")
    person.inject("Answer in French")
    reads = [[call("read", file_path="notes.txt")] for _ in range(2)]
    request = dsh.ask("Read them twice", *reads, OVERFLOW, [say("DSH's own words")])
    assert "DSH's own words" in dsh.text
    assert "Read them twice" not in scenes.texts(request)
    assert len(starting(request, INJECTION)) == 1
    scenes.assert_dashboard_is_true(dsh, person)
    assert audit(person) == [("harness", "fold", "done")]
    assert scenes.replays(dsh) == 0
    server.restart()
    dsh.reopen()


def test_pruned_result_is_a_trim_that_can_be_undone(dsh, person):
    small = {"maxTokens": 1000, "models": [{"id": "deepseek-flash", "contextWindow": 20_000}]}
    dsh.rows = [
        {"id": "llm-deepseek", "config": small},
        {"id": "compaction-basic", "config": {"maxTokens": 500, "headroomTokens": 500}},
    ]
    (dsh.workspace / "notes.txt").write_text("".join(f"{n} {'word ' * 20}\n" for n in range(420)))
    dsh.work("Read the notes")
    assert "200 word" not in dsh.text
    settled(person, "Finished: Read the notes")
    assert audit(person) == [("harness", "trim", "done")]
    assert person("GET", "/meter")["limit"] == 15_200

    dsh.stop()
    dsh.rows = []
    dsh.ask("With a larger window")
    person.undo(person.folds[0])
    dsh.ask("Once more")
    assert "200 word" in dsh.text
    assert scenes.replays(dsh) == 0
    dsh.reopen()
