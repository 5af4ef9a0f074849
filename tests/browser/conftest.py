"""Chromium on the real server. Any console error, a CSP violation included, fails the test."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.dashboard import Dashboard
from tests.harness import Agent, Person
from tests.server import Server

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    # Not for the whole run: Playwright keeps an event loop going, under which Django's ORM refuses.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def server(shared_server, monkeypatch):
    """Starting a server takes seconds, so the tests share one and each leaves it empty."""
    monkeypatch.setenv("CONTEXTUI_HOME", str(shared_server.home))
    yield shared_server
    api = shared_server.api
    api("DELETE", "/records?pins=true")
    api("PATCH", "/settings", dict.fromkeys(api("GET", "/settings")))
    while left := api("GET", "/sessions")["items"]:  # A session takes its subagents with it.
        api("DELETE", f"/sessions/{left[0]['id']}")


@pytest.fixture
def device():
    return {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture
def ui(browser, server, device):
    with browser.new_context(base_url=server.url, **device) as context:
        context.request.get(server.sign_in_url, max_redirects=0)
        dashboard = Dashboard(context.new_page())
        yield dashboard
    assert dashboard.errors == []


@pytest.fixture
def page(ui):
    return ui.page


@pytest.fixture
def agent(server):
    """Session "s" after four turns, named so that their records are easy to tell apart."""
    agent = Agent(timeout=30)
    for name in ("Apple", "Banana", "Cherry", "Date"):
        agent.turn(name)
    return agent


@pytest.fixture
def person(server):
    return Person(server.api)
