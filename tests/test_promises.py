"""The design's promises, over random histories and random actions, through the real client."""

import copy
import json
import uuid
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from contextui_client.connection import Refused
from sessions_app.models import Session
from sessions_app.services import conversation, state
from tests.dialects import blocks, without_thinking
from tests.harness import INJECTION, OUTPUT, SUMMARY, Agent, Person, ours

index = st.integers(0, 60)


class Promises(RuleBasedStateMachine):
    """`truth` is the history that the harness would have without us."""

    def __init__(self, wire, dialect, style):
        super().__init__()
        key = uuid.uuid4().hex
        self.wire, self.dialect, self.style = wire, dialect, style
        self.agent, self.person = Agent(key, dialect), Person(wire.api, key)
        self.truth = copy.deepcopy(self.agent.history)
        self.logged, self.made_under = [], {}
        self.serial, self.disturbed = 0, False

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

    @initialize()
    def start(self):
        self.ask()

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

    @rule(outputs=st.lists(st.sampled_from(["ok", OUTPUT]), min_size=1, max_size=2))
    def work(self, outputs):
        results = {self.name("call"): text for text in outputs}
        self.add(self.dialect.calls(*results) + self.dialect.results(results))
        self.step()

    @rule()
    def retry(self):
        self.step()

    @rule(back=index)
    def rewind_to_a_request(self, back):
        held = self.agent.history
        requests = [i for i, m in enumerate(held) if str(m.get("content")).startswith("request-")]
        cut = requests[back % len(requests)]
        del self.truth[self.truth.index(held[cut]) :], held[cut:]
        self.disturbed = True
        self.ask()

    @rule(which=index)
    def edit_a_request_in_place(self, which):
        requests = [m for m in self.agent.history if str(m.get("content")).startswith("request-")]
        message = requests[which % len(requests)]
        twin = self.truth[self.truth.index(message)]
        was_newest = [message] == self.newest
        message["content"] = twin["content"] = self.name("request")
        self.newest = [twin] if was_newest else self.newest
        self.disturbed = True
        self.step()

    @precondition(lambda self: not self.wire.fault)
    @rule()
    def restart_the_client(self):
        self.agent.restart()

    @rule()
    def restart_the_server(self):
        state.forget(Session.objects.get(key=self.agent.key).pk)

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
        assert request == (self.agent.history if fresh_client else previous + new)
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

    @rule()
    def compact(self):
        self.act(lambda: self.person("POST", "/compact"))

    @rule(which=index)
    def undo(self, which):
        if folds := self.person.folds:
            self.act(lambda: self.person.undo(folds[which % len(folds)]))

    @rule()
    def undo_everything(self):
        for fold in self.person.folds:
            self.act(lambda fold=fold: self.person.undo(fold))
        self.step()
        # 3. Undo gives back the earlier messages exactly.
        theirs = [m for m in self.agent.request if not ours([m], INJECTION)]
        assert without_thinking(theirs) == without_thinking(self.truth)

    @rule(pinned=st.booleans())
    def write_a_record(self, pinned):
        self.act(lambda: self.person.write(self.name("rule"), pinned=pinned))

    @rule(length=st.sampled_from([0, 1, 90]))
    def inject(self, length):
        self.act(lambda: self.person.inject(self.name("custom") * length))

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
        waiting = (
            {f["id"] for f in self.person.folds if f["status"] == "queued"} if previous else ()
        )
        request = self.agent.step()
        assert self.agent.history == given
        session = Session.objects.get(key=self.agent.key)
        self.check_dashboard(session, request)
        self.check_validity(request)
        self.check_log(session)
        self.check_injection(request)
        self.check_audit(waiting)
        # 4. The prompt cache is respected.
        assert self.disturbed or request[: len(previous)] == previous
        self.disturbed = False
        self.adopt(request)

    def check_dashboard(self, session, request):
        """1. The dashboard is true."""
        assert [row.message for row in conversation.page(session).rows] == request
        sent = session.steps.filter(sent=True).last()
        past = conversation.request_at(session, sent.revision).rows
        assert without_thinking([row.message for row in past]) == without_thinking(request)

    def check_validity(self, request):
        """2. Requests stay valid."""
        assert self.dialect.faults(request) == []
        system = self.dialect.system("You are a coding agent.")
        assert request[: len(system)] == system
        assert self.newest[0] in request
        remaining = iter(without_thinking(self.truth))
        theirs = [m for m in request if not ours([m], (INJECTION, SUMMARY))]
        assert all(message in remaining for message in without_thinking(theirs))
        for position, message in enumerate(request):
            for block in blocks(message, "thinking"):
                assert request[:position] == self.made_under[block["signature"]]

    def check_log(self, session):
        """3. Nothing is lost, and nothing of ours is logged as the harness's."""
        self.logged += [copy.deepcopy(m) for m in self.truth if m not in self.logged]
        rows = conversation.logged(session).rows
        stored = [row.message for row in rows if row.kind not in ("summary", "injection")]
        assert all(message in stored for message in self.logged)
        assert ours(stored, (INJECTION, SUMMARY)) == []
        assert conversation.logged(session, search=self.newest[0]["content"]).count

    def check_injection(self, request):
        """5. Injection never piles up."""
        texts = ours(request, INJECTION)
        lines = [line.split(". ", 1)[-1] for text in texts for line in text.splitlines()[1:]]
        assert len(lines) == len(set(lines))
        assert sum(map(len, texts)) <= 800
        shown = self.person("GET", "/injection")
        assert shown["blocks"][: len(texts)] == texts
        assert shown["pending"] == (shown["blocks"] != texts)

    def check_audit(self, waiting):
        """6. An edit always saves tokens, and the figures are those of the request."""
        folds = self.person.folds
        assert {fold["status"] for fold in folds} <= {"done", "failed", "undone", "cancelled"}
        landed = [fold for fold in folds if fold["id"] in waiting and fold["status"] == "done"]
        assert all(fold["tokens_after"] < fold["tokens_before"] for fold in landed)
        if landed:
            ends = {fold["group"]: fold["tokens_after"] for fold in reversed(landed)}
            assert set(ends.values()) == {self.person("GET", "/conversation")["total_tokens"]}


@pytest.mark.parametrize("style", ["keeps its history", "keeps the request", "rebuilds"])
def test_the_promises_hold(wire, dialect, style):
    run_state_machine_as_test(
        lambda: Promises(wire, dialect, style),
        settings=settings(stateful_step_count=30, suppress_health_check=list(HealthCheck)),
    )
