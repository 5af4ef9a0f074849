"""A server of its own, since it goes on watching, and remembers what was deleted."""

import pytest
from playwright.sync_api import expect

from tests.server import Server
from tests.transcripts import usual_home


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "home", usual_home(tmp_path)) as running:
        yield running


def test_the_sessions_on_this_computer_are_offered_kept_current_and_deleted(ui, page, server):
    page.goto("/")
    expect(page.get_by_text("Claude Code · 1")).to_be_visible()
    page.get_by_role("main").get_by_role("link", name="Import sessions").click()
    assert server.api("GET", "/sessions")["count"] == 0
    ui.press("Import all, and keep current")
    expect(page.get_by_role("link", name="Imported")).to_have_count(3)
    page.get_by_role("button", name="Stop").first.click()
    expect(page.get_by_text("Kept current")).to_have_count(2)

    page.get_by_role("link", name="Storage").click()
    ui.press("Delete…", page.get_by_role("row").filter(has=page.locator("[href$='/x1/']")))
    ui.press("Delete session")
    expect(page.get_by_role("button", name="Delete…")).to_have_count(3)
    page.get_by_role("link", name="Import sessions").click()
    ui.press("Bring back")
    expect(page.get_by_role("link", name="Imported")).to_have_count(3)
