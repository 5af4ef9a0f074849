"""What the provider receives from each agent, while a person acts on its session."""

import json
from itertools import pairwise

import pytest

from contextui_client.shapes import strings
from tests.agents.drivers import RULE, Claude, Codex, OlderClaude, OpenCode, Pi, fold_read, row_of
from tests.harness import INJECTION, SUMMARY, Person
from tests.referees.common import tokens


def words(messages):
    return [text for key, text in strings(messages) if key in ("content", "text")]


def replies(rows):
    return [row["id"] for row in rows if row["kind"] == "assistant"]


def test_untouched_a_request_is_the_agents_own_and_each_message_is_stored_once(agent, upstream):
    agent.ask("Look around", agent.file("first"), "Seen.")
    last = agent.ask("Once more", "Seen again.")
    person, [session] = agent.person, agent.sessions
    assert "not a new request" not in last.text
    assert not [name for name in last.headers if "contextui" in name.lower()]
    assert (session["title"], session["project"]) == ("Look around", str(agent.project))
    assert len(person.items("/requests")) == len(upstream.steps) == 3
    assert replies(person.items("/messages")) == replies(person.rows)
    assert (len(person.records), person.rows[-1]["text"]) == (2, "Seen again.")
    assert person("GET", "/meter")["measured"]
    assert person("GET", "/meter")["cost"]["requests"] == upstream.answered
    assert 150_000 < person("GET", "/meter")["limit"] < 1_000_000
    called = [schema["name"] for schema in person.items("/schemas") if schema["calls"]]
    assert called == [agent.read("").name]
    assert f"{agent.server.url}/launches/" in agent.ended.stderr
    stored = b"".join(file.read_bytes() for file in agent.server.home.iterdir() if file.is_file())
    assert b"dummy-key" not in stored


def test_a_trim_a_fold_a_pin_and_an_undo_arrive_and_outlast_a_change_of_model(agent):
    agent.ask("Look around", agent.file("first"), agent.file("second", 200), "Seen.")
    person = agent.person
    fold = fold_read(person, "first")
    person("POST", "/trims", {"ids": [row_of(person, "second-content")["id"]]})
    person.write("Never push to main.", pinned=True)
    sent = agent.ask("Go on").text
    assert "first-content" not in sent
    assert "second-content 0 " in sent
    assert "second-content 100 " not in sent
    assert (sent.count("I have read first."), sent.count("Never push to main.")) == (1, 1)
    assert person.status(fold) == "done"

    sent = agent.ask("And on", options=agent.other_model).text
    assert "first-content" not in sent
    assert "second-content 100 " not in sent
    assert (sent.count("I have read first."), sent.count("Never push to main.")) == (1, 1)
    person.undo(fold)
    sent = agent.ask("And back", options=agent.other_model).text
    assert "first-content 30 " in sent
    assert SUMMARY not in sent


def test_a_history_of_several_windows_is_handed_over_and_the_agent_never_compacts(agent, upstream):
    agent.ask("Use PostgreSQL, and never MySQL")
    limit = tokens(upstream.last.body) + 30_000
    agent.person.set(context_limit=limit, triage_enabled=False)
    reads = [agent.file(f"f{n}", 350) for n in range(28)]
    search = agent.tool("search_history", query="f1-content 77 ")
    last = agent.ask("Read them all", *reads, search, "Done.")
    first, person = upstream.steps[0], agent.person
    assert max(tokens(step.body) for step in upstream.steps) < limit * 1.1
    assert sum(m["tokens"] for m in person.items("/messages")) > 4 * limit
    assert person("GET")["window_number"] > 3
    assert "harness" not in {fold["source"] for fold in person.folds}
    for kept in (RULE, "Use PostgreSQL, and never MySQL", "Read them all"):
        assert kept in last.text
    assert f" {agent.prefix}search_history finds them" in last.text
    assert [t["name"] for t in last.tools] == [t["name"] for t in first.tools]
    assert "f1-content 77 " in json.dumps(last.messages[-2:])


def test_the_agent_goes_on_when_the_server_is_killed_in_mid_turn(agent, server, upstream):
    agent.ask("Look around", agent.file("first"), "Seen.")
    fold_read(agent.person, "first")
    search = agent.tool("search_history", query="anything")
    agent.ask("Go on", server.kill, agent.file("second"), search, "Done.", options=agent.patiently)
    assert "first-content" not in upstream.last.text
    assert "unavailable" in json.dumps(upstream.last.messages[-2:])
    for old, new in pairwise(upstream.steps[-3:]):
        assert words(new.messages[: len(old.messages)]) == words(old.messages)
    assert "some requests were not managed" in agent.ended.stderr
    (server.home / "gateway.log").write_text("")
    server.start()
    assert "first-content" not in agent.ask("And on").text
    assert row_of(agent.person, "second-content")


@pytest.mark.parametrize("kind", [Claude, OlderClaude, Codex, OpenCode])
def test_a_subagent_is_a_session_under_its_parent_and_has_the_pins(start, kind, upstream):
    agent = start(kind)
    agent.ask("Hello")
    agent.person.write("Never push to main.", pinned=True)
    waiting = [agent.wait()] * 2 if kind is Codex else []
    agent.ask("Delegate", *agent.delegate("Count the beans"), *waiting)
    [child] = [session for session in agent.sessions if session["parent"]]
    assert child["parent"] == agent.person("GET")["id"]
    rows = Person(agent.server.api, child["id"]).rows
    task = "(encrypted)" if kind is Codex else "Count the beans"
    assert task in str([row["parts"] for row in rows if row["kind"] == "person"][-1])
    assert sum(INJECTION in row["text"] for row in rows) == 1
    assert {step.text.count("Never push to main.") for step in upstream.steps[1:]} == {1}


@pytest.mark.parametrize(
    ("kind", "model"), [(Pi, "openai/gpt-5"), (Pi, "local/small"), (OpenCode, "openai/gpt-5")]
)
def test_going_over_to_another_protocol_begins_a_second_session(start, kind, model):
    agent, options = start(kind), ("--model", model)
    agent.ask("Look around", agent.file("first"), "Seen.")
    agent.ask("Go on", agent.file("second"), "Seen too.", options=options)
    person = Person(agent.server.api, agent.sessions[0]["id"])
    fold_read(person, "second")
    assert "second-content" not in agent.ask("And on", options=options).text
    assert {line["reason"] for line in person("GET", "/injection")["left_out"]} == {"in_view"}
    assert len(agent.sessions) == 2


@pytest.mark.parametrize("kind", [OpenCode, Pi])
def test_a_folded_session_resumes_without_us(start, kind):
    agent = start(kind)
    agent.ask("Look around", agent.file("first"), "Seen.")
    fold_read(agent.person, "first")
    agent.ask("Go on")
    assert "first-content 30 " in agent.ask("Now alone", managed=False).text
