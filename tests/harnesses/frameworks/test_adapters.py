"""What every adapter does, judged by the requests that the model receives."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from contextui_client.adapters import conversation
from contextui_client.context import UNAVAILABLE
from tests.dialects import ANTHROPIC, CHAT, blocks
from tests.harness import INJECTION, OUTPUT, SUMMARY, Person
from tests.harnesses.frameworks.drivers import (
    SYSTEM,
    AsyncLangChain,
    LangChain,
    OpenAIAgents,
    PydanticAI,
)
from tests.harnesses.frameworks.provider import USAGE, each_extends_the_last
from tests.referees import Template
from tests.server import CHECKOUT

DRIVERS = [LangChain, AsyncLangChain, OpenAIAgents, PydanticAI]


@pytest.fixture(params=DRIVERS)
def agent(request, run):
    return request.param(run)


def fold_first_result(person):
    item = next(row["id"] for row in person.rows if row["kind"] == "result")
    return person("POST", "/folds", {"first": item, "last": item, "summary": "It was long."}), item


def texts(messages):
    return [message.get("content") or "" for message in messages]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_turns_are_shown_recorded_and_metered(agent, model, person, chat, stream):
    assert [agent.say(f"Read {name}", chat, stream) for name in ("a.py", "b.py")] == ["Done."] * 2
    shown = person("GET", "/conversation")
    rows = [row for row in shown["preamble"] + shown["items"] if row["kind"] != "tools"]
    said = ["" if row["parts"][0]["type"] == "call" else row["text"] for row in rows]
    assert said == [*texts(model.messages), "Done."]
    assert each_extends_the_last(model.requests)
    assert [record["summary"][:9] for record in person.records] == ["Read b.py", "Read a.py"]
    reported = [step["usage"] for step in person.items("/steps") if step["usage"]]
    assert [{name: usage[name] for name in USAGE} for usage in reported] == [USAGE] * 4
    assert person("GET")["model"] == "scripted"


def test_a_pin_reaches_a_new_conversation_once_and_after_the_system_prompt(
    agent, model, person, chat
):
    agent.say("Hello", chat)
    person.write("Never push to main", pinned=True)
    agent.say("Read a.py", f"{chat}-2")
    system, request, *_ = texts(model.messages)
    assert (system, Template().faults(model.messages)) == (SYSTEM, [])
    assert request.startswith(INJECTION)
    assert request.endswith("Never push to main\n\nRead a.py")
    assert model.text.count("Never push to main") == 1
    assert INJECTION not in repr(agent.stored(f"{chat}-2"))


def test_a_fold_and_its_undo_change_only_the_requests(agent, model, person, chat):
    agent.say("Read a.py", chat)
    original, stored = model.messages, agent.stored(chat)
    fold, _ = fold_first_result(person)
    agent.say("Thanks", chat)
    assert "It was long." in model.text
    assert "79: a line" not in model.text
    assert (CHAT.faults(model.messages), person.status(fold)) == ([], "done")
    assert agent.stored(chat)[: len(stored)] == stored
    assert SUMMARY not in repr(agent.stored(chat))
    person.undo(fold)
    agent.say("Again", chat)
    assert [m for m in model.messages if INJECTION not in str(m)][: len(original)] == original


def test_folding_everything_keeps_the_system_prompt(agent, model, person, chat):
    agent.say("Read a.py", chat)
    agent.say("Thanks", chat)
    person.fold(1, len(person.rows), "All of it.")
    agent.say("Go on", chat)
    assert "All of it." in model.text
    assert (model.messages[0]["content"], Template().faults(model.messages)) == (SYSTEM, [])
    assert model.messages[-1]["content"].endswith("\n\nGo on")


def test_the_model_reads_a_folded_result_with_our_tool(agent, model, person, chat):
    agent.say("Read a.py", chat)
    _, item = fold_first_result(person)
    agent.say(f'Call history_read_item {{"item_id": "{item}"}}', chat)
    offered = person.items(f"/tools?format={CHAT.name}")
    assert model.tools == ["read", *(tool["function"]["name"] for tool in offered)]
    assert OUTPUT in model.messages[-1]["content"]
    agent.say('Call history_read_item {"item": 1}', chat)
    assert "item_id: Field required" in model.messages[-1]["content"]


def test_conversations_that_run_at_once_stay_apart(agent, model, server, chat):
    async def both(text):
        await asyncio.gather(*(agent.turn(f"{text} {n}.py", f"{chat}{n}") for n in "ab"))

    agent.run(both("Read"))
    Person(server.api, f"{chat}a").inject("Only for a")
    agent.run(both("Fix"))
    last = {r["messages"][-1]["content"].rpartition("\n")[2]: str(r) for r in model.requests}
    assert ["Only for a" in last[f"Fix {n}.py"] for n in "ab"] == [True, False]
    assert "a.py" not in last["Fix b.py"]
    assert [len(Person(server.api, f"{chat}{n}").records) for n in "ab"] == [2, 2]


def test_a_restarted_agent_keeps_its_folds_and_logs_nothing_twice(agent, model, person, chat):
    agent.say("Read a.py", chat)
    fold_first_result(person)
    agent.say("Thanks", chat)
    conversation._open.clear()
    agent.build()
    agent.say("Again", chat)
    assert each_extends_the_last(model.requests[-2:])
    assert "It was long." in model.text
    assert [row["text"] for row in person.items("/messages")].count("Thanks") == 1


def test_agents_outlive_the_server_and_catch_up(run, model, server, chat, caplog, warnings):
    agents = {f"{chat}{n}": driver(run) for n, driver in enumerate(DRIVERS)}
    for name, agent in agents.items():
        agent.say("Read a.py", name)
        fold_first_result(Person(server.api, name))
        agent.say("Thanks", name)
    server.kill()
    try:
        for name, agent in agents.items():
            assert agent.say('Call history_read_item {"item_id": "1"}', name) == "Done."
            assert "It was long." in model.text
            assert model.messages[-1]["content"] == UNAVAILABLE
            assert "history_read_item" in model.tools
            assert agent.say("Read b.py", f"{name}-new") == "Done."
            assert model.tools == ["read"]
        assert len(warnings()) == 2 * len(agents)
    finally:
        caplog.clear()
        server.start()
    for name, agent in agents.items():
        agent.say("Back", name)
        assert UNAVAILABLE in [row["text"] for row in Person(server.api, name).rows]


@pytest.mark.parametrize("driver", [LangChain, PydanticAI])
@pytest.mark.parametrize(
    ("name", "kept"), [("claude-opus-5-5", [3, 4, 5]), ("claude-sonnet-4-6", [2, 3, 4, 5])]
)
def test_thinking_that_a_fold_unbinds_is_dropped(run, model, person, chat, driver, name, kept):
    def signed():
        thinking = [block for message in model.messages for block in blocks(message, "thinking")]
        return [int(block["signature"].removeprefix("signed")) for block in thinking]

    agent = driver(run, name)
    agent.say("Read a.py", chat)
    fold, _ = fold_first_result(person)
    agent.say("Read b.py", chat)
    agent.say("Read c.py", chat)
    assert (signed(), ANTHROPIC.faults(model.messages)) == (kept, [])
    assert each_extends_the_last(model.requests[2:])
    assert person.items("/steps")[-1]["usage"].items() >= USAGE.items()
    person.undo(fold)
    agent.say("Thanks", chat)
    assert signed() == ([1, 2] if 2 not in kept else [1, 2, 3, 4, 5, 6])
    assert ANTHROPIC.faults(model.messages) == []


def test_any_text_names_a_conversation(run, server, chat):
    agent = LangChain(run)
    names = [f"{chat}/a", f"{chat}-a", chat * 10]
    for name in names:
        agent.say("Hello", name)
    sessions = server.api("GET", "/sessions")["items"]
    assert sum(session["id"].startswith(chat) for session in sessions) == len(names)


def test_a_conversation_that_was_closed_for_room_goes_on(run, model, person, chat, monkeypatch):
    monkeypatch.setattr(conversation, "MOST_OPEN", 1)
    agent = LangChain(run)
    agent.say("Read a.py", chat)
    fold_first_result(person)
    agent.say("Hello", f"{chat}-2")
    agent.say("Thanks", chat)
    assert ("It was long." in model.text, len(conversation._open)) == (True, 1)


@pytest.mark.parametrize("driver", DRIVERS[1:])
def test_options_are_those_of_the_plain_client(run, person, chat, driver):
    driver(run, session_id=chat, window=5000, title="Mine").say("Hello", "ignored")
    assert (person("GET")["window"], person("GET")["title"]) == (5000, "Mine")
    with pytest.raises(TypeError, match="widow"):
        driver(run, widow=5000)


@pytest.mark.parametrize("page", ["langchain", "openai-agents", "pydantic-ai"])
def test_the_manual_s_snippet_runs(page, model, server, capsys):
    [snippet] = re.findall(
        r"```python\n(.*?)```", (CHECKOUT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL
    )
    with ThreadPoolExecutor() as elsewhere:
        elsewhere.submit(exec, snippet, {}).result()
    person = Person(server.api, f"{page}-chat")
    assert capsys.readouterr().out == "Done.\n"
    assert [row["kind"] for row in person.rows][-4:] == [
        "person",
        "assistant",
        "result",
        "assistant",
    ]
    assert len(person.records) == 1
    assert "history_read_item" in model.text
