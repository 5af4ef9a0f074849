import copy

import pytest

from contextui_client.connection import Refused
from tests.dialects import ANTHROPIC, CHAT
from tests.harness import OUTPUT, Agent

KEY = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.fixture
def agent(agent, person, wire):
    """Positions 2-5 and 6-9 are finished turns, and 10 is the newest request."""
    wire.api("PATCH", "/settings", {"inject_into_messages": False})
    agent.turn("Task A")
    agent.turn("Task B")
    agent.ask("Task C")
    return agent


def preview(person, first, last, summary=None):
    rows = person.rows
    body = {"first": rows[first - 1]["id"], "last": rows[last - 1]["id"], "summary": summary}
    return person("POST", "/folds/preview", body)


def test_a_fold_waits_for_the_next_step_and_is_then_done(agent, person):
    fold = person.fold(2, 5, "A was done.")
    assert fold["status"] == "queued"
    assert [row["queued"] for row in person.rows[:6]] == [None, *[fold["id"]] * 4, None]
    request = agent.step()
    assert request[1]["content"].endswith("\nA was done.")
    assert request[2:] == agent.history[5:]
    assert person.status(fold) == "done"
    assert len(person.items(f"/folds/{fold['id']}/originals")) == 4


def test_the_end_of_a_turn_lands_nothing(agent, person):
    fold = person.fold(2, 5)
    agent.answer("C is done.")
    assert person.status(fold) == "queued"
    assert [row["arrived"] for row in person.rows[-2:]] == [False, True]


def test_a_range_between_parallel_results_snaps_outward(agent, person):
    agent.work(OUTPUT, OUTPUT)
    shown = preview(person, 12, 12)
    assert (shown["first_position"], shown["last_position"], shown["snapped"]) == (11, 13, True)


def test_the_preview_has_the_figures_of_the_audit(agent, person):
    shown = preview(person, 2, 5)
    person.fold(2, 5)
    agent.step()
    [fold] = person.folds
    assert fold["summary"] == shown["summary"]
    assert fold["tokens_before"] - fold["tokens_after"] == shown["tokens_freed"]
    assert shown["cache_cost"] == sum(row["tokens"] for row in person.rows[2:])


def test_folds_around_a_call_that_never_got_a_result(agent, person):
    agent.history += CHAT.calls("lost")
    agent.turn("Task D")
    agent.ask("Task E")
    person.fold(6, 10)
    person.fold(12, 15)
    assert CHAT.faults(agent.step()) == ["unpaired lost"]
    assert len(agent.summaries) == 2


def test_a_reused_call_id_pairs_with_the_nearest_open_call(agent, person):
    agent.history += CHAT.calls("same") + CHAT.user("Again")
    agent.history += CHAT.calls("same") + CHAT.results({"same": OUTPUT})
    agent.step()
    assert preview(person, 14, 14)["first_position"] == 13


def test_ranges_go_by_position_and_not_by_id(agent, person):
    agent.work()
    agent.answer("Done.")
    agent.ask("Task D")
    person.fold(2, 5)
    person.fold(10, 13)
    agent.step()
    ids = [row["id"] for row in person.rows]
    assert ids == [1, 15, 6, 7, 8, 9, 16, 14]
    person("POST", "/folds", {"first": 6, "last": 16})
    agent.step()
    assert [row["id"] for row in person.rows] == [1, 15, 17, 14]


def test_the_summary_reads_as_history_and_the_newest_request_comes_last(agent, person):
    person.fold(1, 10)
    system, summary, newest = agent.step()
    assert (system, newest) == (agent.history[0], agent.history[-1])
    assert "not a new request" in summary["content"]
    assert "Task A" in summary["content"]
    assert "Task C" not in summary["content"]


def test_a_range_over_the_newest_request_is_a_group_that_is_undone_together(agent, person):
    before = copy.deepcopy(agent.work())
    assert preview(person, 2, 12)["kept"] == [10]
    fold = person.fold(2, 12, "All of it, in my words.")
    agent.step()
    assert len(agent.summaries) == 2
    assert agent.text.count("in my words") == 1
    person.undo(fold)
    assert agent.step() == before
    assert [fold["status"] for fold in person.folds] == ["undone"] * 2


def test_text_beside_a_result_does_not_expose_the_request_to_folding(wire, person):
    agent = Agent(dialect=ANTHROPIC)
    agent.ask("The real request")
    agent.work()
    agent.history[-1]["content"].append({"type": "text", "text": "Whose words are these?"})
    agent.work()
    agent.work()
    person.fold(1, len(person.rows))
    assert agent.step()[0]["content"] == "The real request"
    assert len(agent.summaries) == 1


def test_undo_goes_from_the_outside_in(agent, person):
    inner = person.fold(2, 5)
    once = copy.deepcopy(agent.step())
    outer = person.fold(2, 6)
    agent.step()
    with pytest.raises(Refused, match=f"inside fold {outer['id']}"):
        person.undo(inner)
    person.undo(outer)
    assert agent.step() == once


def test_an_undo_that_would_pass_the_window_warns_first(agent, person):
    agent.ctx.window = 1000
    fold = person.fold(2, 9)
    agent.step()
    with pytest.raises(Refused, match="the window holds 1,000"):
        person.undo(fold)
    assert person("POST", f"/folds/{fold['id']}/undo?force=true")["status"] == "undone"


def test_one_of_several_queued_folds_is_cancelled(agent, person):
    first, second = person.fold(2, 5), person.fold(6, 9)
    person("POST", f"/folds/{first['id']}/cancel")
    agent.step()
    assert (person.status(first), person.status(second)) == ("cancelled", "done")
    with pytest.raises(Refused, match="no longer in the queue"):
        person("POST", f"/folds/{second['id']}/cancel")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"first": 5, "last": 2}, "swap them"),
        ({"first": 2, "last": 99}, "#99 is not in the conversation"),
        ({"first": 1, "last": 1}, "never folded"),
        ({"first": 10, "last": 10}, "never folded"),
        ({"first": 5, "last": 5}, "nothing is saved"),
        ({"first": 2, "last": 5, "summary": OUTPUT * 2}, "nothing is saved"),
        ({"first": 2}, "last: Field required"),
    ],
)
def test_a_fold_that_cannot_work_is_refused(agent, person, body, cause):
    with pytest.raises(Refused, match=f"422.*{cause}"):
        person("POST", "/folds", body)
    assert person.folds == []


def test_overlapping_a_queued_fold_is_refused(agent, person):
    fold = person.fold(2, 5)
    with pytest.raises(Refused, match=f"Fold {fold['id']} is already queued"):
        person.fold(3, 9)


def test_compact_takes_the_oldest_turns_and_then_goes_on_from_there(agent, person):
    for name in "DEFGH":
        agent.work()
        agent.answer("Done.")
        agent.ask(f"Task {name}")
    first, second = person("POST", "/compact"), person("POST", "/compact")
    assert (first["first_position"], first["last_position"]) == (2, 17)
    assert second["first_position"] == 18
    assert agent.step()[-1]["content"] == "Task H"


def test_compact_starts_behind_the_folds_in_the_queue(agent, person):
    agent.work()
    person.fold(3, 5)
    assert person("POST", "/compact")["first_position"] == 6


def test_compact_says_when_there_is_nothing_to_fold(wire, person):
    Agent().ask("Hi")
    with pytest.raises(Refused, match="nothing old enough"):
        person("POST", "/compact")


def test_a_range_has_no_limit_on_its_length(agent, person):
    for number in range(1500):
        agent.history += CHAT.calls(f"c{number}") + CHAT.results({f"c{number}": "some output " * 9})
    agent.ask("Task D")
    person.fold(2, 3010)
    assert len(agent.step()) == 3


def test_a_key_in_a_result_reaches_no_summary_record_or_injection(agent, person):
    person.set(inject_into_messages=True)
    agent.work(f"Error: the key {KEY} was rejected\n{OUTPUT}", command=f"curl -H 'x: {KEY}'")
    agent.answer(f"Your key {KEY} is invalid.")
    agent.ask("Task D")
    person("PATCH", f"/records/{person.records[0]['id']}", {"pinned": True})
    person.fold(2, len(person.rows))
    agent.step()
    assert "was rejected" in agent.text
    assert "is invalid" in agent.injection
    assert KEY[8:20] not in agent.text + str(person.records) + str(person.folds)


def test_a_lost_answer_leaves_the_fold_running_until_it_really_goes_out(wire, person):
    agent = Agent()
    agent.turn("Task A")
    agent.ask("Task B")
    fold = person.fold(2, 5)
    wire.fault = "lose"
    agent.step()
    wire.fault = None
    assert (person.status(fold), agent.summaries) == ("running", [])
    agent.work()
    assert (person.status(fold), len(agent.summaries)) == ("done", 1)
    assert person.folds[0]["tokens_after"] == person("GET", "/meter")["tokens"]
