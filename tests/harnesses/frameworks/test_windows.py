"""New windows in each framework: when the model asks, and when the provider refuses."""

import json

import agents
import pytest

from tests.dialects import ANTHROPIC, CHAT, RESPONSES
from tests.harness import SUMMARY
from tests.harnesses.frameworks.drivers import (
    SYSTEM,
    AsyncLangChain,
    LangChain,
    OpenAIAgents,
    PydanticAI,
)
from tests.harnesses.frameworks.provider import each_extends_the_last
from tests.referees import Template

HANDOFF = "Handoff to window 2"
OPENAI = {"code": "context_length_exceeded", "message": "Input tokens exceed the configured limit."}
DEEPSEEK = {"message": "This model's maximum context length is 131072 tokens. However, you…"}
CLAUDE = {"message": "prompt is too long: 215000 tokens > 200000 maximum"}
CLAUDE_WITH_OUTPUT = {"message": "input length and `max_tokens` exceed context limit: 9 + 1 > 9"}


@pytest.fixture(params=[LangChain, AsyncLangChain, OpenAIAgents, PydanticAI])
def agent(request, run):
    return request.param(run)


def assert_retried_shorter(model):
    refused, retried = map(json.dumps, model.requests[-2:])
    assert len(retried) < len(refused)
    assert (HANDOFF in refused, HANDOFF in retried) == (False, True)
    assert SYSTEM in retried
    assert "Go on" in retried


def test_new_context_opens_a_window(agent, model, person, chat):
    agent.say("Read a.py", chat)
    agent.say('Call update_notes {"notes": "The bug is in parse()"}', chat)
    agent.say("Call new_context {}", chat)
    assert all(text in model.text for text in (HANDOFF, "Read a.py", "The bug is in parse()"))
    assert "79: a line" not in model.text
    assert model.messages[1]["content"].count("\n\nCall new_context {}") == 1
    assert Template().faults(model.messages) == []
    assert (CHAT.faults(model.messages), person("GET")["window_number"]) == ([], 2)


@pytest.mark.parametrize(("stream", "error"), [(False, OPENAI), (True, DEEPSEEK)])
def test_an_overflow_is_retried_in_a_new_window(agent, model, person, chat, stream, error):
    agent.say("Read a.py", chat)
    model.refusals = [error]
    assert agent.say("Go on", chat, stream) == "Done."
    assert_retried_shorter(model)
    assert SUMMARY not in repr(agent.stored(chat))
    agent.say("Thanks", chat)
    assert each_extends_the_last(model.requests[-2:])
    assert [window["trigger"] for window in person.items("/windows")] == ["overflow"]


@pytest.mark.parametrize(
    ("driver", "error"), [(LangChain, CLAUDE_WITH_OUTPUT), (PydanticAI, CLAUDE)]
)
def test_anthropic_s_overflow_is_retried(run, model, chat, driver, error):
    agent = driver(run, "claude-opus-5-5")
    agent.say("Read a.py", chat)
    model.refusals = [error]
    agent.say("Go on", chat)
    assert_retried_shorter(model)
    assert ANTHROPIC.faults(model.messages) == []


def test_a_model_given_by_name_is_retried(run, model, chat):
    agent = OpenAIAgents(run)
    agent.agent = agents.Agent(name="coder", instructions=SYSTEM, tools=agent.agent.tools)
    agent.say("Read a.py", chat)
    model.refusals = [OPENAI]
    agent.say("Go on", chat)
    assert_retried_shorter(model)
    assert RESPONSES.faults(model.requests[-1]["input"]) == []


def test_an_error_that_no_shorter_request_cures_reaches_the_caller(agent, model, chat):
    def attempts(*errors):
        model.refusals, before = list(errors), len(model.requests)
        with pytest.raises(Exception, match=errors[-1]["message"][:10]):
            agent.say("Go on", chat)
        return len(model.requests) - before

    assert attempts(OPENAI) == 1
    agent.say("Read a.py", chat)
    assert attempts({"message": "Out of credit"}) == 1
    assert attempts(OPENAI, OPENAI) == 2
