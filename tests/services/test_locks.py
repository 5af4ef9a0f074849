"""Nobody waits for ever, and no agent waits for another's long work."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection

from contextui_client.connection import Refused
from sessions_app.models import sql
from sessions_app.services import db, locks, log
from tests.benchmarks.common import history_of
from tests.harness import Agent, Person
from tests.transcripts import Claude, saved


def test_pinned_records_can_be_imported_into_two_imported_sessions_at_once(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    people = [Person(server.api, key) for key in "ab"]
    for key, person in zip("ab", people, strict=True):
        server.request("POST", "/api/v1/imports", saved(Claude(key).turn("Go")), headers)
        person.inject("Be brief.")

    def upload(person):
        for number in range(10):
            pin = {"summary": f"Rule {number} of {person.root}", "pinned": True}
            person("POST", "/records/import", [pin])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(upload, people))
    assert server.api("GET", "/pins")["count"] == 20
    assert all("Rule 0" in str(person.rows) for person in people)


@contextmanager
def held_elsewhere(lock):
    taken, done = threading.Event(), threading.Event()

    def hold():
        with lock():
            taken.set()
            done.wait()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(hold)
        taken.wait()
        try:
            yield
        finally:
            done.set()


@pytest.mark.parametrize("name", ["session", "write"])
def test_a_wait_for_a_lock_ends(transactional_db, wire, owner, person, monkeypatch, name):
    Agent().ask("Begin")
    monkeypatch.setattr(locks, "PATIENCE", 0.1)
    connection.close()
    lock = db.writing if name == "write" else lambda: locks.session(owner.pk, "s")
    with held_elsewhere(lock), pytest.raises(Refused, match="503: contextui is still busy"):
        person.inject("Be brief.")
    assert person.inject("Be brief.")["text"] == "Be brief."
    connection.close()


@pytest.mark.parametrize("mode", ["guard", "saver", "sliding"])
def test_a_long_sync_is_read_and_planned_outside_transactions(
    transactional_db, wire, mode, monkeypatch
):
    wire.api("PATCH", "/settings", {"autopilot": mode})
    agent, work = Agent(window=50_000), Counter()
    agent.history = history_of(3000)

    def counted(function, size):
        def call(*given):
            work[tuple(connection.atomic_blocks[:1])] += size(*given)
            return function(*given)

        return call

    monkeypatch.setattr(log, "read", counted(log.read, lambda *_: 1))
    monkeypatch.setattr(sql, "insert", counted(sql.insert, lambda _model, rows: len(rows)))
    assert len(agent.step()) < 2000
    assert work.pop(()) > 3000
    assert max(work.values()) <= db.BATCH_ROWS + 1


@pytest.mark.parametrize("mode", ["guard", "saver"])
def test_a_long_step_that_is_cut_short_anywhere_is_made_good(wire, mode, monkeypatch):
    wire.api("PATCH", "/settings", {"autopilot": mode, "max_injected": 0})
    history, writing = history_of(1100), db.writing

    def run(key, cut):
        agent, count = Agent(key, window=50_000), itertools.count()
        agent.history = history
        with monkeypatch.context() as patch:
            patch.setattr(db, "writing", lambda: 1 / 0 if next(count) == cut else writing())
            agent.step()
        return agent, next(count)

    whole, transactions = run("whole", None)
    for cut in [*range(7), *range(transactions - 7, transactions)]:
        agent, person = run(f"cut{cut}", cut)[0], Person(wire.api, f"cut{cut}")
        assert len(agent.step()) == len(whole.request)
        rows = person.items("/messages")
        assert sum(row["kind"] not in ("summary", "injection") for row in rows) == len(history)
        last = person("GET", f"/requests/{person('GET', '/requests')['count']}")["messages"]
        assert [row["id"] for row in last["items"]] == [row["id"] for row in person.rows]
