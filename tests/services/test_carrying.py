"""Where our text goes, and what a fold must leave, by each provider's rules."""

import pytest

from contextui_client import shapes
from sessions_app.formats import providers
from tests import referees
from tests.dialects import ALL_DIALECTS, ANTHROPIC, CHAT, RESPONSES
from tests.harness import OUTPUT, Agent, Person


def roles(request):
    return [message["role"] for message in request]


def hand_off(agent, person):
    person("POST", "/windows")
    return agent.work()


def test_for_an_unnamed_model_a_pin_travels_in_the_request(wire, person):
    agent = Agent(model="")
    agent.turn("Hi")
    person.write("Use tabs", pinned=True)
    request = agent.ask("Next")
    assert referees.Template().faults(request) == []
    assert request[-1]["content"].endswith("1. Pinned: Use tabs\n\nNext")
    assert [row["carried"] for row in person.rows[-2:]] == [True, False]


def test_a_fold_that_takes_a_turn_s_last_reply_stands_in_its_place(wire, person):
    agent = Agent(model="")
    agent.ask("Hi")
    agent.work()
    agent.work()
    agent.answer("Done.")
    agent.ask("Next")
    person.fold(5, 7)
    assert roles(agent.step()) == ["system", "user", "assistant", "tool", "assistant", "user"]


@pytest.mark.parametrize(
    "dialect", [d for d in ALL_DIALECTS if d.name != "dsh"], ids=lambda d: d.name
)
def test_after_a_result_our_text_is_inside_it(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.ask("Hi")
    person.inject("A rule")
    request = agent.work("The output")
    assert len(request) == len(agent.history)
    assert "The output\\n\\n[Standing context" in agent.text


def test_a_fork_of_a_request_can_take_our_old_text_out(wire, person):
    agent = Agent(model="")
    agent.turn("Hi")
    person.inject("Only for the first session")
    fork = Agent("fork", model="")
    fork.history = agent.ask("Next")
    assert fork.step() == agent.history
    assert [record["summary"] for record in Person(wire.api, "fork").records] == ["Hi"]


def test_a_reminder_after_every_step_does_not_cut_a_fold_into_pieces(wire, person):
    agent = Agent(dialect=ANTHROPIC)
    agent.history += [*ANTHROPIC.user("Go"), {"role": "system", "content": "Be brief."}]
    for left in range(8):
        agent.work()
        agent.history.append({"role": "system", "content": f"{left},000 tokens left"})
    request = hand_off(agent, person)
    assert len(agent.summaries) <= 2
    assert ANTHROPIC.faults(request) == []
    assert agent.text.count("Be brief.") == agent.text.count("tokens left") == 1


def test_codex_keeps_its_tools_through_a_handoff(wire, person):
    agent = Agent(dialect=RESPONSES)
    tools = {"type": "additional_tools", "role": "developer", "tools": [{"name": "exec"}]}
    sealed = {"type": "compaction", "encrypted_content": "x" * 4000}
    agent.history += [tools, sealed, {"id": "msg_1"}]
    agent.turn("First")
    agent.ask("Second")
    assert hand_off(agent, person)[1:4] == [tools, sealed, {"id": "msg_1"}]
    assert agent.summaries


@pytest.mark.parametrize("on_demand", [True, False])
def test_a_pin_comes_after_claude_s_compaction(wire, person, on_demand):
    agent, referee = Agent(dialect=ANTHROPIC), referees.Anthropic()
    agent.ask("First")
    person.write("Use tabs", pinned=True)
    agent.step()
    block = {"type": "compaction", "content": "Begun."} | ({"signature": "s"} if on_demand else {})
    agent.history = [*agent.history[: not on_demand], {"role": "assistant", "content": [block]}]
    request = agent.ask("Second")
    assert referee.faults(request) == []
    assert str(referee.read(request)).count("Use tabs") == agent.text.count("Use tabs") == 1


@pytest.mark.parametrize(
    ("model", "binds"),
    [
        *((name, True) for name in ("", "claude-fable-5-2", "claude-opus-5.5", "claude-sonnet-6")),
        *((name, False) for name in ("deepseek-flash", "kimi-k3", "claude-4-sonnet-20250514")),
        *((name, False) for name in ("claude-opus-5", "claude-sonnet-5-20260801")),
        *((name, False) for name in ("claude-mythos-5-1", "us.anthropic.claude-opus-4-6-v1")),
    ],
)
def test_thinking_is_dropped_only_for_a_model_that_binds_it(wire, person, model, binds):
    agent = Agent(dialect=ANTHROPIC, model=model)
    agent.turn("First")
    agent.turn("Second")
    agent.ask("Third")
    person.fold(1, 4)
    agent.step()
    assert ("thinking" not in agent.text) == binds
    assert providers.binds_reasoning(model) == bool(shapes.BINDS.search(model))


@pytest.mark.parametrize(
    "fields",
    [
        {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "sealed"}]},
        {"reasoning_details": [{"format": "anthropic-claude-v1", "signature": "sealed"}]},
    ],
    ids=["LiteLLM", "OpenRouter"],
)
def test_claude_behind_chat_completions_loses_stale_thinking(wire, person, fields):
    agent = Agent(model="anthropic/claude-fable-5.2")
    agent.turn("First")
    agent.ask("Second")
    agent.history += [CHAT.calls("c")[0] | fields, *CHAT.results({"c": OUTPUT})]
    agent.step()
    assert "sealed" in agent.text
    person.fold(2, 5)
    agent.step()
    assert "sealed" not in agent.text
