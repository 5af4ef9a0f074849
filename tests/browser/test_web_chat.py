"""The script tag from docs/web-chat.md, in a chat page on another port."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.harness import Agent
from tests.server import CHECKOUT

[SNIPPET] = re.findall(r"<script .*</script>", (CHECKOUT / "docs/web-chat.md").read_text("utf-8"))


@pytest.fixture
def visit(page, server, tmp_path):
    """Opens the chat under a host name, and returns the button."""
    tag = SNIPPET.replace("http://127.0.0.1:8765", server.url).replace("my-session", "s")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)

    def visit(host, *, named=True, root='lang="en"'):
        (tmp_path / "index.html").write_text(
            f'<html {root}><link rel="icon" href="data:,"><p>{tag}'
        )
        origin = f"http://{host}:{chat.server_port}"
        server.api("PATCH", "/settings", {"chat_origins": [origin] * named})
        page.goto(origin)
        return page.locator("contextui-button .opener")

    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as chat:
        threading.Thread(target=chat.serve_forever, args=[0.01], daemon=True).start()
        yield visit
        chat.shutdown()


def test_the_dialog_waits_for_the_session_and_follows_the_chat(visit, page):
    visit("127.0.0.1", root='lang="zh-CN" style="color-scheme: dark"').click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("#awaited")).to_be_visible()
    Agent(timeout=30).turn("Apple")
    expect(frame.locator("#heaviest")).to_contain_text("Apple")
    frame.get_by_role("link", name="对话").click()
    expect(frame.locator("#rows")).to_contain_text("Apple")
    expect(frame.locator("html")).to_have_css("color-scheme", "dark")
    expect(frame.locator("#sidebar")).to_be_hidden()


def test_a_sign_in_at_one_loopback_name_serves_the_other(visit, page, agent, server):
    button, frame = visit("localhost"), page.frame_locator("iframe")
    with page.expect_popup() as window:
        button.click()
    frame.get_by_role("switch", name="Manage context").click()
    expect(frame.locator("#management-off")).to_be_visible()
    page.get_by_role("button", name="Close", exact=True).click()
    expect(button).to_have_accessible_name("Context Off")
    assert window.value.is_closed()
    assert server.api("GET", "/settings")["enabled"] is False


def test_a_chat_on_another_site_gets_a_tab(visit, page, agent):
    # Chromium takes any name under .localhost for loopback, and for a site of its own.
    with page.context.expect_page() as tab:
        visit("chat.localhost").click()
    expect(tab.value.locator("#heaviest")).to_contain_text("a.py")


def test_a_dialog_opened_while_the_server_is_down_fills_when_it_is_back(visit, ui, agent, server):
    ui.tolerated.append("net::ERR_")
    button = visit("127.0.0.1")
    server.stop()
    button.click()
    expect(ui.dialog).to_contain_text("contextui is not running")
    server.start()
    expect(ui.page.frame_locator("iframe").locator("#heaviest")).to_contain_text("a.py")


def test_a_chat_that_is_not_named_says_what_to_do(visit, page):
    visit("127.0.0.1", named=False).click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Add {page.url.rstrip('/')} to")
    expect(page.locator("iframe")).to_have_count(0)


def test_escape_closes_the_dialog_and_it_reopens_on_its_last_tab(visit, page, agent):
    button, frame = visit("127.0.0.1"), page.frame_locator("iframe")
    button.click()
    frame.get_by_role("link", name="Conversation").click()
    frame.locator('[data-position="2"]').click()
    expect(frame.locator("#inspector")).not_to_be_empty()
    page.keyboard.press("Escape")
    expect(frame.locator("#inspector")).to_be_empty()
    page.keyboard.press("Escape")
    expect(page.locator("iframe")).to_have_count(0)
    button.click()
    expect(frame.locator("#rows")).to_contain_text("Apple")


def test_a_teams_server_is_not_looked_for_on_the_chats_localhost(visit, page):
    visit("localhost").wait_for()
    ask = "url => customElements.get('contextui-button').onThisSite(url)?.href ?? null"
    assert page.evaluate(ask, "http://contextui.example/") is None
    assert page.evaluate(ask, "http://127.0.0.1:9/") == "http://localhost:9/"


def test_esc_closes_the_dialog_from_a_field_and_loses_nothing(visit, page, agent):
    button = visit("127.0.0.1")
    button.click()
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Injection").click()
    frame.locator("#max_injected").fill("7")
    frame.get_by_label("Custom text").fill("Kept as a draft.")
    page.keyboard.press("Escape")
    expect(page.locator("iframe")).to_have_count(0)
    button.click()
    expect(frame.locator("#max_injected")).to_have_value("7")
    expect(frame.get_by_label("Custom text")).to_have_value("Kept as a draft.")
    page.keyboard.press("Escape")
    expect(page.locator("iframe")).to_have_count(0)
