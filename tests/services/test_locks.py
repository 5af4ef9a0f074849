"""Nobody waits for ever, and no agent waits for another's long work."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection

from contextui_client.connection import Refused
from sessions_app.services import db, locks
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
