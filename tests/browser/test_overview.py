import re

from playwright.sync_api import expect

from tests.harness import OUTPUT, Agent


def test_a_click_opens_a_request_and_back_closes_it(ui, page, agent):
    ui.open("")
    page.locator(".u-over").click(position={"x": 5, "y": 50})
    expect(page.locator("#request")).to_contain_text("Request 1 of 8")
    page.keyboard.press("]")
    page.locator("#added").get_by_role("button", name="Tool result").click()
    expect(ui.dialog).to_contain_text("79: a line of some source file")
    page.keyboard.press("Escape")
    page.go_back()
    expect(page.locator("#request")).to_contain_text("Request 1 of 8")
    page.go_back()
    expect(page.locator("#heaviest")).to_be_visible()


def test_zooming_outlasts_an_update(ui, page, agent):
    ui.open("")
    chart = page.locator(".u-over")
    chart.hover(position={"x": 5, "y": 50})
    page.mouse.down()
    agent.turn("Elderberry")
    ui.expect_count("Records", 5)
    chart.hover(position={"x": chart.bounding_box()["width"] * 3.5 / 13, "y": 50})
    page.mouse.up()
    expect(page).to_have_url(re.compile("first=1&last=4"))


def test_a_suggestion_is_previewed_and_queued(ui, page, server):
    agent = Agent(timeout=30)
    for output in (OUTPUT * 4, "ok", "ok", "ok"):
        agent.turn("Read it", output=output)
    ui.open("")
    ui.press("Preview")
    ui.press("Trim", ui.dialog)
    expect(page.locator("#queued")).to_have_text("1 edit queued")
