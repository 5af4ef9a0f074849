import asyncio
import json
import os
import socket
from unittest.mock import Mock

import pytest

from contextui_client import AsyncContext, is_overflow, shapes
from tests import referees
from tests.dialects import ANTHROPIC, CHAT
from tests.harness import OUTPUT, Agent, Person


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
    assert sum(not row["carried"] for row in person.rows) == len(agent.request)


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


def test_a_second_client_that_has_closed_keeps_nobody_out(agent, person):
    folded(agent, person)
    second = Agent()
    second.history = list(agent.history)
    second.step()
    second.ctx.close()
    agent.work()
    assert agent.summaries


def test_a_refused_delta_leads_to_a_resync(agent, person):
    folded(agent, person)
    agent.history += CHAT.answer("Done.")
    agent.ctx._link.mirror.history.append(agent.history[-1])
    agent.ask("Third")
    assert person.rows[-1]["text"] == "Third"


def test_a_cancelled_step_leaves_the_client_sound(server, warnings):
    async def run():
        ctx, history = AsyncContext("s", format="openai-chat"), CHAT.user("First")
        step = asyncio.create_task(ctx.before_step(history))
        await asyncio.sleep(0.001)
        step.cancel()
        history += CHAT.answer("Done.") + CHAT.user("Second")
        await ctx.before_step(history)
        await ctx.before_step(history)

    asyncio.run(run())
    assert ([row["text"] for row in Person(server.api).rows][-1], warnings()) == ("Second", [])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork.")
def test_a_forked_process_has_a_socket_of_its_own(server):
    def address():
        agent.step()
        return agent.ctx._connection._http.sock.getsockname()

    agent = Agent()
    agent.ask("First")
    shared = address()
    if not (child := os.fork()):
        os._exit(address() == shared)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("said", "is_too_long"),
    [
        ("The input token count (9) exceeds the maximum number of tokens allowed (8).", True),
        ("request (4031 tokens) exceeds the available context size (2048 tokens)", True),
        ("Input is too long for requested model.", True),
        ("Error code: 413 - {'type': 'request_too_large'}", True),
        ("Rate limit reached: too many tokens per minute", False),
    ],
)
def test_every_hook_has_one_list_of_overflows(wire, said, is_too_long):
    listed = wire.api("GET", "/overflows")["items"]
    assert (
        is_overflow(Exception(said)) == any(each in said.lower() for each in listed) == is_too_long
    )


def outgrow(agent, wire, between=lambda: None):
    agent.ctx.window, wire.fault = 9000, "down"
    for number in range(20):
        between()
        agent.work(f"Output {number}.{OUTPUT}")
    assert "Output 0." not in agent.text


def test_a_cut_without_the_server_comes_after_claude_s_compaction(wire, person):
    agent = Agent(dialect=ANTHROPIC, model="claude-opus-5")
    agent.ask("Go")
    [reply] = ANTHROPIC.calls("first")
    reply["content"].insert(0, {"type": "compaction", "content": "Begun."})
    agent.history += [reply, *ANTHROPIC.results({"first": "ok"})]
    agent.answer("Done.")
    person.inject("A rule")
    agent.ask("Go on")
    outgrow(agent, wire)
    assert ANTHROPIC.faults(agent.request) == []
    read = str(referees.Anthropic().read(agent.request))
    assert (read.count("A rule"), read.count("User: Go on")) == (1, 1)


def test_a_harness_that_stamps_the_cut_request_gets_its_steps_back(wire, person):
    def go_on():
        agent.history = [*CHAT.system(f"It is 12:{agent.count}."), *agent.request[1:]]

    agent = Agent(model="")
    agent.step()
    person.inject("A rule")
    agent.ask("Go")
    outgrow(agent, wire, go_on)
    assert agent.text.count("A rule") == 1
    wire.fault = None
    person.inject("Another")
    go_on()
    agent.step()
    assert "A rule" not in agent.text
    assert all(person.items(f"/messages?search=Output {number}.") for number in range(20))


def test_a_cut_keeps_the_words_beside_an_image_and_what_is_only_referred_to():
    prompt = {"part_kind": "user-prompt", "content": ["Look", {"kind": "binary", "data": "AAAA"}]}
    assert shapes.words({"kind": "request", "parts": [prompt]}) == "Look"
    assert shapes.role({"id": "msg_1"}) == "stays"
