"""Workers share nothing but the database. Here each is a cache of its own, in one process."""

import random

import pytest
from hypothesis import settings

from sessions_app.services import states
from tests.dialects import DIALECTS
from tests.harness import Agent
from tests.test_promises import STYLES, Promises, search


@pytest.fixture
def workers(wire, monkeypatch):
    """Sends each request to any of three."""
    caches, choose, send = [states.Cache() for _ in range(3)], random.Random(1).choice, wire.send

    def balanced(*request):
        monkeypatch.setattr(states, "cache", choose(caches))
        return send(*request)

    return lambda: monkeypatch.setattr(wire, "send", balanced)


def calls_of(name, monkeypatch):
    calls, real = [], getattr(states, name)
    monkeypatch.setattr(states, name, lambda *given: calls.append(given) or real(*given))
    return calls


def test_a_worker_that_is_behind_reads_only_what_was_added(agent, workers, monkeypatch):
    workers()
    agent.ask("Begin")
    for _ in range(12):
        agent.work()
    rebuilt, caught_up = calls_of("_rebuild", monkeypatch), calls_of("_catch_up", monkeypatch)
    for _ in range(12):
        assert agent.work() == agent.history
    assert caught_up
    assert rebuilt == []


@pytest.mark.parametrize("autopilot", ["guard", "saver", "sliding"])
def test_three_workers_send_what_one_would(wire, workers, autopilot, monkeypatch):
    def requests(key):
        agent = Agent(key, window=12_000)
        for turn in range(8):
            yield agent.ask(f"Task {turn}")
            yield from (agent.work() for _ in range(3))
            agent.answer("Done.")

    wire.api("PATCH", "/settings", {"autopilot": autopilot, "min_savings_tokens": 100})
    alone = [str(request) for request in requests("one")]
    workers()
    loads = calls_of("_load", monkeypatch)
    assert [str(request) for request in requests("three")] == alone
    assert wire.api("GET", "/sessions/three/folds")["count"] > 0
    assert len(loads) == 3


@pytest.mark.parametrize(("dialect", "style"), list(zip(DIALECTS, STYLES, strict=True)))
def test_the_promises_hold_across_workers(wire, workers, dialect, style):
    workers()
    search(lambda: Promises(wire, dialect, style), max_examples=settings().max_examples // 4)
