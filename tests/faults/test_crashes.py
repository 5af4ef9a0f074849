"""The server is killed, the harness vanishes, or the disk fills."""

import random
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import timedelta
from http.client import HTTPException

import pytest
from django.utils import timezone
from hypothesis import settings

from contextui_client.link import Link
from sessions_app.models import Session
from tests.backends import sqlite_only
from tests.dialects import ANTHROPIC, CHAT, without_thinking
from tests.harness import OUTPUT, SUMMARY, Agent, Person, ours
from tests.server import ApiError

KILLS = 200 if settings.get_current_profile_name() == "long" else 2


class Load:
    """An agent and a person at work in one session, noting what the server acknowledged."""

    def __init__(self, server, key, dialect, *, keeps_request):
        self.agent, self.person = Agent(key, dialect), Person(server.api, key)
        self.keeps_request, self.truth = keeps_request, self.agent.history.copy()
        self.records, self.folds, self.stored, self.rounds = [], [], [], 0

    def round(self):
        agent, name = self.agent, f"round {self.rounds}."
        dialect, self.rounds = agent.dialect, self.rounds + 1
        for new in dialect.user(name), dialect.calls(name) + dialect.results({name: OUTPUT}):
            agent.history += new
            self.truth += new
            revision = agent.ctx._link._revision
            assert dialect.faults(agent.step()) == []
            self.stored += [name] * (agent.ctx._link._revision != revision)
            agent.history = agent.request if self.keeps_request else agent.history
        with suppress(OSError, HTTPException):
            self.act(name)

    def act(self, name):
        try:
            self.records.append(self.person.write(name)["id"])
            self.folds.append(self.person("POST", "/compact")["id"])
        except ApiError as refusal:
            if refusal.status >= 500:
                raise

    def check_nothing_acknowledged_is_lost(self):
        assert set(self.records) <= {record["id"] for record in self.person.records}
        assert set(self.folds) <= {fold["id"] for fold in self.person.folds}
        assert set(self.stored) <= {row["text"] for row in self.person.items("/messages")}

    def check_each_edit_landed_once(self):
        summaries = ours(self.agent.step(), SUMMARY)
        folds = self.person.folds
        assert {fold["status"] for fold in folds} <= {"done", "failed"}
        assert len(summaries) == len(set(summaries))
        logged = Counter(row["text"] for row in self.person.items("/messages?search=round"))
        assert {logged[name] for name in self.stored} == {1}
        for fold in (fold for fold in folds if fold["status"] == "done"):
            self.person.undo(fold)
        self.person.set(inject_into_messages=False)
        assert without_thinking(self.agent.step()) == without_thinking(self.truth)


def kill_under_load(server, loads, *, after):
    dead = threading.Event()

    def work(load):
        while not dead.is_set():
            load.round()

    with ThreadPoolExecutor() as pool:
        working = [pool.submit(work, load) for load in loads]
        time.sleep(after)
        server.kill()
        dead.set()
    for future in working:
        future.result()


def test_killing_the_server_loses_nothing_and_repeats_nothing(server, monkeypatch):
    # An agent that has been kept waiting would stay away for a while, and lighten the load.
    monkeypatch.setattr("contextui_client.outage.Outage.worth_trying", lambda _: True)
    chance, seen = random.Random(0), Counter()
    for batch in range(0, KILLS, 10):
        cases = enumerate([(CHAT, False), (CHAT, True), (ANTHROPIC, True)])
        loads = [Load(server, f"s{batch}-{n}", d, keeps_request=keeps) for n, (d, keeps) in cases]
        for load in loads:
            load.round()
        for _ in range(min(KILLS, 10)):
            kill_under_load(server, loads, after=chance.uniform(0.1, 0.4))
            server.start()
            for load in loads:
                load.check_nothing_acknowledged_is_lost()
        for load in loads:
            load.check_each_edit_landed_once()
            seen.update(steps=len(load.stored), records=len(load.records), folds=len(load.folds))
    print(f"{KILLS} kills; acknowledged: {dict(seen)}")
    assert seen["folds"]
    assert "Traceback" not in server.output


def test_an_edit_whose_harness_never_confirms_is_queued_again(agent, person, monkeypatch):
    agent.turn("First")
    agent.ask("Second")
    fold = person.fold(2, 5)
    with monkeypatch.context() as crashed:
        crashed.setattr(Link, "confirm", lambda _: None)
        agent.step()
    assert person.status(fold) == "running"
    Session.objects.update(last_seen=timezone.now() - timedelta(minutes=1))
    assert person.status(fold) == "queued"
    agent.restart()
    agent.step()
    assert (person.status(fold), len(agent.summaries)) == ("done", 1)


def test_a_summary_that_only_an_absent_harness_can_write_is_not_running(wire, person):
    agent = Agent(summarizer=lambda job: "By the model")
    agent.ask("First")
    agent.work()
    agent.work()
    fold = person.fold(3, 4)
    assert person.status(fold) == "queued"
    step = {"format": CHAT.name, "writer": "back again", "messages": agent.history}
    assert person("POST", "/step", step)["pending"]
    assert person.status(fold) == "running"


@sqlite_only
def test_a_full_disk_is_named_and_damages_nothing(stopped, limit, warnings):
    with stopped as server:
        agent, person = Agent(), Person(server.api)
        agent.turn("First")
        limit(server, "RLIMIT_FSIZE", 2 * 2**20)
        assert agent.work(OUTPUT * 1000)[-1] == agent.history[-1]
        assert "507: contextui cannot write its data: the disk is full" in warnings()[0]
        limit(server, "RLIMIT_FSIZE", 100_000)
        with pytest.raises(ApiError, match=r"507.*the disk is full"):
            person("PUT", "/notes/plan.md", {"text": OUTPUT * 100})
        assert person.rows[-1]["text"] == "Done."
        limit(server, "RLIMIT_FSIZE", -1)
        agent.restart()
        assert len(agent.step()) == len(person.rows)
    with closing(sqlite3.connect(server.home / "contextui.sqlite3")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
