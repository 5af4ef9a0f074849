import pytest

from sessions_app.models import Preferences, Session
from tests.harness import Agent

OUTDATED = [
    {"a_setting_that_went": 1},
    {"max_injected": -3},
    {"tools": "every one"},
    {"context_window": 0},
    {"context_window": "large"},
]


@pytest.mark.parametrize("stored", OUTDATED, ids=str)
def test_a_stored_setting_that_is_no_longer_valid_is_ignored(wire, owner, person, warnings, stored):
    agent = Agent(window=5000)
    agent.ask("Begin")
    Preferences.objects.create(owner=owner, settings=stored | {"keep_turns": 7})
    Session.objects.update(settings=stored | {"reserve_turns": 9}, changes=1)
    agent.restart()
    agent.work()
    found = person("GET", "/settings")
    assert (found["keep_turns"], found["reserve_turns"], found["max_injected"]) == (7, 9, 5)
    assert (len(person.rows), len(agent.ctx.tools), warnings()) == (4, 4, [])
    assert wire.api("GET", "/sessions?sort=fill")["count"] == 1


@pytest.mark.parametrize("stored", OUTDATED, ids=str)
def test_it_can_be_removed(wire, owner, person, stored):
    Agent().ask("Begin")
    Preferences.objects.create(owner=owner, settings=stored)
    Session.objects.update(settings=stored)
    wire.api("PATCH", "/settings", dict.fromkeys(stored))
    person.set(**dict.fromkeys(stored))
    assert Preferences.objects.get().settings == Session.objects.get().settings == {}


def test_a_session_whose_override_is_ignored_follows_the_global_value(wire, person):
    Agent().ask("Begin")
    wire.api("PATCH", "/settings", {"max_injected": 2})
    Session.objects.update(settings={"max_injected": -3})
    assert person("GET", "/settings")["max_injected"] == 2
