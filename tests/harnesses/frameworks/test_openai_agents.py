import agents
import pytest
from agents.models.chatcmpl_converter import Converter
from agents.run import ModelInputData
from openai import AsyncOpenAI

from contextui_client import Context
from contextui_client.openai_agents import ContextRunner
from tests.dialects import RESPONSES
from tests.harness import OUTPUT
from tests.harnesses.frameworks.drivers import OpenAIAgents, read


@pytest.fixture
def coder(run):
    return OpenAIAgents(run).agent


def test_the_caller_s_own_filter_and_hooks_still_run(run, coder, model, person, chat):
    events = []

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            events.append(tool.name)

        async def on_agent_end(self, context, agent, output):
            events.append(output)

    def reword(data):
        return ModelInputData(input=data.model_data.input, instructions="Be brief.")

    config = {"call_model_input_filter": reword, "group_id": chat}
    run(ContextRunner().run(coder, "Read a.py", hooks=Hooks(), run_config=config))
    assert events == ["read", "Done."]
    assert model.messages[0]["content"] == "Be brief."
    assert person("GET", "/conversation")["preamble"][-1]["text"] == "Be brief."


def test_the_agent_that_takes_over_is_managed_too(run, coder, model, person, chat):
    triage = coder.clone(name="triage", tools=[], handoffs=[coder])
    result = run(ContextRunner(chat).run(triage, "Call transfer_to_coder {}"))
    assert result.last_agent is coder
    assert "history_read_item" in model.tools
    assert len(person.records) == 1


def test_an_agent_used_as_a_tool_is_left_alone(run, coder, model, person, chat):
    boss = coder.clone(name="boss", tools=[coder.as_tool("delegate", "Ask a colleague.")])
    run(ContextRunner(chat).run(boss, 'Call delegate {"input": "Help"}'))
    assert "history_read_item" not in str(model.requests[1])
    assert "Help" not in [row["text"] for row in person.items("/messages")]


def test_our_tools_are_not_offered_outside_a_managed_run(run, coder, model, chat):
    run(ContextRunner(chat).run(coder, "Hello"))
    run(agents.Runner.run(coder, "Hello"))
    assert model.tools == ["read"]


def test_a_run_that_waited_for_approval_goes_on_managed(run, coder, model, person, chat):
    coder.tools = [agents.function_tool(read, needs_approval=True)]
    paused = run(ContextRunner(chat).run(coder, "Read a.py"))
    person.inject("A rule")
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    run(ContextRunner(chat).run(coder, state))
    assert "A rule" in model.text
    assert model.requests[0]["tools"] == model.requests[1]["tools"]
    assert len(person.records) == 1


def test_a_fold_on_the_responses_api(run, model, person, chat):
    responses = agents.OpenAIResponsesModel("scripted", AsyncOpenAI())
    coder = agents.Agent(name="coder", model=responses, tools=[agents.function_tool(read)])
    first = run(ContextRunner(chat).run(coder, "Read a.py"))
    person.fold(2, 3, "It was long.")
    run(ContextRunner(chat).run(coder, [*first.to_input_list(), *RESPONSES.user("Thanks")]))
    assert "It was long." in model.text
    assert "function_call" not in model.text
    assert [row["text"] for row in person.items("/messages")].count("Done.") == 2


def test_claude_s_thinking_is_dropped_once_a_fold_unbinds_it(server, person, chat):
    def thinking():
        request = context.before_step(history)
        sent = Converter.items_to_messages(request, model=name, preserve_thinking_blocks=True)
        return "signed" in str(sent)

    name = "anthropic/claude-opus-5-5"
    context = Context(chat, RESPONSES.name, model=name)
    history = [*RESPONSES.user("Hi"), *RESPONSES.answer(OUTPUT), *RESPONSES.user("Read")]
    context.before_step(history)
    reasoning, call = RESPONSES.calls("c1")
    reasoning |= {"content": [{"type": "reasoning_text", "text": "Hm"}]}
    reasoning |= {"encrypted_content": "signed", "provider_data": {"model": name}}
    history += [reasoning, call, *RESPONSES.results({"c1": "Text"})]
    assert thinking()
    person.fold(1, 2, "A greeting.")
    assert not thinking()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({}, "Name the conversation"), ({"auto_previous_response_id": True}, "stays at OpenAI")],
)
def test_a_run_that_cannot_be_managed_is_refused(coder, arguments, cause):
    with pytest.raises(agents.UserError, match=cause):
        ContextRunner().run_sync(coder, "Hello", **arguments)
