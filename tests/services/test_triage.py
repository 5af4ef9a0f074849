import copy

import pytest

from contextui_client.connection import Refused
from tests.dialects import ANTHROPIC, CHAT, blocks, without_thinking
from tests.harness import OUTPUT, Agent


@pytest.fixture(autouse=True)
def plain(wire):
    wire.api("PATCH", "/settings", {"inject_into_messages": False, "budget_notices": False})


def age(agent, turns):
    for number in range(turns):
        agent.history += agent.dialect.answer("Done.") + agent.dialect.user(f"Later {number}")
    agent.step()


def report(person, **body):
    return person("POST", "/triage", body)


def findings(person):
    return [(item["id"], item["reason"], item["action"]) for item in report(person)["items"]]


@pytest.fixture
def agent(agent):
    """The first step's result will be item 4, and the second's item 6."""
    agent.ask("Go")
    return agent


@pytest.mark.parametrize(("turns", "found"), [(8, []), (9, [(4, "stale_output", "trim")])])
def test_output_is_stale_after_eight_turns(agent, person, turns, found):
    agent.work()
    age(agent, turns)
    assert findings(person) == found


def test_one_request_with_300_calls_ages_by_its_steps(agent, person):
    person.set(autopilot="manual")
    for number in range(300):
        agent.history += CHAT.calls(f"c{number}") + CHAT.results(
            {f"c{number}": f"{OUTPUT}{number}"}
        )
    agent.step()
    assert len(findings(person)) == 300 - 90


def test_the_reserve_is_never_touched(agent, person):
    agent.work(OUTPUT * 3)
    age(agent, 2)
    assert findings(person) == []
    age(agent, 1)
    assert findings(person) == [(4, "oversized_block", "trim")]


def test_a_repeat_ignores_key_order_and_timing_but_not_new_output(agent, person):
    agent.work(f"Wall time: 1\n{OUTPUT}", a=1, b=2)
    agent.work(f"Wall time: 2\n{OUTPUT}", b=2, a=1)
    agent.work(f"Newer\n{OUTPUT}", a=1, b=2)
    agent.work("Error: no such file", a=1, b=2)
    age(agent, 3)
    assert findings(person) == [(4, "repeated_call", "trim")]


def test_an_old_failed_step_is_folded_whole_and_keeps_its_error(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.ask("Go")
    agent.work(f"Error: the disk is full\n{OUTPUT * 4}", secret="the arguments")
    age(agent, 5)
    report(person, dry_run=False)
    assert dialect.faults(agent.step()) == []
    assert "read failed" in agent.summaries[0]
    assert "the disk is full" in agent.text
    assert "the arguments" not in agent.text


def test_a_failed_step_is_folded_though_it_was_first_stubbed_as_a_repeat(wire, person):
    agent = Agent(dialect=ANTHROPIC)
    agent.ask("Go")
    for call in "ab":
        [result] = ANTHROPIC.results({call: OUTPUT * 4})
        result["content"][0]["is_error"] = True
        agent.history += [*ANTHROPIC.calls(call, script=OUTPUT), result]
    age(agent, 3)
    report(person, dry_run=False)
    age(agent, 2)
    assert [reason for _, reason, action in findings(person) if action == "fold"] == [
        "failed_call"
    ] * 2


def test_a_good_result_beside_a_failed_one_stays(agent, person):
    agent.work(f"Error: no\n{OUTPUT}", OUTPUT)
    age(agent, 5)
    assert findings(person) == [(4, "failed_call", "trim")]


@pytest.mark.parametrize(
    "call",
    [
        {"tool": "Write"},
        {"tool": "todo_write"},
        {"tool": "TodoWrite"},
        {"tool": "skill"},
        {"path": "/repo/a/uv.lock"},
        {"filePath": "uv.lock"},
        {"file_path": "C:\\repo\\docs\\keep\\a.md"},
    ],
)
def test_exemptions_bind_every_screener(agent, person, call):
    person.set(exempt_file_patterns="**/*.lock, docs/keep/*")
    for output in (OUTPUT * 3, OUTPUT * 3, f"Error: no\n{OUTPUT}"):
        agent.work(output, **call)
    age(agent, 9)
    assert findings(person) == []


def test_each_screener_has_its_switch(agent, person):
    agent.work(OUTPUT * 3)
    age(agent, 9)
    person.set(stale_output=False)
    assert findings(person) == [(4, "oversized_block", "trim")]
    person.set(oversized_block=False)
    assert findings(person) == []


def test_reasoning_is_dropped_only_where_the_format_allows(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.ask("Go")
    agent.work("ok")
    age(agent, 3)
    ids = [item["id"] for item in report(person)["items"]]
    assert bool(ids) == (dialect is ANTHROPIC)
    report(person, dry_run=False, ids=ids)
    assert agent.step() == without_thinking(agent.history)
    assert not any(blocks(message, "thinking") for message in agent.request)


def test_findings_over_a_thousand_turns_leave_every_request_and_are_undone_as_one(agent, person):
    for n in range(1000):
        agent.history += CHAT.calls(f"c{n}") + CHAT.results({f"c{n}": f"{n} {OUTPUT[:300]}"})
        agent.history += CHAT.user(f"Request {n}")
    before, shown = copy.deepcopy(agent.step()), report(person)
    queued = report(person, dry_run=False)["queued"]
    request = agent.step()
    assert [m for m in request if m["role"] == "user"] == [m for m in before if m["role"] == "user"]
    assert request[3]["content"] == "[Old output of 302 characters; message #4 holds it.]"
    assert person("GET", "/meter")["tokens"] == shown["tokens_after"]
    assert shown["by_reason"] == [
        {"reason": "stale_output", "count": 992, "saves": shown["tokens_freed"]}
    ]
    person.undo({"id": queued})
    assert agent.step() == before
    assert len(findings(person)) == 992


def test_a_small_saving_is_applied_only_when_ticked(agent, person):
    agent.work()
    age(agent, 9)
    assert report(person, dry_run=False)["queued"] is None
    with pytest.raises(Refused, match="no longer a finding"):
        report(person, dry_run=False, ids=[4, 99])
    assert report(person, dry_run=False, ids=[4])["queued"]


def test_the_tool_is_a_dry_run_unless_told_otherwise(agent, person):
    agent.work(OUTPUT * 5)
    age(agent, 9)
    assert "- #4 read: stale_output" in agent.ctx.call_tool("triage_history", {})
    assert person.folds == []
    assert "Queued" in agent.ctx.call_tool("triage_history", {"dry_run": False})


def test_guard_triages_at_seventy_percent_and_not_again_at_every_step(agent, person):
    agent.ctx.window = 50_000
    for turn in range(50):
        agent.turn(f"Turn {turn}", output=f"{OUTPUT}{turn}")
    assert len({fold["group"] for fold in person.folds}) == 1
    assert 31_500 <= person.folds[-1]["tokens_before"] < 32_500
    assert person("GET")["window_number"] == 1


@pytest.mark.parametrize("failed_after", [4, 30], ids=["stale last", "failed last"])
def test_each_of_guards_passes_takes_all_that_a_full_triage_finds(agent, person, failed_after):
    person.set(failed_call_turns=failed_after, saver_keep_steps=1000)
    agent.ctx.window, passes = 25_000, set()
    for turn in range(45):
        agent.ask(f"Turn {turn}")
        agent.work("Error: no" if turn % 5 == 0 else f"{OUTPUT}{turn}", path="a/" * 300)
        newest = person.folds[:1]
        if newest and newest[0]["group"] not in passes:
            passes.add(newest[0]["group"])
            assert findings(person) == []
        agent.history += CHAT.answer("Done.")
    assert len(passes) > 2
