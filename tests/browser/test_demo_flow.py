"""The product's whole loop, on the demo."""

import json

import pytest
from playwright.sync_api import expect

from sessions_app.services import demo
from tests.harness import INJECTION, SUMMARY, Person


@pytest.fixture
def person(server, ui, page):
    page.goto("/")
    ui.press("Start the demo")
    page.wait_for_url("**/conversation/")
    return Person(server.api, demo.KEY)


def last_request(person):
    """The texts that the model was last sent: the injection, and the rest."""
    revision = max(step["revision"] for step in person.items("/steps?limit=1000") if step["sent"])
    texts = [row["text"] for row in person.items(f"/steps/{revision}")]
    injected = [text for text in texts if text.startswith(INJECTION)]
    return "\n".join(injected), [
        t for t in texts if not t.startswith((INJECTION, "[Context notice"))
    ]


def download(ui, name):
    ui.press("Export, import or clear")
    with ui.page.expect_download() as started:
        ui.page.get_by_role("link", name=name).click()
    return started.value.path().read_text(encoding="utf-8")


def test_newcomer_sees_a_fold_go_from_queued_to_done_in_three_clicks(ui, page, person):
    expect(page.get_by_text("Scripted demo")).to_be_visible()
    ui.press("Compact")
    ui.press("Queue fold")
    expect(ui.folds).to_contain_text("Applies at the next step")
    ui.press("Run next step")
    expect(ui.folds).to_contain_text("Done")
    expect(ui.row(2)).to_contain_text("Summary")


def test_drag_pin_and_fold_reach_the_next_request_across_a_restart(ui, page, person, server):
    _, before = last_request(person)
    ui.tab("Records")
    ui.grab("The Berlin office")
    ui.drop_above("What about the bookings")
    ui.press("Pin", ui.record("A rule for this repo"))
    ui.expect_count("Global pins", 1)
    ui.record("The Berlin office").get_by_role("link", name="messages 2–9").click()
    page.wait_for_load_state()
    ui.row(2).click()
    ui.row(9).click(modifiers=["Shift"])
    page.get_by_role("textbox", name="Summary").fill("Series drift because they step in UTC.")
    ui.press("Queue fold")
    expect(ui.folds).to_contain_text("Applies at the next step")

    ui.tolerated += ["WebSocket connection", "net::ERR_"]
    server.restart()
    ui.press("Run next step")
    expect(ui.folds).to_contain_text("Done")
    injection, (system, summary, *rest) = last_request(person)
    assert "1. Pinned: A rule for this repo" in injection
    assert "2. Record: The Berlin office" in injection
    assert "What about the bookings" not in injection
    assert summary.startswith(SUMMARY)
    assert summary.endswith("Series drift because they step in UTC.")
    assert [system, *rest[:-2]] == [before[0], *before[9:]]

    ui.press("Undo")
    expect(ui.folds).to_contain_text("Restores at the next step")
    ui.press("Run next step")
    expect(ui.folds).to_contain_text("Undone")
    assert last_request(person)[1][: len(before)] == before

    ui.tab("Records")
    assert ". The Berlin office" in download(ui, "Export as Markdown")
    saved = json.loads(download(ui, "Export as JSON"))["records"]
    assert [record["pinned"] for record in saved].count(True) == 1
