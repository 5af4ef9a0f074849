"""The design's promises, over random histories and random actions, through the real client."""

import copy
import json
import re
import uuid
from collections import Counter
from contextlib import suppress
from itertools import cycle, product

import pytest
from django.db import connection
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from contextui_client import context
from contextui_client.connection import Connection, Refused
from sessions_app.models import Session
from sessions_app.services import states
from sessions_app.services.reports import conversation
from sessions_app.services.step import journal
from tests.backends import sqlite_only
from tests.dialects import ALL_DIALECTS, answered, blocks, without_thinking, words
from tests.harness import INJECTION, OUTPUT, SUMMARY, Agent, Person, ours
from tests.server import Server
from tests.wire import OverHttp

STYLES = ("keeps its history", "keeps the request", "rebuilds")
ASIDES = (INJECTION, "[Your working notes", "[Context notice")
OURS = (*ASIDES, SUMMARY)
# A few outputs fill this window, and are old enough to go after a step or two.
EAGER = {
    "context_window": 6000,
    "target_active_tokens": 4000,
    "min_savings_tokens": 100,
    "reserve_turns": 1,
    "steps_per_turn": 2,
    "stale_output_turns": 1,
    "keep_turns": 1,
    "saver_keep_steps": 1,
    "saver_keep_read_steps": 1,
    "cache_read_price": 1,
}
# Shrinking a failure takes many minutes, so only the long run does it.
PHASES = list(Phase) if settings.get_current_profile_name() == "long" else [Phase.generate]
SEEN = Counter()
SAID = re.compile(r"(?:request|answer|instruction)-\d+\.")

index = st.integers(0, 60)
modes = st.sampled_from(["manual", "guard", "saver", "sliding"])


def is_request(message):
    return words(message).startswith("request-")


class Promises(RuleBasedStateMachine):
    """`truth` is the history that the harness would have without us."""

    def __init__(self, wire, dialect, style):
        super().__init__()
        key = uuid.uuid4().hex
        self.wire, self.dialect, self.style = wire, dialect, style
        self.agent, self.person = Agent(key, dialect), Person(wire.api, key)
        self.truth = copy.deepcopy(self.agent.history)
        self.logged, self.made_under = [], {}
        self.custom, self.pins, self.protected = "", [], []
        self.serial, self.disturbed, self.audit = 0, False, {}

    def teardown(self):
        self.wire.fault = None
        self.wire.api("DELETE", "/records?pins=true")

    def name(self, stem):
        self.serial += 1
        return f"{stem}-{self.serial}."

    def add(self, messages):
        self.agent.history += messages
        self.truth += copy.deepcopy(messages)
        for block in (block for message in messages for block in blocks(message, "thinking")):
            self.made_under[block["signature"]] = copy.deepcopy(self.agent.request)

    @initialize(mode=modes)
    def start(self, mode):
        SEEN["histories"] += 1
        self.ask()
        self.person.set(autopilot=mode, **EAGER)
        self.work([OUTPUT])

    # The harness

    def ask(self):
        self.newest = self.dialect.user(self.name("request"))
        self.add(self.newest)
        self.step()

    @rule(tell=st.booleans(), text=st.sampled_from(["Done.", "完成。" * 60]))
    def finish_turn_and_ask(self, tell, text):
        self.add(self.dialect.answer(text))
        if tell:
            self.agent.ctx.after_turn(self.agent.history)
        self.ask()

    @rule()
    def interrupt(self):
        self.ask()

    @rule(
        outputs=st.lists(
            st.sampled_from(["ok", OUTPUT, f"Error: {OUTPUT}", OUTPUT * 9]), min_size=1, max_size=2
        )
    )
    def work(self, outputs):
        results = {self.name("call"): text for text in outputs}
        calls = self.dialect.calls(*results, path=f"{self.name('file')}py")
        self.add(calls + self.dialect.results(results))
        self.step()

    @rule()
    def answer_a_question(self):
        call = self.name("call")
        asking = self.dialect.calls(call, tool="AskUserQuestion", question="Which one?")
        self.add(asking + self.dialect.results({call: self.name("answer")}))
        self.step()

    @rule()
    def load_instructions(self):
        rules = f"# AGENTS.md instructions for {self.name('folder')}\n{self.name('instruction')}"
        self.add(self.dialect.answer("Done.") + self.dialect.user(rules))
        self.ask()

    @rule(steps=st.integers(2, 5))
    def work_at_length(self, steps):
        for _ in range(steps):
            self.work([self.name("output") + OUTPUT * 2])

    @rule(length=st.sampled_from([0, 20]))
    def take_notes(self, length):
        self.act(lambda: self.agent.ctx.call_tool("update_notes", {"notes": "Note. " * length}))

    @rule()
    def ask_for_a_new_window(self):
        self.act(lambda: self.agent.ctx.call_tool("new_context"))

    @rule()
    def retry(self):
        self.step()

    @rule(back=index)
    def rewind_to_a_request(self, back):
        held = self.agent.history
        requests = [i for i, m in enumerate(held) if is_request(m)]
        cut = requests[back % len(requests)]
        del self.truth[self.truth.index(held[cut]) :], held[cut:]
        self.disturbed = True
        self.ask()

    @rule(which=index)
    def edit_a_request_in_place(self, which):
        requests = [m for m in self.agent.history if is_request(m)]
        message = requests[which % len(requests)]
        twin = self.truth[self.truth.index(message)]
        was_newest = [message] == self.newest
        [edited] = self.dialect.user(self.name("request"))
        message |= edited
        twin |= copy.deepcopy(edited)
        self.newest = [twin] if was_newest else self.newest
        self.disturbed = True
        self.step()

    @precondition(lambda self: not self.wire.fault)
    @rule()
    def restart_the_client(self):
        self.agent.restart()

    @rule()
    def restart_the_server(self):
        if isinstance(self.wire, OverHttp):
            SEEN["kills"] += 1
            self.wire.server.kill()
            self.wire.server.start()
        states.forget(Session.objects.get(key=self.agent.key).pk)

    @rule(fault=st.sampled_from(["down", "lose", b"<html>", b"{}", b'{"splices": 3}']))
    def work_during_a_fault(self, fault):
        previous, tools = copy.deepcopy(self.agent.request), self.agent.ctx.tools
        new = self.dialect.calls(call := self.name("call")) + self.dialect.results({call: OUTPUT})
        self.add(new)
        self.wire.fault = fault
        fresh_client = self.agent.ctx._link._revision is None
        request = self.agent.step()
        assert self.agent.ctx.tools == tools
        assert "unavailable" in self.agent.ctx.call_tool("history_read_item", {"item_id": "1"})
        self.wire.fault = None
        # 7. The agent never depends on us.
        if fresh_client:
            assert without_thinking(request) == without_thinking(self.agent.history)
        else:
            assert request == previous + new
        self.adopt(request)
        self.disturbed |= fault == "lose" or fresh_client
        if fresh_client:
            # Nobody can know what this reply was made under, so none is made.
            self.step()

    @rule()
    def send_a_step_twice(self):
        self.wire.fault, self.disturbed = "twice", True
        self.work(["ok"])

    # The person

    def act(self, action):
        with suppress(Refused):
            action()
            self.disturbed = True

    @rule(a=index, b=index, summary=st.sampled_from([None, "It was done."]))
    def fold(self, a, b, summary):
        size = len(self.person.rows)
        first, last = sorted([a % size + 1, b % size + 1])
        self.act(lambda: self.person.fold(first, last, summary))
        self.protected = []  # Protection does not bind the person.

    @rule(steps=st.integers(1, 3))
    def fold_twice_over(self, steps):
        for _ in range(2):
            self.work([OUTPUT])
            self.fold(0, -1, None)
            self.step()
        for _ in range(steps):
            self.work([self.name("output") + OUTPUT])

    @rule(mode=modes)
    def change_autopilot(self, mode):
        self.act(lambda: self.person.set(autopilot=mode))

    @rule()
    def triage(self):
        self.act(lambda: self.person("POST", "/triage", {"dry_run": False}))
        self.step()

    @rule()
    def compact(self):
        self.act(lambda: self.person("POST", "/compact"))

    @rule(which=index)
    def undo(self, which):
        if folds := self.person.folds:
            self.act(lambda: self.person.undo(folds[which % len(folds)]))

    @rule()
    def undo_everything(self):
        mode = self.person("GET", "/settings")["autopilot"]
        self.change_autopilot("manual")
        self.person("DELETE", "/windows/next")
        for fold in self.person.folds:
            self.act(lambda fold=fold: self.person("POST", f"/folds/{fold['id']}/undo?force=true"))
        self.step()
        self.change_autopilot(mode)
        # 3. Undo gives back the earlier messages exactly.
        rows = conversation.page(Session.objects.get(key=self.agent.key)).rows
        theirs = [row.message for row in rows if not ours([row.message], ASIDES)]
        assert without_thinking(theirs) == without_thinking(self.truth)

    @rule(pinned=st.booleans())
    def write_a_record(self, pinned):
        text = self.name("rule").ljust(400, "r")
        self.act(lambda: self.person.write(text, pinned=pinned))
        self.pins += [text] * pinned

    @rule(length=st.sampled_from([0, 1, 90]))
    def inject(self, length):
        self.custom = self.name("custom") * length
        self.act(lambda: self.person.inject(self.custom))

    @rule()
    def protect_a_result(self):
        self.work([self.name("precious") + OUTPUT[:600]])
        row = next(row for row in reversed(self.person.rows) if row["kind"] == "result")
        self.person("PUT", f"/messages/{row['id']}/protection", {"protected": True})
        self.protected.append(self.truth[-1])

    @rule(which=index)
    def rank(self, which):
        if records := self.person.records:
            ids = [records[which % len(records)]["id"]]
            self.act(lambda: self.person("PUT", "/records/order", {"ids": ids}))

    # What must hold after every step

    def adopt(self, request):
        if self.style == "keeps the request":
            self.agent.history = request
        elif self.style == "rebuilds":
            self.agent.history = json.loads(json.dumps(self.agent.history))
        self.agent.request = copy.deepcopy(request)

    def step(self):
        previous, given = self.agent.request, copy.deepcopy(self.agent.history)
        request = self.agent.step()
        assert self.agent.history == given
        session = Session.objects.get(key=self.agent.key)
        landed = self.check_audit()
        shown = self.check_dashboard(session, request)
        self.check_validity(request, shown)
        self.check_log(session)
        self.check_injection(request)
        self.check_words(shown)
        # 4. The prompt cache is respected.
        assert self.disturbed or landed or request[: len(previous)] == previous
        self.disturbed = False
        self.adopt(request)

    def check_dashboard(self, session, request):
        """1. The dashboard is true."""
        rows = conversation.page(session).rows
        shown = [row.message for row in rows]
        assert len(request) == sum(not row.carried for row in rows)
        sent = iter(request)
        for row, following in zip(rows, [*rows[1:], None], strict=True):
            if row.carried:
                assert json.dumps(row.text)[1:-1] in json.dumps(request)
            else:
                assert next(sent) == row.message or following.carried
        sent = session.steps.filter(sent=True).last()
        past = conversation.request_at(session, sent.revision).rows
        assert without_thinking([row.message for row in past]) == without_thinking(shown)
        return shown

    def check_validity(self, request, shown):
        """2. Requests stay valid."""
        assert self.dialect.faults(request) == []
        system = self.dialect.system("You are a coding agent.")
        assert request[: len(system)] == system
        assert self.newest[0] in request
        remaining = iter(self.untrimmed(self.truth))
        theirs = [m for m in shown if not ours([m], OURS)]
        assert all(message in remaining for message in self.untrimmed(theirs))
        for position, message in enumerate(request):
            for block in blocks(message, "thinking"):
                assert request[:position] == self.made_under[block["signature"]]

    def untrimmed(self, messages):
        """While a trim is in force, results are known by their calls."""
        trims = any(f["action"] == "trim" and f["status"] == "done" for f in self.audit.values())
        return [(trims and answered(message)) or message for message in without_thinking(messages)]

    def check_log(self, session):
        """3. Nothing is lost, and nothing of ours is logged as the harness's."""
        self.logged += [copy.deepcopy(m) for m in self.truth if m not in self.logged]
        rows = conversation.logged(session).rows
        stored = [row.message for row in rows if row.kind not in ("summary", "injection")]
        assert all(message in stored for message in self.logged)
        assert ours(stored, OURS) == []
        assert conversation.logged(session, search=words(self.newest[0])).count

    def check_injection(self, request):
        """5. Injection never piles up."""
        texts = ours(request, INJECTION)
        lines = [line.split(". ", 1)[-1] for text in texts for line in text.splitlines()[1:]]
        assert len(lines) == len(set(lines))
        shown = self.person("GET", "/injection")
        assert shown["chars"] <= 800
        assert shown["blocks"][: len(texts)] == texts
        assert shown["pending"] == (shown["blocks"] != texts)

    def check_words(self, request):
        """9. The person is never overruled, except by a summary of their own."""
        text, standing = (
            json.dumps(request),
            [f for f in self.audit.values() if f["status"] == "done"],
        )
        said = SAID.findall(json.dumps(self.truth))
        quoted = SAID.findall(json.dumps([m for m in request if not ours([m], ASIDES)]))
        if any(fold["writer"] == "person" for fold in standing):
            said = [each for each in said if each in quoted]
        assert quoted == said
        if not self.person("GET", "/injection")["pending"]:
            assert all(text.count(each) == 1 for each in filter(None, [self.custom, *self.pins]))
        given_way = any("gave way" in fold["reason"] for fold in self.audit.values())
        held = without_thinking(request)
        assert given_way or all(m in held for m in self.protected if m in self.truth)

    def check_audit(self):
        """6. An edit always saves tokens, and the figures are those of the request."""
        folds = self.person.folds
        assert {fold["status"] for fold in folds} <= {"done", "failed", "undone", "cancelled"}
        news = [f for f in folds if f["status"] != self.audit.get(f["id"], {}).get("status")]
        landed = [fold for fold in news if fold["status"] == "done"]
        self.tally(news, landed)
        self.audit = {fold["id"]: fold for fold in folds}
        assert all(fold["tokens_after"] < fold["tokens_before"] for fold in landed)
        if landed:
            ends = {fold["group"]: fold["tokens_after"] for fold in reversed(landed)}
            assert set(ends.values()) == {self.person("GET", "/conversation")["total_tokens"]}
        return landed

    def tally(self, news, landed):
        SEEN.update(["steps", *(fold["status"] for fold in news)])
        SEEN.update(name for fold in landed for name in (fold["source"], fold["action"]))
        inner = [f for f in self.audit.values() if (f["status"], f["action"]) == ("done", "fold")]
        SEEN["nested"] += sum(
            any(outer["first"] <= fold["first"] <= outer["last"] for fold in inner)
            for outer in landed
        )


@pytest.fixture(params=ALL_DIALECTS, ids=lambda dialect: dialect.name)
def dialect(request, monkeypatch):
    monkeypatch.setattr(context, "FORMATS", (*context.FORMATS, "dsh"))
    return request.param


def search(machine, **options):
    """`pytest -s` shows what the search came across."""
    SEEN.clear()
    limits = settings(
        stateful_step_count=30, phases=PHASES, suppress_health_check=list(HealthCheck), **options
    )
    run_state_machine_as_test(machine, settings=limits)
    print(dict(SEEN))


@pytest.mark.parametrize("style", STYLES)
def test_the_promises_hold(wire, dialect, style):
    search(lambda: Promises(wire, dialect, style), max_examples=settings().max_examples // 4)


@pytest.mark.parametrize("long", [0, journal.LONG_MESSAGES], ids=["in parts", "at once"])
def test_they_hold_through_every_kind_of_edit(wire, dialect, long, monkeypatch):
    monkeypatch.setattr(journal, "LONG_MESSAGES", long)
    SEEN.clear()
    machine = Promises(wire, dialect, "keeps the request")
    machine.start("manual")
    machine.load_instructions()
    machine.answer_a_question()
    machine.fold_twice_over(3)
    machine.protect_a_result()
    machine.write_a_record(pinned=True)
    machine.inject(90)
    machine.triage()
    machine.undo_everything()
    for mode in ("saver", "guard", "sliding"):
        machine.change_autopilot(mode)
        machine.work_at_length(5)
    machine.work([OUTPUT * 9])
    machine.undo_everything()
    assert {"nested", "trim", "saver", "handoff", "sliding", "clip", "undone"} <= set(+SEEN)


@sqlite_only
@pytest.mark.skipif(settings.get_current_profile_name() != "long", reason="For the long run.")
def test_they_hold_against_the_real_server(transactional_db, owner, tmp_path, monkeypatch):
    # One database for both, so that the checks can read what the server stored.
    (tmp_path / "contextui.sqlite3").symlink_to(connection.settings_dict["NAME"])
    monkeypatch.setattr(context, "FORMATS", (*context.FORMATS, "dsh"))
    cases = cycle(product(STYLES, ALL_DIALECTS))
    with Server(tmp_path) as server:
        wire = OverHttp(server)
        monkeypatch.setattr(Connection, "_exchange", lambda _, *request: wire.exchange(*request))
        search(lambda: Promises(wire, *next(cases)[::-1]), max_examples=18)
