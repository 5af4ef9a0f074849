import pytest
from pydantic_ai import BinaryContent, ModelRetry, RunContext, ToolReturn, UserPromptPart

from contextui_client.pydantic_ai import Messages
from tests.dialects import CHAT
from tests.harnesses.frameworks.drivers import PydanticAI


@pytest.fixture
def agent(run):
    return PydanticAI(run)


def kinds(person):
    return [row["kind"] for row in person.rows]


def test_requests_that_the_framework_joins_later_keep_their_items(agent, model, person, chat):
    agent.build(output_type=int, system_prompt=(), instructions="Count.")
    for number in range(4):
        assert agent.say(f'Call final_result {{"response": {number}}}', chat) == number
    assert any(len(message.parts) == 2 for message in agent.stored(chat))
    assert len([row for row in person.items("/messages") if row["kind"] == "person"]) == 4
    assert (len(person.records), CHAT.faults(model.messages)) == (4, [])
    assert person("GET", "/conversation")["preamble"][-1]["text"] == "Count."


def test_what_a_tool_attaches_is_not_a_request_from_the_person(agent, person, chat):
    def look():
        picture = BinaryContent(b"\xff\x00", media_type="image/png")
        return ToolReturn("Seen", content=["A chart:", picture], metadata="private")

    agent.build(tools=[look])
    agent.say("Call look {}", chat)
    result = person("GET", f"/messages/{person.rows[3]['id']}")
    assert kinds(person) == ["system", "person", "assistant", "result", "assistant"]
    assert [part["type"] for part in result["parts"]] == ["result", "context", "image"]
    assert "private" not in str(result)


def test_a_retry_is_a_failed_result(agent, person, chat):
    def look():
        raise ModelRetry("Not now")

    agent.build(tools=[look])
    agent.say("Call look {}", chat)
    [part] = person.rows[3]["parts"]
    assert (part["type"], part["text"], part["failed"]) == ("result", "Not now", True)


@pytest.mark.parametrize("edited", ["content", "part", "parts"])
def test_an_edit_in_place_reaches_the_model_and_the_dashboard(agent, model, person, chat, edited):
    def read(ctx: RunContext, path: str):
        system, prompt = ctx.messages[0].parts
        if edited == "parts":
            ctx.messages[0].parts = [system, UserPromptPart("Redacted")]
        elif edited == "part":
            ctx.messages[0].parts[1] = UserPromptPart("Redacted")
        else:
            prompt.content = "Redacted"
        person.inject("A rule")

    agent.build(tools=[read])
    agent.say("Read secret.py", chat)
    assert model.messages[1]["content"] == person.rows[1]["text"] == "Redacted"


def test_each_message_is_dumped_once_though_the_history_is_reloaded(agent, chat, monkeypatch):
    dumped, dump = [], Messages.dump
    monkeypatch.setattr(Messages, "dump", lambda self, m: dumped.extend(m.parts) or dump(self, m))
    agent.say("Read a.py", chat)
    agent.say("Read b.py", chat)
    assert dumped == [part for message in agent.stored(chat) for part in message.parts]


def test_a_message_that_cannot_be_loaded_does_not_end_the_run(
    agent, model, person, chat, monkeypatch, caplog, warnings
):
    agent.say("Hello", chat)
    person.inject("A rule")
    monkeypatch.setattr(Messages, "load", lambda self, messages: messages[9])
    assert agent.say("Read a.py", chat) == "Done."
    assert ("A rule" in model.text, len(warnings())) == (False, 1)
    caplog.clear()
