from playwright.sync_api import expect


def test_a_choice_and_an_open_hit_outlast_a_handoff(ui, page, agent, person):
    ui.open("memory/?q=banana")
    hit = page.locator(".hit")
    hit.locator("mark").click()
    page.get_by_label("Autopilot").select_option("manual")
    ui.press("New window")
    ui.press("Request new window")
    expect(page.locator("#requested")).to_be_visible()

    agent.ask("Elder")
    expect(page.locator("#window-number")).to_have_text("Window 2")
    expect(hit.locator(".part")).to_have_text("Banana")
    page.locator("#chain summary").click()
    expect(page.locator("#chain pre")).to_contain_text("Handoff to window 2")
    ui.press("Save settings")
    expect(page.get_by_role("button", name="Reset Autopilot")).to_be_visible()
    assert person("GET", "/settings")["autopilot"] == "manual"

    ui.press("Reset Autopilot")
    expect(page.get_by_label("Autopilot", exact=True)).to_have_value("guard")
    page.get_by_label("Search history").fill("Ch.rry")
    page.get_by_label("Kind of search").select_option("Regex")
    expect(hit.locator("mark")).to_have_text("Cherry")


def test_a_setting_has_room_for_its_longest_choice(ui, page, agent):
    ui.open("memory/")
    select = page.get_by_label("Default strategy")
    width = select.bounding_box()["width"]
    select.evaluate("select => (select.style.width = 'max-content')")
    assert select.bounding_box()["width"] <= width
