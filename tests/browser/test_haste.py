"""Quick hands: a double click acts once, and no press is lost."""

from playwright.sync_api import expect


def click_twice(page, button, until):
    """As a hand does it: the page has time to answer the first click."""
    box = button.bounding_box()
    page.mouse.click(box["x"] + box["width"] - 20, box["y"] + box["height"] / 2)
    until()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_does_not_confirm_the_clearing_and_undo_takes_it_back(
    ui, page, agent, person
):
    person.write("Use tabs", pinned=True)
    before = person.records
    ui.open("records/")
    ui.press("Export, import or clear")
    ui.press("Clear all sessions' records…")
    ui.dialog.get_by_role("checkbox").check()
    final = page.get_by_role("button", name="Clear all", exact=True)
    click_twice(page, page.get_by_role("button", name="Continue"), until=final.wait_for)
    page.evaluate("fetch('/healthz')")
    assert person.records == before
    ui.press("Clear all")
    expect(page.get_by_text("No records yet")).to_be_visible()
    ui.press("Undo")
    expect(ui.toast).to_contain_text("Records restored.")
    assert person.records == before
    assert page.evaluate("document.activeElement !== document.body")


def test_a_double_click_does_not_reach_the_pin_that_moves_up(ui, page, agent, person, server):
    for summary in ("Use tabs", "Be brief", "Be kind"):
        person.write(summary, pinned=True)
    page.goto("/pins/")
    unpin = page.get_by_role("button", name="Unpin")
    click_twice(page, unpin.first, until=lambda: expect(unpin).to_have_count(2))
    page.evaluate("fetch('/healthz')")
    assert server.api("GET", "/pins")["count"] == 2


def test_a_dialog_that_is_saved_at_once_stays_closed(ui, page, agent):
    ui.open("records/")
    ui.press("New record")
    with page.expect_response("**/text-cost/"):
        ui.dialog.get_by_label("Summary").fill("Quick")
        page.keyboard.press("Control+Enter")
    expect(ui.record("Quick")).to_be_visible()
    expect(ui.dialog).to_be_hidden()


def test_each_quick_press_moves_a_turn(ui, page, agent):
    ui.open("conversation/")
    ui.row(14).click()
    for _ in range(3):
        page.keyboard.press("[")
    expect(ui.row(2)).to_have_attribute("aria-selected", "true")
