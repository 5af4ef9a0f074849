"""Nothing typed or ticked is lost, and nothing stale is saved."""

from playwright.sync_api import expect

from tests.harness import OUTPUT, Agent


def test_a_corrected_form_writes_back_nothing_that_changed_meanwhile(ui, page, agent, person):
    ui.tolerated.append("422")
    ui.open("injection/")
    page.locator("#max_injected").fill("abc")
    page.locator("#max_injection_chars").fill("2,500")
    ui.press("Save settings")
    expect(page.locator("#max_injected-error")).to_be_visible()
    page.locator("#masthead").get_by_role("switch").click()
    expect(page.locator("#enabled")).not_to_be_checked()
    page.locator("#max_injected").fill("7")
    ui.press("Save settings")
    expect(ui.toast).to_contain_text("once you switch Manage context on")
    saved = {"max_injected": 7, "max_injection_chars": 2500, "enabled": False}
    assert person("GET", "/settings").items() >= saved.items()
    page.locator("#max_injected").fill("8")
    page.locator("#reset-max_injected").click()
    expect(page.locator("#max_injected")).to_have_value("5")


def test_unsaved_settings_outlast_a_reload_and_nothing_else_is_saved(ui, page, agent, person):
    person("PATCH", "/settings", {"max_injected": 9})
    ui.open("injection/")
    page.locator("#max_injected").fill("8")
    page.locator("#max_injection_chars").fill("900")
    page.locator("#summarize").uncheck()
    page.locator("#reset-max_injected").click()
    expect(page.locator("#max_injected")).to_have_value("5")
    person.call("PATCH", "/settings", {"max_injected": 6})
    page.reload()
    expect(page.locator("#max_injection_chars")).to_have_value("900")
    ui.press("Save settings")
    expect(ui.toast).to_be_visible()
    saved = {"max_injected": 6, "max_injection_chars": 900, "summarize": False}
    assert person("GET", "/settings").items() >= saved.items()
    person("PATCH", "/settings", {"max_injection_chars": 700})
    page.reload()
    expect(page.locator("#max_injection_chars")).to_have_value("700")


def test_custom_text_outlasts_a_reload_and_replaces_no_newer_one_unasked(ui, page, agent, person):
    ui.tolerated.append("422")
    ui.open("injection/")
    page.get_by_label("Custom text").fill("Mine.")
    person.inject("Theirs.")
    page.reload()
    expect(page.get_by_label("Custom text")).to_have_value("Mine.")
    ui.press("Save text")
    expect(page.locator("#text-form pre")).to_have_text("Theirs.")
    for text in ("Mine.", "Mine, again."):
        page.get_by_label("Custom text").fill(text)
        ui.press("Save text")
        expect(page.locator("pre", has_text=text)).to_be_visible()
    assert "Mine, again." in str(agent.step())
    person.inject("Later.")
    page.reload()
    expect(page.get_by_label("Custom text")).to_have_value("Later.")


def test_a_note_outlasts_escape_but_not_cancel(ui, page, agent):
    ui.open("memory/")
    ui.press("New note")
    ui.dialog.get_by_label("Text").fill("Half a thought")
    page.keyboard.press("Escape")
    ui.press("New note")
    expect(ui.dialog.get_by_label("Text")).to_have_value("Half a thought")
    ui.press("Cancel", ui.dialog)
    ui.press("New note")
    expect(ui.dialog.get_by_label("Text")).to_have_value("")


def test_a_summary_belongs_to_its_range(ui, page, agent):
    summary = page.locator("#fold-summary")
    ui.open("conversation/?first=2&last=4")
    summary.fill("Only about apples.")
    page.reload()
    expect(summary).to_have_value("Only about apples.")
    ui.row(9).click()
    expect(summary).to_have_count(0)
    page.keyboard.press("c")
    expect(summary).to_be_focused()
    assert "Banana" in summary.input_value()


def test_an_unticked_finding_stays_so(ui, page, server):
    agent = Agent(timeout=30)
    for number in range(12):
        agent.turn(f"Read {number}", output=OUTPUT * 8 + str(number))
    ui.open("autopilot/")
    box = page.locator("#findings [name=ids]").first
    box.uncheck()
    ticked = page.locator("#findings [name=ids]:checked").count()
    page.locator("#mode-manual").click()
    expect(page.locator("#mode-manual")).to_contain_text("In use")
    page.reload()
    expect(page.locator("#triage-outcome")).to_contain_text(f"{ticked} ticked")
    expect(box).not_to_be_checked()


def test_a_refusal_is_a_toast_and_leaves_the_page_whole(ui, page, server):
    ui.tolerated.append("422")
    Agent(timeout=30).ask("Hi")
    ui.open("conversation/")
    page.keyboard.press("c")
    expect(ui.toast).to_have_attribute("data-status", "failed")
    expect(ui.inspector).to_be_empty()


def test_quick_presses_each_move_one_request(ui, page, agent):
    ui.open("?request=8")
    page.keyboard.type("[[[[[")
    expect(page.locator("#request")).to_contain_text("Request 3 of 8")


def test_go_to_moves_the_cursor(ui, page, agent):
    ui.open("conversation/")
    page.locator("#jump-to").fill("3")
    page.keyboard.press("Enter")
    expect(ui.rows.locator(".cursor")).to_have_attribute("data-position", "3")
    page.keyboard.press("j")
    expect(ui.selected).to_have_attribute("data-position", "4")


def test_a_pin_whose_session_is_gone_can_be_edited(ui, page, agent, person, server):
    person.write("Use tabs", pinned=True)
    person("DELETE")
    page.goto("/pins/")
    ui.press("Edit")
    page.get_by_label("Summary").fill("Use spaces")
    ui.press("Save")
    expect(ui.titles).to_have_text(["Use spaces"])


def test_a_hidden_tab_asks_for_nothing_until_it_is_shown(ui, page, agent):
    ui.open("records/")
    page.wait_for_load_state("networkidle")
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    asked = []
    page.on("request", asked.append)
    agent.turn("Elderberry")
    page.wait_for_timeout(500)
    assert asked == []
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    ui.expect_count("Records", 5)
    agent.turn("Fig")
    ui.expect_count("Records", 6)


def test_a_signed_out_tab_says_so(ui, page, agent, server):
    ui.tolerated += ["WebSocket", "401", "ERR_CONNECTION"]
    ui.open("")
    page.wait_for_load_state("networkidle")
    page.context.clear_cookies()
    server.restart()
    expect(page.locator("#signed-out")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
