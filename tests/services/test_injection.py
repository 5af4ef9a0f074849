import copy

import pytest

from contextui_client.connection import Refused
from tests.harness import Agent, Person


@pytest.fixture
def agent(agent):
    agent.ask("Start")
    return agent


def reasons(person):
    return [entry["reason"] for entry in person("GET", "/injection")["left_out"]]


def test_the_defaults(agent, person):
    expected = {
        "max_injected": 5,
        "max_global_injected": 3,
        "max_injection_chars": 800,
        "max_chars_per_record": 200,
        "max_records_per_session": 200,
        "inject_into_messages": True,
        "summarize": True,
    }
    assert person("GET", "/settings").items() >= expected.items()


def test_the_preview_is_what_the_next_request_carries(agent, person):
    person.write("Use tabs", description="Never spaces")
    shown = person.inject("Answer in French.\n{{ braces }} stay")
    agent.step()
    assert agent.injection == shown["preview"]
    assert (
        "Answer in French.\n{{ braces }} stay\n1. Record: Use tabs — Never spaces"
        in shown["preview"]
    )


def test_it_goes_before_a_new_request_or_after_the_last_result_and_stays_put(agent, person):
    agent.work()
    person.inject("A rule")
    after_result = copy.deepcopy(agent.work())
    assert "A rule" in after_result[-1]["content"]
    agent.answer("Done.")
    request = agent.ask("Next")
    assert request[: len(after_result)] == after_result
    assert "Start — Done." in request[-2]["content"]
    assert agent.text.count("A rule") == 1


def test_a_retried_request_is_not_changed_by_an_automatic_record(agent, person):
    before = copy.deepcopy(agent.request)
    agent.ctx.after_turn(agent.history)
    assert len(person.records) == 1
    assert agent.step() == before


def test_a_pin_gets_in_among_fifty_long_records(agent, person):
    for number in range(50):
        person.write(f"{number} ".ljust(300, "r"))
    person.write("The pin", pinned=True)
    person.inject("c" * 2000)
    agent.step()
    assert "c" * 400 in agent.injection
    assert agent.injection.index("The pin") < agent.injection.index("0 rrr")
    assert len(agent.injection) <= 800


def test_a_long_request_is_kept_whole_in_its_record_and_shares_the_injected_line(agent, person):
    request = "Never touch the migrations. " * 12 + "Promise."
    agent.turn(request, "I promise.")
    agent.ask("Next")
    assert person.records[-1]["summary"] == request
    assert agent.injection.endswith("… — I promise.")


def test_custom_text_alone_may_fill_the_budget(agent, person):
    person.inject("c" * 700)
    agent.step()
    assert "c" * 700 in agent.injection
    assert person.inject("c" * 900)["custom_cut"] > 100
    agent.step()
    assert len(agent.injection) == 800


def test_automatic_records_never_cut_the_custom_text(agent, person):
    for number in range(6):
        agent.turn(f"Request {number} " * 9)
    assert person.inject("c" * 700)["custom_cut"] == 0


def test_a_pin_goes_in_whole_or_not_at_all_and_says_how_to_make_room(agent, person):
    assert person.write("a" * 390, pinned=True)["misfit"] is None
    misfit = person.write("b" * 390, pinned=True)["misfit"]
    agent.step()
    assert "a" * 390 in agent.injection
    assert "bb" not in agent.injection
    assert misfit["remedy"] == {"max_injection_chars": 900}
    person.set(**misfit["remedy"])
    agent.step()
    assert "b" * 390 in agent.injection


def test_a_pin_is_injected_once_at_home_and_in_other_sessions(agent, person):
    person.write("Use tabs", pinned=True)
    other = Agent("other")
    other.ask("Hello")
    agent.step()
    assert (agent.text.count("Use tabs"), other.text.count("Use tabs")) == (1, 1)


def test_pins_are_ranked_limited_to_a_project_and_outlive_their_session(agent, person, wire):
    first, second = (person.write(text, pinned=True)["id"] for text in ("One", "Two"))
    wire.api("POST", f"/pins/{second}/move", {"before": first})
    person("DELETE")
    near, far = Agent("near"), Agent("far", project="/elsewhere")
    wire.api("PATCH", f"/pins/{first}", {"project_only": True})
    near.ask("Hi")
    far.ask("Hi")
    assert near.injection.endswith("1. Pinned: Two\n2. Pinned: One")
    assert far.injection.endswith("1. Pinned: Two")
    assert [(p["session"], p["home"]) for p in wire.api("GET", "/pins")["items"]] == [
        (None, "Start")
    ] * 2
    wire.api("DELETE", f"/pins/{second}")
    far.step()
    assert far.injection == ""


def test_a_subagent_gets_no_records_and_no_injection(agent, person, wire):
    person.write("Use tabs", pinned=True)
    child = Agent("child", parent="s")
    child.turn("Look around")
    assert child.ask("More") == child.history
    assert Person(wire.api, "child").records == []


def test_what_is_left_out_has_its_reason(agent, person):
    person.set(max_injected=2, max_global_injected=0)
    for text in ("One", "One", "Two", "Three"):
        person.write(text)
    person.write("Pin", pinned=True)
    assert reasons(person) == ["pin_count", "repeat", "record_count"]
    person.set(inject_into_messages=False)
    assert set(reasons(person)) == {"off"}
    assert agent.step() == agent.history


def test_a_rewound_turn_is_not_slipped_back_in_by_its_record(agent, person):
    agent.answer("Done.")
    agent.turn("Something private")
    agent.ask("Next")
    del agent.history[3:]
    agent.ask("Something else")
    assert "private" not in agent.text
    assert "abandoned" in reasons(person)


def test_a_session_overrides_the_global_setting_until_it_is_reset(agent, person, wire):
    wire.api("PATCH", "/settings", {"max_injected": 7})
    assert person.set(max_injected=1)["max_injected"] == 1
    assert person.set(max_injected=None)["max_injected"] == 7


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"max_injected": -1}, "max_injected: Enter a whole number from 0 to 1,000"),
        ({"max_injected": 2, "max_injection_chars": "many"}, "max_injection_chars"),
        ({"summarize": "perhaps"}, "true or false"),
        ({"max_injectd": 2}, "no such setting"),
    ],
)
def test_a_bad_setting_is_refused_and_not_clamped(agent, person, patch, cause):
    with pytest.raises(Refused, match=f"422.*{cause}"):
        person.set(**patch)
    assert person("GET", "/settings")["max_injected"] == 5
