import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage

from contextui_client import Context
from contextui_client.mirror import Delta, Mirror
from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent, Person
from tests.model import Model
from tests.server import CHECKOUT

histories = st.lists(st.integers(0, 5).map(lambda n: {"content": n}), max_size=12)


@settings(max_examples=300)
@given(histories, histories)
def test_any_history_is_described_exactly_in_terms_of_the_last(old, new):
    mirror = Mirror()
    mirror.accept(Delta(None, old), 0, [])
    mirror.accept(mirror.compare(new), 0, [])
    assert mirror.history == mirror.request == new


def known_for(later):
    mirror, history = Mirror(), CHAT.user("Go") + CHAT.calls("a") + CHAT.user("More") * later
    mirror.accept(Delta(None, history), 0, [])
    for _ in range(4):
        history += CHAT.user("More")
        delta = mirror.compare(history)
        assert delta.appended == CHAT.user("More")
        mirror.accept(delta, 0, [])
    return mirror, history


def test_a_key_that_is_renamed_in_place_is_noticed():
    mirror, history = known_for(2500)
    history[0]["text"] = history[0].pop("content")
    assert mirror.compare(history).appended is None


@pytest.mark.parametrize(
    "change",
    [
        lambda message: message.update(content="Edited"),
        lambda message: message.update(name="added"),
        lambda message: message.pop("reasoning_content"),
        lambda message: message["tool_calls"][0]["function"].update(name="other"),
        lambda message: message["tool_calls"].append({}),
    ],
)
@pytest.mark.parametrize("later", [0, 1500])
def test_an_edit_in_place_is_noticed_however_long_the_message_has_been_known(change, later):
    mirror, history = known_for(later)
    change(history[1])
    assert mirror.compare(history).appended is None


def test_an_edit_deep_in_a_long_history_is_found_before_the_request_goes_out(agent, person):
    for number in range(600):
        agent.history += CHAT.user(f"Request {number}") + CHAT.answer(OUTPUT[:200])
    agent.ask("Last")
    person.fold(2, 21)
    agent.step()
    agent.history[5]["content"] = "Edited"
    agent.work()
    assert (agent.summaries, person.rows[5]["text"]) == ([], "Edited")


def test_a_hook_can_take_back_a_request_that_it_never_sent(person, wire):
    hook = {"format": "openai-chat", "writer": "w"}
    person("POST", "/step", hook | {"messages": CHAT.user("Wrong")})
    person("POST", "/step", hook | {"messages": CHAT.user("Right"), "amends": True})
    assert [step["sent"] for step in person.items("/steps")] == [False, True]


def test_sdk_objects_pass_through_and_equal_their_saved_form(agent, person):
    reply = ChatCompletionMessage(role="assistant", content="Hello")
    agent.history += [*CHAT.user("Hi"), reply]
    assert agent.ask("More")[2] is reply
    agent.history[2] = reply.model_dump()
    agent.restart()
    agent.step()
    assert [row["text"] for row in person.items("/messages")].count("Hello") == 1


def test_what_the_harness_writes_on_our_messages_does_not_stick(agent, person):
    agent.ask("Hi")
    person.inject("A rule")
    agent.step()[1]["cache_control"] = {"type": "ephemeral"}
    assert "cache_control" not in agent.step()[1]


def test_the_model_reads_a_folded_message_page_by_page(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.turn("First")
    agent.ask("Second")
    [item] = [row["id"] for row in person.rows if row["kind"] == "result"]
    person("POST", "/folds", {"first": item, "last": item})
    agent.step()
    assert f"(#{item})" in agent.summaries[0]
    assert "history_read_item" in json.dumps(agent.ctx.tools)
    arguments = json.dumps({"item_id": f"#{item}", "offset_chars": 10, "limit_chars": 50})
    header, text = agent.ctx.call_tool("history_read_item", arguments).split("\n", 1)
    assert (json.loads(header)["next_offset_chars"], text) == (60, OUTPUT[10:60])


@pytest.mark.parametrize(
    ("name", "arguments", "answer"),
    [
        ("history_read_item", {"item_id": "99"}, "no message #99"),
        ("history_read_item", {"item_id": "first"}, "look like #12"),
        ("history_read_item", {}, "item_id: Field required"),
        ("history_read_item", "{oops", "not valid JSON"),
        ("history_read_item", "[1]", "dictionary"),
        ("fly", {}, "no tool fly"),
    ],
)
def test_a_mistake_in_a_tool_call_comes_back_as_text(agent, name, arguments, answer):
    agent.ask("Hi")
    assert answer in agent.ctx.call_tool(name, arguments)


def test_a_session_id_may_be_any_text_without_a_slash(server):
    Context("会话 #1?%", format="openai-chat").before_step(CHAT.user("Hi"))
    assert server.api("GET", "/sessions")["items"][0]["id"] == "会话 #1?%"
    with pytest.raises(ValueError, match="cannot be a session id"):
        Context("a/b", format="openai-chat")


@pytest.mark.parametrize(
    "mistake", [{"format": "openai"}, {"url": "localhost:8765"}, {"timeout": None}]
)
def test_a_mistaken_argument_is_refused_where_it_was_typed(mistake):
    with pytest.raises(ValueError, match=f"{next(iter(mistake))} must"):
        Context("s", **{"format": "anthropic"} | mistake)


def test_a_history_that_is_no_list_is_not_taken_apart():
    with pytest.raises(TypeError, match="list of messages, not a str"):
        Context("s", format="openai-responses").before_step("Hello")


def test_the_example_agent_runs_on_the_openai_sdk(server, tmp_path):
    (tmp_path / "notes.txt").write_text("Buy milk")
    replies = iter([CHAT.calls("c1", path="notes.txt")[0], "It says to buy milk.", "Goodbye."])
    with Model() as model:
        model.reply = lambda body: next(replies)
        env = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"}
        output = subprocess.check_output(
            [sys.executable, CHECKOUT / "examples" / "chat_agent.py", "scripted"],
            input="What is in my notes?\nThanks\n\n",
            cwd=tmp_path,
            env=server.env | env | {"PYTHONPATH": str(CHECKOUT / "clients" / "python")},
            text=True,
        )
    person = Person(server.api, server.api("GET", "/sessions")["items"][0]["id"])
    sent = model.requests[-1]["messages"]
    assert "It says to buy milk." in output
    assert sent[3]["content"] == "Buy milk"
    assert [person("GET", f"/messages/{row['id']}")["message"] for row in person.rows[:-1]] == sent
    assert len(person.records) == 2
