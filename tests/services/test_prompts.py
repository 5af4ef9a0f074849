"""A system prompt with the time in it."""

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from sessions_app.engine.nodes import ids
from sessions_app.models import Message, Session
from sessions_app.services import states
from sessions_app.services.state import State
from tests.dialects import ANTHROPIC, CHAT, RESPONSES
from tests.harness import Agent

RULES = "".join(f"Rule {number}: keep module {number * 7919} tidy.\n" for number in range(600))


def prompt(minute):
    return f"It is 10:{minute:02}.\n{RULES}You have made {minute} steps."


def step(agent, minute):
    agent.history += agent.dialect.answer(f"Done {minute}") + agent.dialect.user(f"Ask {minute}")
    if agent.dialect is ANTHROPIC:
        return agent.step(system=prompt(minute))
    agent.history[:1] = agent.dialect.system(prompt(minute))
    return agent.step()


def held():
    with states.opened(Session.objects.get()) as state:
        lists = (state.history, state.branch, state.view.nodes, state.request)
        return [*map(ids, lists), state.view.tokens, state.view.prefix, len(state.splices)]


@pytest.fixture(params=[CHAT, RESPONSES, ANTHROPIC], ids=lambda dialect: dialect.name)
def agent(wire, request):
    agent = Agent(dialect=request.param)
    agent.turn("Apple")
    agent.turn("Banana")
    step(agent, 0)
    return agent


@pytest.mark.parametrize("keeps_request", [False, True])
def test_the_history_is_not_laid_out_anew_and_the_view_is_as_if_it_were(
    agent, person, monkeypatch, keeps_request
):
    person.fold(3, 4, "Read it.")
    person.inject("Be brief.")
    step(agent, 1)
    replace_history = State.replace_history
    for minute in range(2, 6):
        agent.history = agent.request if keeps_request else agent.history
        monkeypatch.setattr(State, "replace_history", None)
        step(agent, minute)
        monkeypatch.setattr(State, "replace_history", replace_history)
        kept = held()
        states.forget(Session.objects.get().pk)
        assert kept == held()
    assert (len(agent.summaries), agent.text.count("Be brief.")) == (1, 1)
    assert person.rows[-1]["text"] == "Ask 5"


def test_only_what_changed_is_stored_and_each_wording_can_be_read(agent, person):
    def stored():
        return Message.objects.aggregate(size=Sum(Length("body") + Length("text")))["size"]

    before = stored()
    for minute in range(1, 11):
        step(agent, minute)
    assert stored() - before < len(RULES) / 4
    items = Message.objects.filter(kind="system").order_by("item").values_list("item", flat=True)
    texts = [person("GET", f"/messages/{item}")["text"] for item in items]
    assert texts[-11:] == [prompt(minute) for minute in range(11)]


def test_search_finds_both_what_changed_and_what_stayed(wire, person, client):
    agent = Agent()
    agent.turn("Apple")
    for minute in range(3):
        step(agent, minute)
    assert person("GET", "/messages?search=made 1 steps")["count"] == 1
    assert (
        "It is 10:02"
        in client.get("/sessions/s/conversation/?q=Rule+300:", headers=wire.headers).text
    )
