import json
import socket
from unittest.mock import Mock

import pytest

from tests.harness import Agent, Person


def folded(agent, person):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5)
    return agent.step()


def test_the_agent_goes_on_through_a_crash_and_catches_up(server, warnings):
    agent, person = Agent(), Person(server.api)
    last_view = folded(agent, person)
    person.inject("Acknowledged before the crash")
    server.kill()
    agent.work()
    assert agent.work() == last_view + agent.history[-4:]
    assert len(warnings()) == 1
    server.start()
    agent.step()
    assert "Acknowledged before the crash" in agent.injection
    assert len(person.rows) == len(agent.request)


def test_the_client_finds_a_server_that_came_back_on_another_port(server, warnings):
    agent = Agent()
    agent.ask("First")
    server.port = 0
    server.restart()
    agent.ask("Second")
    assert (Person(server.api).rows[-1]["text"], warnings()) == ("Second", [])


def test_only_the_first_step_waits_for_a_server_that_hangs(warnings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        agent = Agent(url=f"http://127.0.0.1:{silent.getsockname()[1]}", token="t", timeout=0.3)
        waited = agent.ctx._connection.call = Mock(wraps=agent.ctx._connection.call)
        for number in range(5):
            assert agent.ask(f"Request {number}") == agent.history
        assert "unavailable" in agent.ctx.call_tool("history_read_item", {"item_id": "1"})
    assert (waited.call_count, len(warnings())) == (1, 1)


def test_the_client_returns_to_a_server_that_stalled(server, monkeypatch, warnings):
    agent, person = Agent(), Person(server.api)
    agent.ask("First")
    with monkeypatch.context() as stalled:
        stalled.setattr(agent.ctx._connection, "call", Mock(side_effect=TimeoutError))
        agent.ask("Second")
    server.wait_until(lambda: agent.step() and person.rows[-1]["text"] == "Second")
    assert len(warnings()) == 1


def test_with_no_server_at_all_the_history_passes_through(tmp_path, monkeypatch, warnings):
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path))
    agent = Agent()
    agent.turn("First")
    assert (agent.ask("Second"), agent.ctx.tools) == (agent.history, [])
    assert len(warnings()) == 1
    assert "start one with `contextui`" in warnings()[0]


def test_the_local_token_is_not_sent_to_another_host(tmp_path, monkeypatch, warnings):
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path))
    monkeypatch.setattr(socket, "create_connection", lambda *_: pytest.fail("It connected"))
    Agent(url="https://team.invalid").ask("Hi")
    assert "set CONTEXTUI_TOKEN" in warnings()[0]


@pytest.mark.parametrize(
    "splices",
    [
        [{"start": 0, "stop": 99, "messages": []}],
        [{"start": 1, "stop": 0, "messages": []}],
        [{"start": 0, "stop": 1, "messages": ["text"]}],
        [{"start": 0.5, "stop": 1, "messages": []}],
        "none",
    ],
)
def test_splices_that_make_no_sense_are_not_applied(wire, person, warnings, splices):
    agent = Agent()
    last_view = folded(agent, person)
    wire.fault = json.dumps({"revision": 9, "kept": 0, "pending": 0, "splices": splices}).encode()
    assert agent.work() == last_view + agent.history[-2:]
    assert len(warnings()) == 1


def test_a_history_that_changes_during_an_outage_keeps_the_folds_that_still_fit(wire, person):
    agent = Agent()
    folded(agent, person)
    wire.fault = "down"
    agent.history[0] = {"role": "system", "content": "Changed"}
    assert agent.step()[0] == agent.history[0]
    assert len(agent.summaries) == 1
    del agent.history[4:]
    assert agent.step() == agent.history
