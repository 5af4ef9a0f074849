"""A harness rewrites its own history, and the folds over it hold."""

from importlib import import_module

import pytest
from django.apps import apps

from sessions_app.models import Message, Session
from sessions_app.services import states
from tests.dialects import ANTHROPIC, CHAT, RESPONSES, blocks, without_thinking
from tests.harness import OUTPUT, Agent

DROPS = {
    ANTHROPIC: without_thinking,
    CHAT: lambda history: [
        {k: v for k, v in m.items() if k != "reasoning_content"} for m in history
    ],
    RESPONSES: lambda history: [item for item in history if item.get("type") != "reasoning"],
}


def folded(person, dialect):
    agent = Agent(dialect=dialect)
    for name in ("First", "Second"):
        agent.turn(name)
    agent.ask("Third")
    person.fold(1, len(person.rows))
    agent.step()
    return agent


def test_a_fold_holds_when_the_harness_drops_its_thinking_and_brings_it_back(wire, person, dialect):
    agent = folded(person, dialect)
    request, whole = agent.request, agent.history
    agent.history, agent.ctx.model = DROPS[dialect](whole), "claude-opus-5"
    assert agent.step() == request
    agent.history = whole
    assert agent.step() == request
    person.undo(person.folds[0])
    assert agent.step() == whole


def test_a_fold_holds_when_the_harness_clears_old_output_and_moves_reminders(wire, person):
    agent = folded(person, CHAT)
    request = agent.request
    agent.history[3]["content"] = "[Old tool result content cleared]"
    agent.history[5]["content"] += "\n<system-reminder>\nMind the time.\n</system-reminder>"
    assert agent.step() == request


@pytest.mark.parametrize("at", [1, 3, 5])
def test_other_words_in_its_place_put_it_to_rest(wire, person, at):
    agent = folded(person, CHAT)
    agent.history[at]["content"] = f"Other words. {OUTPUT}"
    assert agent.step() == agent.history


def drop_the_oldest(agent, step):
    del agent.history[1 : 2 if agent.history[1]["role"] == "user" else 3]


def stamp_the_time(agent, step):
    agent.history[1] = CHAT.user(f"It is 12:{step:02}. Go")[0]


@pytest.mark.parametrize("rewrite", [drop_the_oldest, stamp_the_time])
def test_a_rewrite_at_every_step_sets_off_no_handoff_at_every_step(wire, person, rewrite):
    agent = Agent(window=40_000)
    agent.ask("Go")
    agent.work()
    agent.history += CHAT.user("Go on") if rewrite is stamp_the_time else []
    for number in range(80):
        agent.history += CHAT.calls(f"c{number}", path=f"{number}") + CHAT.results(
            {f"c{number}": OUTPUT}
        )
    for step in range(20):
        rewrite(agent, step)
        agent.work(path=f"new {step}")
        assert person("GET", "/meter")["tokens"] < 36_000
    assert person("GET")["window_number"] <= 3


def test_a_message_that_the_first_release_hashed_is_still_recognised(wire, person):
    agent = Agent(dialect=RESPONSES)
    agent.history += [{"type": "additional_tools", "tools": []}]
    agent.ask("Go")
    agent.work([{"type": "input_text", "text": "Listed"}])
    Message.objects.filter(kind="result").update(digest=1)
    Message.objects.filter(item=2).update(kind="assistant")
    import_module("sessions_app.migrations.0003_quotes_and_record_order").reread_messages(
        apps, None
    )
    states.forget(Session.objects.get().pk)
    agent.restart()
    agent.step()
    assert [row["kind"] for row in person.items("/messages")][1:] == [
        "system",
        "person",
        "assistant",
        "assistant",
        "result",
    ]


def test_a_fold_holds_when_thinking_turns_into_text(wire, person):
    agent = folded(person, ANTHROPIC)
    request = agent.request
    for block in (block for message in agent.history for block in blocks(message, "thinking")):
        del block["signature"]
        block.update(type="text", text=block.pop("thinking"))
    assert agent.step() == request


def test_thinking_that_the_harness_dropped_for_another_model_stays_dropped(wire, person):
    agent = Agent(dialect=ANTHROPIC)
    agent.turn("First")
    agent.turn("Second")
    person.fold(2, 3)
    agent.ask("Third")
    agent.history, agent.ctx.model = without_thinking(agent.history), "claude-sonnet-4-6"
    agent.step()
    assert agent.summaries
    assert "signature" not in agent.text


def test_trims_protection_and_records_go_over_to_rewritten_messages(wire, person):
    agent = Agent()
    agent.turn("First", output=OUTPUT * 3)
    agent.turn("Second")
    person("POST", "/trims", {"ids": [person.rows[3]["id"]]})
    person("PUT", f"/messages/{person.rows[7]['id']}/protection", {"protected": True})
    trimmed = agent.ask("Third")[3]
    for message in agent.history[1:]:
        message["name"] = "rewritten"
    assert agent.step()[3] == trimmed != agent.history[3]
    assert person.rows[7]["protected"]
    assert [line["reason"] for line in person("GET", "/injection")["left_out"]] == ["in_view"] * 2
