import copy

import pytest

from contextui_client.connection import Refused
from tests.dialects import ANTHROPIC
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
        "max_global_injected": None,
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
    assert agent.text.count("A rule") == 1
    person.inject("Another rule")
    agent.answer("Done.")
    assert "Another rule" in agent.ask("And next")[-2]["content"]


def test_a_retried_request_is_not_changed_by_an_automatic_record(agent, person):
    before = copy.deepcopy(agent.request)
    agent.ctx.after_turn(agent.history)
    assert len(person.records) == 1
    assert agent.step() == before


def test_the_text_and_every_pin_arrive_whole_and_once_in_every_session(agent, person, wire):
    ids = [person.write(f"{number} ".ljust(300, "r"))["id"] for number in range(50)]
    pins = [f"Pin {number} ".ljust(400, "p") for number in range(5)]
    for pin in pins:
        assert person.write(pin, pinned=True)["misfit"] is None
    person.inject(text := "Be careful. " * 74 + "The very end.")
    person("POST", f"/records/{ids[-1]}/move", {"before": ids[0]})
    other = Agent("other")
    other.ask("Hello")
    pins.append(Person(wire.api, "other").write("From elsewhere", pinned=True)["summary"])
    agent.step(), other.step()
    assert [agent.text.count(each) for each in [text, *pins]] == [1] * 7
    assert [other.text.count(each) for each in pins] == [1] * 6
    assert 0 < person("GET", "/injection")["chars"] <= 800
    assert agent.injection.index("Pin 4") < agent.injection.index("49 rrr")


def test_a_pinned_message_arrives_whole_and_once(agent, person):
    agent.ask(rule := "Never touch the migrations. " * 14 + "Do you promise me")
    person("POST", f"/messages/{person.rows[-1]['id']}/record", {"pinned": True})
    agent.step()
    assert len(rule) == 409
    assert agent.injection.endswith(f"\n1. Pinned: {rule}")
    assert agent.injection.count("Never touch") == 14


def test_absurd_sizes_are_refused(agent, person):
    with pytest.raises(Refused, match=r"422.*20,000"):
        person.inject("c" * 20_001)
    agent.ask("p" * 4001)
    with pytest.raises(Refused, match=r"422.*4,000"):
        person("POST", f"/messages/{person.rows[-1]['id']}/record", {"pinned": True})


def test_while_nobody_touches_anything_the_request_is_the_harness_s_own(wire, person, dialect):
    agent = Agent(dialect=dialect, window=200_000)
    for number in range(20):
        assert agent.ask(f"Request {number}") == agent.history
        assert agent.work() == agent.history
        agent.answer("Done.")
    assert reasons(person) == ["in_view"] * 20


def test_an_automatic_record_is_injected_once_its_turn_is_gone_newest_first(agent, person):
    for name in ("One", "Two", "Three"):
        agent.turn(name)
    agent.ask("Four")
    person.fold(3, 10, "Some work.")
    person.fold(11, 14)
    agent.step()
    assert agent.injection.splitlines()[1:] == [
        "1. Record: Two — Done. (a past turn, #7)",
        "2. Record: One — Done. (a past turn, #3)",
    ]
    assert reasons(person) == ["shown", "in_view"]


def test_a_long_request_is_kept_whole_in_its_record_and_shares_the_injected_line(agent, person):
    request = "Never touch the migrations. " * 12 + "Promise."
    agent.turn(request, "I promise.")
    record = person.records[0]
    person("PATCH", f"/records/{record['id']}", {"description": "I do."})
    agent.ask("Next")
    assert record["summary"] == request
    assert agent.injection.endswith("… — I do.")


def test_a_pin_past_the_chosen_number_says_how_to_make_room(agent, person):
    person.set(max_global_injected=1)
    assert person.write("First", pinned=True)["misfit"] is None
    person.set(**person.write("Second", pinned=True)["misfit"]["remedy"])
    agent.step()
    assert agent.injection.endswith("1. Pinned: First\n2. Pinned: Second")


def test_it_can_follow_the_system_prompt_in_the_list(agent, person):
    agent.work()
    person.set(injection_place="system")
    person.inject("A rule")
    assert [message["role"] for message in agent.step()[:3]] == ["system", "system", "user"]
    person.inject("Another rule")
    assert agent.work()[1]["content"].endswith("\nAnother rule")
    person.set(injection_place="message")
    assert agent.step()[1] == agent.history[1]
    assert agent.text.count("rule") == 1


def test_it_can_end_a_system_prompt_that_travels_apart(wire, person):
    agent = Agent(dialect=ANTHROPIC)
    agent.ask("Start")
    person.set(injection_place="system")
    person.inject("A rule")
    for _ in range(3):
        system = agent.ctx.system_prompt("Be brief.")
        agent.step(system=system)
        assert (system + agent.text).count("A rule") == 1
    assert agent.request == agent.history
    assert system.startswith("Be brief.\n\n[Standing context")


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


def test_a_subagent_gets_the_pins_and_its_parent_s_text_but_no_records(agent, person, wire):
    person.write("Use tabs", pinned=True)
    person.write("A record")
    person.inject("Answer in French.")
    child = Agent("child", parent="s")
    child.turn("Look around")
    assert child.injection.endswith("\nAnswer in French.\n1. Pinned: Use tabs")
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
