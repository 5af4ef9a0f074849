from playwright.sync_api import expect

from tests.harness import Agent


def test_first_session_replaces_the_welcome_page(page):
    page.goto("/")
    Agent().ask("Hello from the agent")
    expect(page.get_by_role("table")).to_contain_text("Hello from the agent")


def test_page_catches_up_after_the_server_was_down(ui, page, agent, server):
    ui.tolerated += ["WebSocket connection", "net::ERR_", "htmx:"]
    ui.open("records/")
    server.stop()
    try:
        expect(page.get_by_text("Reconnecting…")).to_be_visible()
        ui.press("New record")
        expect(ui.toast).to_contain_text("The server did not answer")
    finally:
        server.start()
    server.api("POST", "/sessions/s/records", {"summary": "While it was away"})
    ui.expect_count("Records", 5)
    expect(page.get_by_text("Reconnecting…")).to_be_hidden()


def test_refused_request_shows_its_reason(ui, agent, person):
    ui.tolerated += ["404"]
    ui.open("records/")
    ui.press("Delete", ui.record("Apple"))
    expect(ui.dialog).to_be_visible()
    person("DELETE", f"/records/{person.records[-1]['id']}")
    ui.press("Delete", ui.dialog)
    expect(ui.toast).to_contain_text("This session has no record")


def test_half_typed_fields_and_open_details_outlast_an_update(ui, page, agent):
    ui.open("injection/")
    page.get_by_label("Custom text").fill("Answer in Fr")
    page.get_by_role("switch", name="Summarize with a model").uncheck()
    page.get_by_role("heading", name="Summaries").click()
    agent.turn("Elderberry")
    ui.expect_count("Records", 5)
    expect(page.get_by_label("Custom text")).to_have_value("Answer in Fr")
    expect(page.get_by_role("switch", name="Summarize with a model")).not_to_be_checked()
    expect(page.get_by_label("Summary timeout")).to_be_visible()


def test_saved_fields_follow_the_server_again(ui, page, agent, person):
    ui.tolerated += ["422"]
    ui.open("injection/")
    budget = page.get_by_role("textbox", name="Budget")
    budget.fill("5")
    ui.press("Save settings")
    expect(budget).to_have_accessible_description("Enter a whole number from 100 to 200,000.")
    budget.fill("900")
    ui.press("Save settings")
    expect(page.locator("#injection-preview")).to_contain_text("of 900 characters")
    ui.press("Reset Budget")
    expect(budget).to_have_value("800")

    page.get_by_label("Custom text").fill("Mine")
    ui.press("Save text")
    expect(page.locator(".injected")).to_contain_text("Mine")
    person.inject("From elsewhere")
    expect(page.get_by_label("Custom text")).to_have_value("From elsewhere")


def test_deleting_the_session_returns_to_the_start(ui, page, agent):
    # The page may hear of the deletion, and refetch itself, just before it leaves.
    ui.tolerated += ["404"]
    ui.open("records/")
    ui.press("Session actions")
    ui.press("Delete session…")
    ui.press("Delete session")
    expect(page.get_by_role("button", name="Start the demo")).to_be_visible()


def test_selected_text_scroll_and_menu_outlast_an_update(ui, page, agent):
    page.set_viewport_size({"width": 960, "height": 400})
    ui.open("records/")
    ui.press("Session actions")
    ui.record("Cherry").select_text()
    page.locator("#records").evaluate("list => list.scrollTop = 90")
    state = "[String(getSelection()), document.getElementById('records').scrollTop]"
    before = page.evaluate(state)
    agent.turn("Elderberry")
    ui.expect_count("Records", 5)
    assert page.evaluate(state) == before
    assert "Cherry" in before[0]
    expect(page.locator("#session-menu")).to_be_visible()


def test_an_edit_from_elsewhere_is_shown_before_it_is_replaced(ui, page, agent, person):
    ui.tolerated += ["422"]
    ui.open("records/")
    ui.press("Edit", ui.record("Date"))
    page.get_by_label("Summary").fill("Mine")
    person("PATCH", f"/records/{person.records[0]['id']}", {"summary": "Theirs"})
    ui.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("Theirs")
    assert person.records[0]["summary"] == "Theirs"
    ui.press("Replace it with mine")
    expect(ui.titles.first).to_have_text("Mine")


def test_a_deleted_record_comes_back(ui, agent):
    ui.open("records/")
    ui.press("Delete", ui.record("Banana"))
    ui.press("Delete", ui.dialog)
    ui.expect_count("Records", 3)
    ui.press("Undo", ui.toast)
    expect(ui.titles.nth(2)).to_contain_text("Banana")
