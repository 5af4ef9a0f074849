import logging

import pytest
from django.core.cache import caches
from hypothesis import settings

from contextui_client.connection import Connection
from sessions_app import access
from tests.dialects import DIALECTS
from tests.harness import Agent, Person
from tests.server import Server
from tests.wire import InProcess

# `pytest --hypothesis-profile long` searches much further.
settings.register_profile("quick", max_examples=8, deadline=None, derandomize=True, database=None)
settings.register_profile("long", max_examples=150, deadline=None)
settings.load_profile("quick")


@pytest.fixture
def owner(db):
    for cache in caches.all():
        cache.clear()  # A rolled-back database uses its ids again.
    return access.local_user()


@pytest.fixture
def wire(owner, client, monkeypatch):
    """Connects every `Context` to the server in this process."""
    wire = InProcess(client)
    monkeypatch.setattr(Connection, "_exchange", lambda _, *request: wire.exchange(*request))
    return wire


@pytest.fixture
def warnings(caplog):
    """Call it for what the client has logged."""
    return lambda: [r.getMessage() for r in caplog.records if r.name == "contextui"]


@pytest.fixture
def agent(wire, caplog):
    """Session "s". The client hides faults by design, so one that it logs fails the test."""
    yield Agent()
    logged = [r for r in caplog.get_records("call") if r.levelno >= logging.WARNING]
    assert [record.getMessage() for record in logged] == []


@pytest.fixture
def person(wire):
    return Person(wire.api)


@pytest.fixture(params=DIALECTS, ids=lambda dialect: dialect.name)
def dialect(request):
    return request.param


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The real command, which a `Context` finds as it would for a user."""
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path / "home"))
    with Server(tmp_path / "home") as running:
        yield running
