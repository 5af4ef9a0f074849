"""If a provider accepts the harness's own history, it accepts ours. The harness has every shape of
step, the person edits at random, and the server comes and goes."""

import copy
import json
import random
import re
from contextlib import suppress

import pytest
from hypothesis import settings

from contextui_client.connection import Refused
from sessions_app.models import Edit, Session
from sessions_app.services import states
from tests import referees
from tests.dialects import ANTHROPIC, CHAT, RESPONSES, blocks, without_thinking
from tests.harness import Agent, Person
from tests.referees import shapes

PROVIDERS = {
    "claude-fable-5-2": ANTHROPIC,
    "deepseek-flash": ANTHROPIC,
    "deepseek-v4-pro": CHAT,
    "gpt-6.1": CHAT,
    "gpt-6.1-sol": RESPONSES,
    "ministral-3": CHAT,
}
SEEDS = range(settings().max_examples * 3 // 8)
MODES = ("guard", "saver", "sliding")
SETTINGS = {"target_active_tokens": 6000, "min_savings_tokens": 100, "reserve_turns": 1}
SETTINGS |= {"steps_per_turn": 2, "stale_output_turns": 2, "keep_turns": 1, "cache_read_price": 1}
LASTING = re.compile(r"lasting_\d+")


class Play:
    def __init__(self, wire, model, seed):
        shapes.start_over()
        self.wire, self.random, self.dialect = wire, random.Random(seed), PROVIDERS[model]
        self.keeps_request, self.referee = seed % 2, referees.of(self.dialect.name, model)
        self.agent = Agent(dialect=self.dialect, model=model, window=16_000)
        self.person, self.truth = Person(wire.api), copy.deepcopy(self.agent.history)
        self.last, self.usage, self.meddled, self.edits = [], None, False, 0
        assert self.agent.ctx.tools
        self.add(self.dialect.user("Begin"))
        self.step()
        self.person.set(autopilot=MODES[seed % 3], **SETTINGS)

    def add(self, messages):
        self.agent.history += messages
        self.truth += copy.deepcopy(messages)

    def reply(self, messages):
        for block in (block for message in messages for block in blocks(message, "thinking")):
            self.referee.sign(self.agent.request, block["signature"])
        if self.dialect is RESPONSES:
            self.referee.produced(messages)
        self.add(messages)

    def step(self):
        previous, request = self.last, self.agent.step(usage=self.usage)
        assert self.referee.faults(request) == []
        self.usage, self.last = self.referee.usage(request), copy.deepcopy(request)
        if self.keeps_request:
            self.agent.history = copy.deepcopy(request)
        if not self.wire.fault:
            assert LASTING.findall(self.agent.text) == LASTING.findall(json.dumps(self.truth))
            edits = Edit.objects.count()
            assert self.meddled or edits > self.edits or request[: len(previous)] == previous
            self.meddled, self.edits = False, edits

    def work(self):
        for reply, added in self.random.choice(shapes.STEPS[self.dialect.name])():
            self.reply(reply)
            self.add(added)
            if self.random.random() < 0.3:
                self.meddle()
            self.step()

    def turn(self):
        self.reply(self.dialect.answer("That is done. " * 40))
        self.add(self.dialect.user(shapes.new("request")))
        self.step()

    def meddle(self):
        person, choose = self.person, self.random.choice
        if self.wire.fault:
            return
        rows, self.meddled = person.rows, True
        first, last = sorted(self.random.choices(range(1, len(rows) + 1), k=2))
        acts = [
            lambda: person.fold(first, last),
            lambda: person.fold(first, last, "It was done."),
            lambda: person("POST", "/trims", {"ids": [choose(rows)["id"]], "keep": 100}),
            lambda: person("POST", "/triage", {"dry_run": False}),
            lambda: person("POST", "/windows"),
            lambda: person(
                "PUT", f"/messages/{choose(rows)['id']}/protection", {"protected": True}
            ),
            lambda: person.inject(shapes.new("custom")),
            lambda: person.set(injection_place=choose(["message", "system"])),
            lambda: person.folds and person.undo(choose(person.folds)),
            lambda: self.agent.ctx.call_tool("update_notes", {"notes": shapes.new("note")}),
            lambda: states.forget(Session.objects.get().pk),
            self.agent.restart,
        ]
        with suppress(Refused):
            choose(acts)()

    def undo_everything(self):
        self.person.set(autopilot="manual", inject_into_messages=False)
        self.person("DELETE", "/windows/next")
        for fold in self.person.folds:
            with suppress(Refused):
                self.person("POST", f"/folds/{fold['id']}/undo?force=true")
        self.meddled = True
        self.step()
        rows = [row for row in self.person.rows if row["kind"] != "injection"]
        return [self.person("GET", f"/messages/{row['id']}")["message"] for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("model", PROVIDERS)
def test_every_request_is_accepted(wire, warnings, model, seed):
    play = Play(wire, model, seed)
    for _ in range(45):
        play.turn() if play.random.random() < 0.2 else play.work()
    assert (
        play.referee.faults(without_thinking(play.truth) if "claude" in model else play.truth) == []
    )
    assert {fold["status"] for fold in play.person.folds} >= {"done"}
    assert play.undo_everything() == play.truth
    assert warnings() == []


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("model", PROVIDERS)
def test_an_agent_that_restarts_without_the_server_gets_requests_that_fit(wire, model, seed):
    play = Play(wire, model, seed)
    play.meddled = play.person.inject("A rule")
    for number in range(45):
        play.work() if number % 8 else play.turn()
    wire.fault, play.referee.window = "down", 16_000
    play.agent.restart()
    for number in range(25):
        play.work() if number % 8 else play.turn()
    said = re.findall(r"request_\d+", json.dumps(play.truth))
    assert re.findall(r"request_\d+", play.agent.text)[-3:] == said[-3:]
    shorter = play.agent.ctx.on_overflow(play.agent.history)
    assert len(json.dumps(shorter)) < len(play.agent.text) * 0.8
    assert play.referee.faults(shorter) == []
    wire.fault, play.meddled = None, True
    play.step()
    play.work()
