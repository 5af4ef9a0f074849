"""A connected home, and the Context button in DSH's own web UI."""

from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser  # noqa: F401
from tests.harnesses.dsh import web
from tests.harnesses.dsh.dsh import eventually
from tests.harnesses.dsh.model import say

LONG = "The plan has many parts. " * 60


@pytest.fixture
def connected(dsh, server):
    """The plugin comes from the home's own patch file; the test's patch only keeps DSH quiet."""
    server.env |= dsh.env
    assert server.run("connect", "dsh").returncode == 0
    dsh.config = None
    return dsh


def test_a_connected_home_loads_the_plugin_and_a_disconnected_one_goes_on(connected, server):
    connected.ask("Hello")
    assert server.api("GET", "/sessions/s")["harness"] == "dsh"
    assert server.run("disconnect", "dsh").returncode == 0
    connected.reopen()
    assert "history_read_item" not in str(connected.model.requests[-1]["tools"])


def test_a_range_folded_in_the_dialog_leaves_the_next_request(connected, server, browser):  # noqa: F811
    with web.serving(connected) as address, browser.new_context(color_scheme="dark") as context:
        page = context.new_page()
        assert page.request.post(urljoin(address, "/api/contextui/ticket")).status == 401
        # Not the name that the server goes by, and in a browser that never signed in to it.
        page.goto(address.replace("127.0.0.1", "localhost"))
        page.get_by_role("button", name="Continue").click()
        button, frame = (
            page.locator("contextui-button .opener"),
            page.frame_locator("dialog iframe"),
        )
        button.click()
        expect(frame.locator("#awaited")).to_be_visible()
        close(page)
        send(page, connected, "Plan the work", LONG)
        send(page, connected, "Begin", "Begun.")

        button.click()
        frame.get_by_role("link", name="Conversation").click()
        expect(frame.locator("html")).to_have_css("color-scheme", "dark")
        rows = frame.locator("#rows").get_by_role("option")
        rows.filter(has_text="Plan the work").first.click()
        rows.filter(has_text="many parts").first.click(modifiers=["Shift"])
        frame.locator("#inspector textarea").fill("We agreed on a plan.")
        frame.get_by_role("button", name="Queue fold").click()
        expect(frame.locator("#queued")).to_be_visible()
        close(page)
        send(page, connected, "Go on", "Going on. " * 400)
        assert "We agreed on a plan." in connected.text
        assert LONG not in connected.text

        page.get_by_role("textbox").last.fill("/compact")
        page.keyboard.press("Enter")
        expect(page.get_by_text("A new window opens").first).to_be_visible()
        send(page, connected, "Afresh", "Afresh it is.")
        assert "Handoff to window 2" in connected.text

        [session] = server.api("GET", "/sessions")["items"]
        eventually(lambda: '"Afresh it is."' in connected.log(session["id"]).read_text("utf-8"))
        server.api("PATCH", "/settings", {"enabled": False})
        button.click()
        expect(page.locator("contextui-button")).to_have_attribute("state", "off")
        with context.expect_page() as tab:
            page.get_by_role("link", name="Open in a full tab").click()
        expect(tab.value.locator("#management-off")).to_be_visible()
    connected.known.add(session["id"])
    connected.ask("Are you still there?", key=session["id"])
    assert "Handoff to window 2" in connected.text


def close(page):
    page.locator("contextui-button .closer").click()


def send(page, dsh, text, reply):
    dsh.model.script.append([say(reply)])
    page.get_by_role("textbox").last.fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_text(reply.strip()).first).to_be_visible()
