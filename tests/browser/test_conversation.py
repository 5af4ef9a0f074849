import pytest
from playwright.sync_api import expect

from tests.dialects import CHAT


@pytest.fixture
def long(agent):
    """About 2,000 messages: far more than a page holds."""
    for number in range(1000):
        agent.history += CHAT.user(f"Question {number}.") + CHAT.answer("A long answer. " * 20)
    agent.ask("The last question")
    return agent


def test_dragged_range_visibly_snaps_to_whole_steps(ui, page, agent):
    ui.open("conversation/?at=1")
    ui.row(2).drag_to(ui.row(3))
    expect(ui.inspector).to_contain_text("Messages 2–4")
    expect(ui.selected.locator(".position")).to_have_text(["2", "3"])
    expect(page.locator(".snapped .position")).to_have_text(["2", "3", "4"])


def test_keyboard_selects_a_range_and_escape_drops_it(ui, page, agent):
    ui.open("conversation/?at=1")
    ui.rows.focus()
    for key in ("Home", "ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown"):
        page.keyboard.press(key)
    expect(ui.inspector).to_contain_text("Messages 2–5")
    page.keyboard.press("Escape")
    expect(ui.selected).to_have_count(0)
    expect(ui.inspector).to_be_hidden()


def test_selection_spans_rows_that_were_never_loaded(ui, page, long):
    ui.open("conversation/?at=1")
    ui.row(2).click()
    page.get_by_label("Go to position").fill("1500")
    page.keyboard.press("Enter")
    ui.row(1505).click(modifiers=["Shift"])
    expect(ui.inspector).to_contain_text("Messages 2–1,505")
    assert ui.rows.get_by_role("option").count() < 150


def test_fold_above_moves_neither_the_rows_in_sight_nor_the_selection(ui, long, person):
    ui.open("conversation/?at=1500")
    row = ui.rows.get_by_role("option").filter(has_text="Question 745.")
    row.click()
    place = row.bounding_box()
    person.fold(2, 1000, "Small talk.")
    long.step()
    ui.expect_count("Conversation", len(long.request))
    assert row.bounding_box() == place
    expect(ui.selected).to_contain_text("Question 745.")


def test_end_of_the_list_follows_a_burst_to_its_last_step(ui, long):
    ui.open("conversation/")
    for number in range(60):
        long.work(f"Output {number}.")
    expect(ui.rows.get_by_text("Output 59.")).to_be_in_viewport()


def test_typed_summary_outlasts_a_step_and_a_refusal(ui, page, agent, person):
    ui.tolerated += ["422"]
    ui.open("conversation/?at=1")
    ui.row(2).click()
    ui.row(5).click(modifiers=["Shift"])
    field = page.get_by_role("textbox", name="Summary")
    field.fill("word " * 2000)
    agent.ask("Elderberry")
    ui.expect_count("Conversation", len(agent.request))
    with page.expect_response(lambda response: response.status == 422):
        ui.press("Queue fold")
    expect(ui.inspector.get_by_role("alert")).to_contain_text("nothing is saved")
    expect(field).to_have_value("word " * 2000)
    assert person.folds == []


def test_typed_summary_stays_when_the_range_is_extended(ui, page, agent):
    ui.open("conversation/?at=1")
    ui.row(2).click()
    ui.row(5).click(modifiers=["Shift"])
    page.get_by_role("textbox", name="Summary").fill("Fruit so far.")
    ui.row(10).click(modifiers=["Shift"])
    expect(ui.inspector).to_contain_text("Messages 2–10")
    expect(page.get_by_role("textbox", name="Summary")).to_have_value("Fruit so far.")


def test_one_of_several_folds_is_cancelled_and_the_other_opened(ui, agent, person):
    person.fold(2, 5)
    person.fold(7, 10)
    ui.open("conversation/?at=1")
    ui.press("Cancel", ui.folds.first)
    expect(ui.folds.first).to_contain_text("Cancelled")
    ui.press("Open", ui.folds.last)
    ui.inspector.locator(".original summary").nth(2).click()
    last_line = ui.inspector.get_by_text("79: a line of some source file")
    expect(last_line).to_be_visible()
    agent.ask("Elderberry")
    expect(ui.inspector.locator(".fold .badge")).to_have_text("Done")
    expect(last_line).to_be_visible()


def test_long_message_is_read_to_its_end(ui, page, agent):
    agent.ask("Dump it")
    agent.work("BEGIN\n" + "a line\n" * 5000 + "THE END")
    ui.open("conversation/")
    ui.rows.get_by_text("BEGIN").click()
    page.get_by_role("button", name="Show more").click()
    expect(ui.inspector).to_contain_text("THE END")


def test_back_retraces_panes_and_filters_and_a_reload_keeps_them(ui, page, agent):
    ui.open("conversation/?at=1")
    ui.row(2).click()
    expect(ui.inspector).to_contain_text("Apple")
    page.get_by_label("Kind", exact=True).select_option("result")
    expect(ui.rows.get_by_role("option")).to_have_count(4)
    ui.row(4).click()
    expect(ui.inspector).to_contain_text("79: a line")
    page.reload()
    expect(ui.selected.locator(".position")).to_have_text(["4"])
    page.go_back()
    expect(ui.inspector).to_contain_text("Apple")
    page.go_back()
    expect(ui.selected).to_contain_text("Apple")
    expect(page.get_by_label("Kind", exact=True)).to_have_value("")
    page.go_back()
    expect(ui.inspector).to_be_hidden()


def test_keys_protect_pin_and_trim_a_result(ui, page, agent, person):
    ui.open("conversation/?at=1")
    ui.row(3).click()
    expect(ui.inspector).to_contain_text("id #3")
    page.keyboard.type("jx")
    expect(ui.row(4)).to_contain_text("Protected")
    page.keyboard.press("p")
    ui.press("Add pin")
    ui.expect_count("Global pins", 1)
    page.keyboard.press("t")
    page.get_by_label("Characters to keep").fill("90")
    expect(ui.inspector).not_to_contain_text("3: a line")
    page.keyboard.press("Enter")
    expect(ui.row(4)).to_contain_text("Trim queued")
    assert len(person.folds[0]["summary"]) < 200


def test_minimap_and_turn_keys_reach_rows_that_were_never_loaded(ui, page, long):
    ui.open("conversation/")
    page.locator("#minimap").click()
    expect(ui.row(1010)).to_be_in_viewport()
    ui.rows.get_by_text("Question 495.").click()
    page.keyboard.press("]")
    expect(ui.selected).to_contain_text("Question 496.")
