import pytest

from contextui_client.connection import Refused
from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent


def results(person):
    return [row["id"] for row in person.rows if row["kind"] == "result"]


def test_trim_frees_what_its_preview_said_and_undo_restores_it(dialect, person):
    agent = Agent(dialect=dialect)
    agent.turn("Read it")
    before = agent.ask("Next")
    asked = {"ids": results(person), "keep": 300}
    preview = person("POST", "/trims/preview", asked)
    [trim] = person("POST", "/trims", asked)["items"]
    agent.step()
    assert "79: a line" in agent.text
    assert "40: a line" not in agent.text
    assert person("GET", "/conversation")["total_tokens"] == preview["tokens_after"]
    person.undo(trim)
    assert agent.step() == before


@pytest.mark.parametrize(
    ("asked", "why"),
    [({"ids": [2]}, "#2 is not a tool result"), ({"ids": [4], "keep": 9000}, "saves nothing")],
)
def test_useless_trim_is_refused(agent, person, asked, why):
    agent.turn("Read it")
    with pytest.raises(Refused, match=why):
        person("POST", "/trims", asked)
    assert person.folds == []


def protect(person, item, protected=True):
    return person("PUT", f"/messages/{item}/protection", {"protected": protected})


def work_on(agent, steps):
    for number in range(steps):
        agent.history += CHAT.answer("Done.") + CHAT.user(f"Task {number}")
        agent.work(f"{number}\n{OUTPUT}", path=f"file{number}.py")


@pytest.mark.parametrize("protected", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {"autopilot": "guard", "context_limit": 16_000},
        {"autopilot": "guard", "context_limit": 16_000, "triage_enabled": False},
        {"autopilot": "sliding", "target_active_tokens": 12_000},
        {"autopilot": "saver"},
    ],
    ids=["triage", "handoff", "sliding", "saver"],
)
def test_autopilot_changes_a_result_only_if_it_is_not_protected(person, settings, protected):
    agent = Agent(window=200_000)
    agent.ask("Read it")
    precious = agent.work(OUTPUT.replace("line", "gem") * 4)[-1]
    person.set(**settings, min_savings_tokens=100)
    protect(person, 4)
    protect(person, 4, protected)
    work_on(agent, 26)
    assert person.folds
    assert (precious in agent.request) is protected


def test_requested_handoff_leaves_a_protected_message(agent, person):
    agent.ask("Read it")
    precious = agent.work("precious " * 300)[-1]
    protect(person, 4)
    work_on(agent, 6)
    person("POST", "/windows")
    assert precious in agent.step()
    assert "Handoff to window 2" in agent.text


def test_protection_gives_way_last_and_the_audit_says_so(person):
    agent = Agent(window=20_000)
    agent.ask("Read it")
    first = agent.work(OUTPUT * 14)[-1]
    protect(person, 4)
    assert first in agent.work(OUTPUT * 20)
    agent.ask(OUTPUT * 20)
    assert first not in agent.request
    assert person("GET", "/meter")["tokens"] < 20_000
    assert any("protection gave way: #4" in fold["reason"] for fold in person.folds)


def test_a_handoff_goes_around_a_protected_message_when_a_step_jumps(person):
    agent = Agent(window=16_000, settings={"triage_enabled": False})
    agent.ask("Read it")
    precious = agent.work("Precious words " * 93)[-1]
    protect(person, 4)
    while person("GET", "/meter")["tokens"] < 14_000:
        agent.work(OUTPUT[:600], path=f"{agent.count}.py")
    assert precious in agent.work(OUTPUT * 2 + OUTPUT[:2000])
    assert person("GET")["window_number"] == 2


def test_protecting_a_message_withdraws_its_queued_trim(agent, person):
    agent.turn("Read it")
    person("POST", "/trims", {"ids": [4]})
    protect(person, 4)
    assert agent.ask("Next") == agent.history
    assert [fold["status"] for fold in person.folds] == ["cancelled"]


def test_protection_outlasts_the_person_s_own_trim(agent, person):
    agent.turn("Read it")
    protect(person, 4)
    person("POST", "/trims", {"ids": [4]})
    agent.ask("Next")
    [row] = person.items("/conversation?kind=protected")
    assert "characters left out" in row["text"]
    assert not protect(person, row["id"], protected=False)["protected"]
