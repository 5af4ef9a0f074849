from playwright.sync_api import expect

from tests.services.test_costs import Billed


def spend():
    """Two days' requests, of which the second day's first misses the cache."""
    agent = Billed(timeout=30, title="Checkout").request_of(written=100_000)
    agent.request_of(read=100_000).request_of(written=100_000, after=86_400).step()
    return agent


def test_a_period_narrows_the_page_and_its_export(ui, page):
    spend()
    page.goto("/costs/")
    expect(page.locator("#lines tbody tr")).to_have_count(2)
    expect(page.locator("#advice")).to_contain_text("Cache breaks · Idle time · 1")
    page.get_by_label("First day").fill(page.locator("#lines td").first.inner_text())
    expect(page.locator("#lines tbody tr")).to_have_count(1)
    page.locator("#by-session").click()
    expect(page.locator("#lines tbody tr")).to_contain_text(["Checkout"])
    expect(page.locator("#lines tbody tr")).to_contain_text(["$0.38"])
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "s,Checkout,1,10,0,100000,0,100,0.376530" in download.value.path().read_text("utf-8")


def test_a_new_charge_shows_by_itself_and_a_break_leads_to_its_request(ui, page):
    agent = spend()
    ui.open("")
    expect(page.locator("main")).to_contain_text("$0.78")
    agent.request_of(read=100_000).step()
    expect(page.locator("main")).to_contain_text("$0.82")
    page.get_by_role("link", name="Request 3").click()
    expect(page.locator("#request")).to_contain_text("Cache break: Idle time")


def test_the_saver_is_tried_on_all_sessions(ui, page):
    agent = Billed(timeout=30).request_of(written=1000)
    for number in range(1, 60):
        agent.request_of(read=1000 * number + 10, written=1000, tool="sh")
    page.goto("/costs/")
    ui.press("What would the saver have saved?")
    expect(page.locator("#advice")).to_contain_text("Use the saver", timeout=30_000)


def test_a_saver_that_would_not_have_helped_says_so(ui, page):
    spend()
    page.goto("/costs/")
    ui.press("What would the saver have saved?")
    expect(page.locator("#advice")).to_contain_text("would have saved nothing", timeout=30_000)
