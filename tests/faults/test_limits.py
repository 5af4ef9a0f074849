"""Too large, too deep, or not JSON at all."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from contextui_client import connection, placeholders
from sessions_app.formats import limits
from tests.dialects import ANTHROPIC, CHAT, answered
from tests.harness import OUTPUT, Agent, Person
from tests.server import CHECKOUT


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def circular():
    value = {}
    value["left"] = value["right"] = value
    return value


def test_each_limit_is_named_and_holds_under_a_memory_cap(server, limit):
    limit(server, "RLIMIT_DATA", 2**30)
    step = b'{"format": "openai-chat", "writer": "w", "messages": [%s]}'
    swarm = b"[]," * 2 * limits.MOST_VALUES
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    Agent().ask("Hi")
    for path, body, cause in [
        ("sessions/s/step", step % (b"[" * 101 + b"]" * 101), "more than 100 levels deep"),
        ("sessions/s/step", step % (b"[" * 10**6), "more than 100 levels deep"),
        ("sessions/s/step", step % (swarm + b"[]"), "more than 10,000,000 JSON values"),
        ("sessions/s/step", step % (b"1," * 900_000 + b"1"), "messages.0"),
        ("sessions/s/records/import", b"[%s[]]" % swarm, "10,000"),
        ("imports", gzip.compress(b"[%s[]]" % swarm, 1), "10,000,000 JSON values"),
        ("sessions/s/tools/search_history", json.dumps({"query": "a+" * 300}), "512 characters"),
    ]:
        reply = server.request("POST", f"/api/v1/{path}", body, headers)
        assert (reply.status < 500, cause in reply.body.decode()) == (True, True), reply
    agent = Agent("large", model="gpt-0")
    agent.ask("Read the table")
    agent.work('1,2\\,"3",' * 3_500_000)
    assert Person(server.api, "large")("GET")["tokens"] > 7_000_000


@pytest.fixture
def small_limits(monkeypatch, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 20_000
    for module in (connection, placeholders):
        monkeypatch.setattr(module, "LARGEST_BODY", 16_000)
    monkeypatch.setattr(placeholders, "PART_BYTES", 5000)


def test_a_history_larger_than_a_body_goes_in_parts(agent, person, dialect, small_limits):
    agent = Agent(dialect=dialect)
    for number in range(20):
        agent.history += dialect.user(f"Request {number}") + dialect.calls(f"c{number}")
        agent.history += dialect.results({f"c{number}": OUTPUT})
    whole = agent.history.copy()
    assert [message for message in agent.step() if message in whole] == whole
    fold = person.fold(len(whole) - 12, len(whole) - 6)
    agent.history, logged = agent.step(), len(person.items("/messages"))
    agent.restart()
    assert agent.step() == agent.history
    assert len(person.items("/messages")) == logged
    person.undo(fold)
    assert [message for message in agent.step() if message in whole] == whole


PLUGIN = """
import assert from 'node:assert/strict'
import {exchange} from './http.js'
import {Link, spliced} from './link.js'
const [url, token] = process.argv.slice(1)
const call = (method, path, body) => {
  console.log(body?.phase)
  return exchange(method, `${url}/api/v1${path}`, {token, body, patience: 30_000})
}
const link = new Link({call}, 's', () => {})
const step = async (messages, phase = 'request') => {
  const entries = messages.map(message => ({key: message, message}))
  return spliced(messages, await link.step({entries, incoming: [], facts: {}}, {phase}))
}
const history = ['user', 'assistant', 'user'].map(role => ({role, content: 'Words. '.repeat(50)}))
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="There is no node on the PATH.")


def with_the_plugin(server, script):
    command = ["node", "--input-type=module", "-e", PLUGIN + script, "--", server.url, server.token]
    return subprocess.check_output(command, cwd=CHECKOUT / "clients" / "dsh", text=True)


@needs_node
@pytest.mark.parametrize(
    "oddity",
    ["deep = Array(150).fill().reduce(inner => [inner], 1)", "content = 'x'.repeat(2 ** 25 + 1)"],
    ids=["deep", "large"],
)
def test_a_value_that_cannot_travel_stays_in_dsh(server, oddity):
    server.api("PATCH", "/settings", {"inject_into_messages": False})
    script = f"""
    history[1].{oddity}
    await step(history)
    const fold = await call('POST', '/sessions/s/folds', {{first: 1, last: 2, summary: 'Done.'}})
    const folded = await step(history)
    assert.equal(folded.length, 2)
    await step(folded, 'sync')
    await call('POST', `/sessions/s/folds/${{fold.id}}/undo`)
    assert.deepEqual(await step(folded), history)
    """
    with_the_plugin(server, script)
    assert Person(server.api)("GET")["tokens"] < 300_000


@needs_node
def test_the_dsh_plugin_sends_parts_too(server):
    phases = with_the_plugin(
        server, "history[0].content = 'x'.repeat(2 ** 24); await step(history)"
    )
    assert phases.split() == ["sync", "request"]
    kinds = [row["kind"] for row in Person(server.api).rows]
    assert kinds == ["person", "assistant", "person"]


@pytest.mark.parametrize(
    "value",
    [b"\x89PNG", {1}, Path("a"), {(1, 2): 3}, nested(150), nested(5000), circular(), "x" * 30_000],
    ids=["bytes", "set", "path", "key", "deep", "deeper", "circular", "large"],
)
def test_a_value_that_cannot_travel_stays_with_the_agent(agent, person, value, small_limits):
    agent.ask("First")
    agent.work()
    agent.history += CHAT.calls("odd") + CHAT.results({"odd": [{"type": "data", "data": value}]})
    odd = agent.history[-1]
    assert agent.step()[-1] is odd
    agent.ask("Second")
    fold = person.fold(2, 5)
    agent.history = agent.step()
    assert (len(agent.summaries), "odd" in agent.text) == (1, False)
    person.undo(fold)
    [back] = [message for message in agent.step() if answered(message) == ["odd"]]
    assert back["content"][0]["data"] is value or back == odd


@pytest.mark.parametrize(
    "pair",
    [
        [{"role": "assistant", "tool_calls": [3]}, *CHAT.results({"odd": OUTPUT})],
        [*CHAT.calls("odd"), {"tool_call_id": "odd", "content": OUTPUT}],
        [*CHAT.calls("odd"), "only a string"],
    ],
)
@pytest.mark.parametrize("last", [4, 5])
def test_an_unreadable_message_stays_with_its_call_or_result(wire, person, warnings, pair, last):
    agent = Agent()
    agent.ask("First")
    agent.work()
    agent.history += pair + CHAT.answer("Done.")
    agent.step()
    fold = person.fold(3, last)
    agent.history = agent.step()
    assert person.status(fold) == "done"
    assert (pair[0] in agent.request) == (pair[1] in agent.request)
    person.undo(fold)
    assert agent.step()[4:6] == pair
    [warning] = warnings()
    assert "is not in the openai-chat format" in warning


def test_a_wrong_format_that_shows_late_is_named_and_parts_nothing(wire, person, warnings):
    agent = Agent()
    agent.history = []
    agent.ask("First")
    agent.dialect = ANTHROPIC
    agent.work()
    agent.work()
    agent.ask("Second")
    person.fold(1, 2)
    assert ANTHROPIC.faults(agent.step()) == []
    assert len(agent.summaries) == 1
    assert 'use format "anthropic"' in warnings()[0]


def test_a_long_title_is_cut_and_stops_nothing(wire, person):
    Agent(title="long " * 100).ask("Hi")
    assert len(person("GET")["title"]) == 200


@pytest.mark.parametrize(
    ("value", "too_many"),
    [
        (["," * 99], False),
        (['\\"' + "[" * 99], False),
        (["\\", *[0] * 20], True),
        ([""] * 20, True),
    ],
)
def test_values_are_counted_outside_strings_only(monkeypatch, value, too_many):
    monkeypatch.setattr(limits, "MOST_VALUES", 10)
    monkeypatch.setattr(limits, "CHUNK", 7)
    assert limits.too_many_values(json.dumps(value).encode()) == too_many
