import asyncio
import logging
import threading
import uuid

import agents
import pytest

from contextui_client.adapters import conversation
from tests.harness import Person
from tests.harnesses.frameworks.provider import Provider
from tests.server import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """The real command. The frameworks call from many threads, which the test client cannot."""
    with Server(tmp_path_factory.mktemp("frameworks")) as running:
        yield running


@pytest.fixture(autouse=True)
def server(shared_server, monkeypatch):
    monkeypatch.setenv("CONTEXTUI_HOME", str(shared_server.home))
    yield shared_server
    conversation._open.clear()
    for pin in shared_server.api("GET", "/pins")["items"]:
        shared_server.api("DELETE", f"/pins/{pin['id']}")


@pytest.fixture(autouse=True)
def model(monkeypatch):
    agents.set_tracing_disabled(True)
    with Provider() as provider:
        environment = {
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": "none",
            "ANTHROPIC_BASE_URL": provider.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": "none",
            "LANGSMITH_ENDPOINT": provider.url,
            "LANGSMITH_TRACING": "false",
            "LANGCHAIN_TRACING_V2": "false",
            "PYDANTIC_AI_NO_BANNER": "1",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield provider


@pytest.fixture(autouse=True)
def quiet(caplog):
    """The client hides faults by design, so one that it logs fails a test that leaves it there."""
    yield
    ours = [r for r in caplog.get_records("call") if r.name == "contextui"]
    assert [record.getMessage() for record in ours if record.levelno >= logging.WARNING] == []


@pytest.fixture
def run():
    """Runs a coroutine. The loop has a thread of its own, as Playwright may hold this one's."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield lambda coroutine: asyncio.run_coroutine_threadsafe(coroutine, loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def chat():
    """The name of a new conversation."""
    return uuid.uuid4().hex


@pytest.fixture
def person(server, chat):
    return Person(server.api, chat)
