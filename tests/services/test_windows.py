import copy
import json
import re
from itertools import pairwise

import pytest

from contextui_client.connection import Refused
from sessions_app.models import Session
from sessions_app.services import states
from tests.dialects import CHAT, without_thinking
from tests.harness import OUTPUT, Agent, Person, ours

NOTICE = "[Context notice"
TODOS = [
    {"content": "Ship it", "status": "pending"},
    {"content": "Old chore", "status": "completed"},
]


def tokens(person):
    return person("GET", "/meter")["tokens"]


def number(person):
    return person("GET")["window_number"]


def handoff(agent):
    [text] = [summary for summary in agent.summaries if "Handoff to window" in summary]
    return text


def work_until_handoff(agent, person):
    before = number(person)
    for _ in range(200):
        agent.work()
        if number(person) > before:
            return
    pytest.fail("No handoff came")


@pytest.fixture
def agent(agent):
    agent.ctx.window = 20_000
    assert agent.ctx.tools
    agent.turn("Build the importer")
    agent.turn("Never touch the schema")
    agent.ask("Now the tests")
    return agent


def test_guard_hands_off_at_the_limit_and_keeps_the_newest_work(wire, person, dialect):
    agent = Agent(dialect=dialect, window=20_000)
    agent.turn("Build the importer")
    agent.ask("Now the tests")
    sizes = []
    for _ in range(60):
        previous, window = copy.deepcopy(agent.request), number(person)
        request = agent.work()
        sizes.append(tokens(person))
        assert dialect.faults(request) == []
        assert dialect.user("Now the tests")[0] in request
        assert number(person) > window or request[: len(previous)] == previous
    assert 17_000 < max(sizes) < 18_000
    assert number(person) == 3
    assert {fold["status"] for fold in person.folds} == {"done"}


def test_the_kept_tail_is_a_sixth_of_the_limit(agent, person):
    work_until_handoff(agent, person)
    kept = sum(row["tokens"] for row in person.rows if row["kind"] in ("assistant", "result"))
    assert 0.12 < kept / 18_000 <= 0.16


def test_new_context_opens_with_the_goal_todos_notes_and_last_request(agent, person):
    agent.work("ok", tool="create_goal", objective="Import it all")
    agent.work("ok", tool="TodoWrite", todos=TODOS)
    agent.work()
    agent.ctx.call_tool("update_notes", {"notes": "The bug is in parse()"})
    agent.ctx.call_tool("notes_write_file", {"path": "plan.md", "text": "First the reader"})
    assert "requested" in agent.ctx.call_tool("new_context", {})
    assert number(person) == 1
    request = agent.work("requested", tool="new_context")
    for expected in ("Build the importer", "## Goal\nImport it all", "Ship it", "First the"):
        assert expected in agent.text.replace("\\n", "\n")
    assert "[completed]" not in handoff(agent)
    assert agent.text.count("The bug is in parse()") == 1
    assert [m for m in request if m in agent.history] == [
        agent.history[0],
        agent.history[9],
        agent.history[-2],
    ]
    assert number(person) == 2
    assert person("GET", "/notes/handoff.md")["text"].startswith("Handoff to window 2")
    assert person("GET", "/notes/handoff-log.md")["text"].startswith("- win_2 |")


def test_a_pinned_rule_and_open_todos_outlast_two_handoffs(agent, person):
    person.write("Always answer in French.", pinned=True)
    agent.work("ok", tool="update_plan", plan=[{"step": "Ship it", "status": "in_progress"}])
    work_until_handoff(agent, person)
    work_until_handoff(agent, person)
    assert agent.text.count("Always answer in French.") == 1
    assert "- [in_progress] Ship it" in handoff(agent)


def test_a_rewind_takes_back_the_todos_of_an_earlier_handoff(agent, person):
    before = list(agent.history)
    agent.work("ok", tool="update_plan", plan=[{"step": "Ship it", "status": "in_progress"}])
    work_until_handoff(agent, person)
    agent.history = before
    work_until_handoff(agent, person)
    assert "Ship it" not in handoff(agent)


@pytest.mark.parametrize("meanwhile", ["undo", "fold"])
def test_a_handoff_never_quotes_an_earlier_one_whole(agent, person, meanwhile):
    work_until_handoff(agent, person)
    if meanwhile == "undo":
        work_until_handoff(agent, person)
        person.undo(person.folds[0])
    else:
        agent.turn("Go on")
        person.fold(2, len(person.rows) - 4)
        agent.step()
    person("POST", "/windows")
    agent.ask("And on")
    assert agent.text.count("Handoff to window") == agent.text.count("Never touch the schema") == 1


def test_each_notice_comes_once_in_a_window_also_across_restarts(agent, person):
    seen = []
    while number(person) == 1:
        seen = ours(agent.request, NOTICE)
        states.forget(Session.objects.get().pk)
        agent.work()
    assert [text.split("Window 1 is ")[1][:6] for text in seen] == [
        "25% us",
        "50% us",
        "75% us",
        "nearly",
    ]
    assert "update_notes" in seen[-1]
    [opening] = ours(agent.request, NOTICE)
    assert "Window 2 has room" in opening


def test_a_model_without_our_tools_gets_no_notices(wire, person):
    agent = Agent(window=20_000)
    agent.ask("Go")
    while number(person) == 1:
        assert agent.request == agent.history
        agent.work()
    assert ours(agent.request, NOTICE) == []


def test_a_notice_that_an_edit_has_made_false_is_not_the_last_word(agent, person):
    while "75% used" not in agent.text:
        agent.work()
    person.fold(12, len(person.rows) - 2, "It was read.")
    agent.work()
    assert "75%" not in ours(agent.request, NOTICE)[-1]


def test_notices_can_be_in_the_person_s_own_words(agent, person):
    person.set(budget_notice_text="{used} % voll", budget_warning_text="Notizen!")
    with pytest.raises(Refused, match="Placeholders"):
        person.set(budget_notice_text="{nonsense}")
    while "Notizen!" not in agent.text:
        agent.work()
    assert re.search(r"Window 1: 2\d % voll", agent.text)


@pytest.mark.parametrize(
    "settings",
    [
        {"autopilot": "manual"},
        {"override_compaction": False},
        {"default_strategy": "native"},
        {"model_policies": "other = window, mine = native"},
        {"enabled": False},
    ],
)
def test_these_settings_leave_a_full_window_alone(agent, person, settings):
    agent.ctx.model = "mine"
    person.set(inject_into_messages=False, **settings)
    for _ in range(30):
        agent.work()
    assert agent.request == agent.history


def test_the_window_size_may_come_from_a_setting(wire, person):
    agent = Agent(model="gpt-0")
    agent.ask("Go")
    assert person("GET", "/meter")["limit"] is None
    person.set(context_window=10_000)
    work_until_handoff(agent, person)
    assert tokens(person) < 5000


def test_guard_acts_before_the_harness_would_compact(agent, person):
    agent.ctx.window, agent.ctx.compacts_at = 1_000_000, 12_000
    for _ in range(20):
        agent.work()
        assert tokens(person) < 11_400
    assert number(person) == 2


@pytest.mark.parametrize("reads_tools", [True, False])
def test_a_handoff_names_only_the_tools_that_the_model_has(wire, person, reads_tools):
    wire.api("PATCH", "/settings", {"tools": "core" if not reads_tools else "none"})
    agent = Agent(window=10_000)
    assert not (reads_tools and agent.ctx.tools)
    agent.ask("Go")
    work_until_handoff(agent, person)
    assert not any(
        name in agent.text for name in ("search_history", "history_read", "update_notes")
    )


def test_the_window_number_moves_only_when_the_harness_confirms(wire, person):
    agent = Agent()
    agent.turn("First")
    agent.ask("Second")
    person("POST", "/windows")
    wire.fault = "lose"
    agent.step()
    wire.fault = None
    assert (number(person), person.items("/notes")) == (1, [])
    agent.step()
    assert [window["number"] for window in person.items("/windows")] == [2]


def test_a_handoff_with_nothing_to_hand_over_fails_with_the_reason(wire, person):
    agent = Agent()
    agent.ask("Hello")
    person("POST", "/windows")
    assert agent.step() == agent.history
    assert (number(person), person.folds[0]["status"]) == (1, "failed")


def test_the_preview_of_a_new_window_is_what_lands(agent, person):
    shown = person("GET", "/windows/next")
    person("POST", "/windows")
    agent.step()
    assert handoff(agent).endswith(shown["text"])
    assert shown["tokens_freed"] > 1000


def test_an_overflow_gets_one_shorter_request(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.turn("First")
    agent.ask("Second")
    agent.work()
    agent.work(OUTPUT * 30)
    before = tokens(person)
    shorter = agent.ctx.on_overflow(agent.history)
    assert tokens(person) < before / 2
    assert dialect.faults(shorter) == []
    assert agent.ctx.on_overflow(agent.history) == shorter


def test_what_the_person_restores_is_left_alone_until_it_would_overflow(agent, person):
    work_until_handoff(agent, person)
    person.undo(person.folds[0])
    agent.step()
    assert sum(row["kind"] != "injection" for row in person.rows) == len(agent.history)
    work_until_handoff(agent, person)
    assert tokens(person) < 10_000


def test_a_sliding_window_cuts_to_a_low_water_mark_at_a_turn(agent, person):
    person.set(autopilot="sliding", target_active_tokens=8000)
    cuts, warned = [], []
    for turn in range(40):
        window = number(person)
        agent.turn(f"Turn {turn}")
        assert tokens(person) < 9000
        if number(person) > window:
            cuts.append(turn)
            assert next(r for r in person.rows[2:] if r["kind"] != "injection")["kind"] == "person"
            assert "update_notes" in warned[-1]
        warned = ours(agent.request, NOTICE)
    assert len(cuts) > 3
    assert min(later - earlier for earlier, later in pairwise(cuts)) >= 4
    assert "search_history" in handoff(agent)


def test_oversized_results_in_the_tail_are_clipped_and_undo_restores_them(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.ask("Go")
    person.set(autopilot="sliding", target_active_tokens=8000)
    request = agent.work(f"HEAD{OUTPUT * 40}TAIL", "small")
    [trim] = person.folds
    assert (trim["action"], trim["status"]) == ("trim", "done")
    assert tokens(person) < 8000
    assert dialect.faults(request) == []
    assert all(
        word in agent.text for word in ("HEAD", "TAIL", "small", f"message #{trim['first']}")
    )
    person.undo(trim)
    assert without_thinking(agent.step()) == without_thinking(agent.history)


def test_a_request_too_large_for_the_window_sets_off_no_handoff_at_every_step(agent, person):
    agent.ask(OUTPUT * 30)
    for _ in range(5):
        agent.work("ok")
    assert number(person) == 2
    assert CHAT.user(OUTPUT * 30)[0] in agent.request


def test_a_fork_gets_its_own_copy_of_the_notes(agent, wire):
    agent.ctx.call_tool("update_notes", {"notes": "Shared so far"})
    fork = Agent("fork", forked_from="s")
    assert "Shared so far" in json.dumps(fork.ask("Go on"))
    fork.ctx.call_tool("update_notes", {"notes": "Mine"})
    assert Person(wire.api)("GET", "/notes/working.md")["text"] == "Shared so far"
