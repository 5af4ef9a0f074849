import json

import pytest
from playwright.sync_api import expect


@pytest.fixture(autouse=True)
def _records_tab(agent, ui, person):
    person("PUT", "/records/order", {"ids": [record["id"] for record in person.records][::-1]})
    ui.open("records/")


def order(person):
    return [record["summary"] for record in person.records]


def test_drag_while_a_record_arrives(ui, agent, person):
    ui.grab("Cherry")
    agent.turn("Elderberry")
    ui.drop_above("Banana")
    expect(ui.titles).to_have_text(["Apple", "Cherry", "Banana", "Elderberry", "Date"])
    assert order(person) == ["Apple", "Cherry", "Banana", "Elderberry", "Date"]


def test_drag_while_filtered(ui, page, person):
    page.get_by_role("searchbox").fill("a")
    expect(ui.titles).to_have_text(["Apple", "Banana", "Date"])
    ui.grab("Date")
    ui.drop_above("Banana")
    assert order(person) == ["Apple", "Date", "Banana", "Cherry"]


def test_arrow_keys_rank_and_keep_the_focus(ui, page, person):
    grip = ui.record("Date").locator(".grip")
    grip.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    expect(grip).to_have_text("2")
    expect(grip).to_be_focused()
    assert order(person) == ["Apple", "Date", "Banana", "Cherry"]


def test_editor_outlasts_an_error_and_a_live_update(ui, page, agent):
    ui.tolerated += ["422"]
    ui.press("Edit", ui.record("Banana"))
    field = page.get_by_label("Summary")
    field.fill("x" * 401)
    ui.press("Save")
    expect(field).to_have_accessible_description("At most 400 characters; this has 401.")
    agent.turn("Elderberry")
    ui.expect_count("Records", 5)
    expect(field).to_have_value("x" * 401)
    expect(field).to_be_focused()
    field.fill("Blueberry")
    field.press("Control+Enter")
    expect(ui.titles).to_have_text(["Apple", "Blueberry", "Cherry", "Elderberry", "Date"])


def test_escape_closes_the_editor_unsaved(ui, page):
    ui.press("Edit", ui.record("Banana"))
    page.get_by_label("Summary").fill("Never mind")
    page.keyboard.press("Escape")
    expect(ui.titles).to_have_text(["Apple", "Banana", "Cherry", "Date"])


def test_range_link_highlights_its_messages_for_three_seconds(ui, page):
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.get_by_role("link", name="messages 2–5").click()
    lit = page.locator(".highlighted .position")
    expect(lit).to_have_text(["2", "3", "4", "5"])
    page.clock.run_for(2900)
    expect(lit).to_have_count(4)
    page.clock.run_for(100)
    expect(lit).to_have_count(0)


def test_a_new_record_shows_its_cost_and_as_a_pin_is_given_room(ui, page, server):
    server.api("PATCH", "/settings", {"max_global_injected": 0})
    ui.press("New record")
    page.get_by_label("Summary").fill("A long rule. " * 10)
    expect(ui.dialog).to_contain_text("About 33 tokens in each request.")
    ui.press("Add record")
    ui.press("Pin", ui.record("A long rule"))
    expect(ui.dialog).to_contain_text("not injected")
    ui.press("Raise everywhere")
    expect(ui.record("A long rule").get_by_text("Injected", exact=True)).to_be_visible()


def test_delete_and_fold(ui, page):
    ui.press("Delete", ui.record("Apple"))
    ui.press("Delete and fold")
    expect(ui.titles).to_have_text(["Banana", "Cherry", "Date"])
    expect(page.get_by_role("link", name="1 edit queued")).to_be_visible()


def test_clear_all_then_import(ui, page):
    ui.press("Export, import or clear")
    ui.press("Clear all sessions' records…")
    ui.press("Continue")
    ui.press("Clear all")
    expect(page.get_by_text("No records yet")).to_be_visible()
    ui.press("Export, import or clear")
    ui.press("Import…")
    content = json.dumps([{"summary": "从插件来", "global": False}]).encode()
    file = {"name": "context-records.json", "mimeType": "application/json", "buffer": content}
    ui.dialog.get_by_label("File").set_input_files(file)
    ui.press("Import")
    expect(ui.titles).to_have_text(["从插件来"])


def test_pins_are_ranked_limited_and_unpinned(ui, page, person, server):
    for summary in ("Use tabs", "Be brief"):
        person.write(summary, pinned=True)
    ui.tab("Global pins")
    ui.grab("Be brief")
    ui.drop_above("Use tabs")
    switch = ui.record("Be brief").get_by_role("switch")
    switch.click()
    expect(switch).to_be_checked()
    assert [pin["summary"] for pin in server.api("GET", "/pins")["items"]] == [
        "Be brief",
        "Use tabs",
    ]
    ui.press("Unpin", ui.record("Use tabs"))
    expect(ui.titles).to_have_text(["Be brief"])
