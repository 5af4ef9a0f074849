from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.models import Message, Session
from sessions_app.services import retention, settings
from tests.harness import Agent

LONG_AGO = timezone.now() - timedelta(days=31)


def idle(*keys):
    Session.objects.filter(key__in=keys).update(last_seen=LONG_AGO, stored=LONG_AGO)


def swept():
    retention.sweep()
    return set(Session.objects.values_list("key", flat=True))


@pytest.fixture
def keeps_a_month(owner):
    settings.update_global(owner, {"retention_days": 30})


def test_nothing_is_deleted_by_default(agent):
    agent.turn("Hello")
    idle("s")
    assert swept() == {"s"}


def test_an_idle_session_goes_and_its_pin_stays(agent, person, wire, keeps_a_month):
    agent.turn("Hello")
    person("PATCH", f"/records/{person.write('Use tabs')['id']}", {"pinned": True})
    Agent("busy").ask("Still here")
    idle("s")
    assert swept() == {"busy"}
    assert not Message.objects.filter(text__contains="Hello")
    assert [pin["summary"] for pin in wire.api("GET", "/pins")["items"]] == ["Use tabs"]


@pytest.mark.parametrize("old", [["parent"], ["child"], ["parent", "child"]])
def test_a_family_goes_together(wire, keeps_a_month, old):
    for key in ("parent", "child"):
        Agent(key).ask("Hello")
    Session.objects.filter(key="child").update(parent="parent")
    idle(*old)
    assert swept() == (set() if len(old) == 2 else {"parent", "child"})


def test_an_old_transcript_counts_from_its_import(wire, keeps_a_month):
    [made] = wire.api("POST", "/imports", [{"role": "user", "content": "Hello"}])["items"]
    Session.objects.update(last_seen=LONG_AGO, created=LONG_AGO)
    assert swept() == {made["id"]}


def test_one_persons_setting_deletes_nothing_of_anothers(alice, bob):
    bob.api("PATCH", "/settings", {"retention_days": 30})
    for member in (alice, bob):
        hook = {"format": "openai-chat", "writer": "w", "messages": []}
        member.api("POST", f"/sessions/{member.user}/step", hook)
    idle("alice", "bob")
    assert swept() == {"alice"}
