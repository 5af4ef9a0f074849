"""What a server keeps and does between steps."""

from django.utils import timezone

from sessions_app.models import Job, Session
from sessions_app.services import states
from sessions_app.services.edits import summaries, worker
from sessions_app.services.state import STATE_BYTES
from tests.harness import Agent


def test_the_worker_wakes_for_a_lent_job_only_once_its_harness_has_taken_it(agent):
    agent.turn("Apple")
    job = {"system": "", "prompt": "", "max_tokens": 1, "timeout_ms": 60_000}
    Job.objects.create(session=Session.objects.get(), lent=True, **job)
    assert worker._dispatch() is None
    summaries.take(Job.objects.all())
    assert worker._dispatch() > timezone.now()


def test_the_cache_holds_many_small_sessions_or_one_large(wire, monkeypatch):
    def cached():
        return {session.key for session in Session.objects.all() if session.pk in states.cache}

    monkeypatch.setattr(states, "cache", states.Cache())
    monkeypatch.setattr(states, "CACHED_BYTES", 4 * STATE_BYTES)
    for key in "abc":
        Agent(key).ask("Hi")
    assert cached() == set("abc")
    large = Agent("large")
    large.history += large.dialect.user("Hi") * 1000
    large.step()
    assert cached() == {"large"}
