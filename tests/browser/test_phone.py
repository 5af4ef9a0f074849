import pytest
from playwright.sync_api import expect


@pytest.fixture
def device():
    return {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}


def test_no_page_scrolls_sideways(page, agent, person):
    person.write("An_unbroken_word_" * 15, pinned=True)
    names = ("overview", "records", "conversation", "autopilot", "injection", "memory", "pins")
    tabs = [f"/sessions/s/{name}/" for name in names]
    for path in ["/", "/connect/", "/settings/", *tabs]:
        page.goto(path)
        overflows = page.locator("html, .main, .tabs, .scroller").evaluate_all(
            "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className)"
        )
        assert overflows == [], path


def test_range_is_selected_by_tapping(ui, page, agent):
    ui.open("conversation/?at=1")
    ui.row(2).tap()
    page.get_by_label("Select from here").tap()
    ui.row(5).tap()
    expect(ui.inspector).to_contain_text("Messages 2–5")


def test_sidebar_is_a_drawer(ui, page, agent):
    ui.open("records/")
    ui.press("Show the sessions")
    page.get_by_role("link", name="Settings").tap()
    expect(page.get_by_role("heading", name="Settings for all sessions")).to_be_visible()


def test_a_record_is_dragged_with_a_finger(ui, page, agent):
    ui.open("records/")
    grip, target = (ui.record(name).locator(".grip").bounding_box() for name in ("Cherry", "Date"))
    screen = page.context.new_cdp_session(page)

    def touch(kind, *heights):
        points = [{"x": grip["x"] + 8, "y": y} for y in heights]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch("touchStart", grip["y"] + 8)
    for y in (grip["y"] - 20, grip["y"] - 40, target["y"]):
        touch("touchMove", y)
    expect(page.locator(".sortable-ghost + .record:not(.sortable-drag)")).to_contain_text("Date")
    with page.expect_response("**/move/"):
        touch("touchEnd")
    page.reload()
    expect(ui.titles.first).to_contain_text("Cherry")


def test_an_open_pane_leaves_rows_and_the_tapped_one_in_sight(ui, page, agent):
    page.set_viewport_size({"width": 375, "height": 553})
    ui.open("conversation/?at=1")
    ui.row(6).tap()
    expect(ui.inspector).not_to_be_empty()
    expect(ui.row(6)).to_be_in_viewport(ratio=0.9)
    assert ui.rows.bounding_box()["height"] > 3 * ui.row(6).bounding_box()["height"]
