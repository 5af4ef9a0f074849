import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.harness import Agent

TABS = ("records", "conversation", "autopilot", "injection", "memory", "pins")
PAGES = ["/", "/sessions/s/", "/sessions/s/?request=9", *(f"/sessions/s/{tab}/" for tab in TABS)]
PAGES += ["/storage/"]
# Only colours differ between the themes, so the second pass checks only those.
AUDIT = """async () => {
  const options = {resultTypes: ["violations"], preload: false};
  const found = (await axe.run(options)).violations;
  document.documentElement.dataset.theme = "dark";
  await Promise.all(document.getAnimations().map((animation) => animation.finished));
  const dark = {...options, runOnly: ["color-contrast", "link-in-text-block"]};
  found.push(...(await axe.run(dark)).violations);
  return found.filter(({impact}) => ["serious", "critical"].includes(impact))
    .flatMap(({id, nodes}) => nodes.map((node) => `${id} ${node.target} ${node.failureSummary}`));
}"""


@pytest.fixture
def device():
    """A chat's dialog."""
    return {"viewport": {"width": 960, "height": 620}, "reduced_motion": "reduce"}


def test_pages_are_accessible_and_ask_no_other_host(page, agent, person, server):
    person.write("A rule", pinned=True)
    person.fold(2, 5, "Short")
    agent.ask("Go on")
    asked, findings = [], {}
    page.on("request", lambda request: asked.append(request.url))
    for path in PAGES:
        page.goto(path)
        page.evaluate(AXE_SCRIPT)
        findings[path] = page.evaluate(AUDIT)
    assert findings == {path: [] for path in PAGES}
    assert [url for url in asked if not url.startswith(server.url)] == []


def test_shortcuts_work_but_not_while_typing(ui, page, agent):
    ui.open("")
    page.keyboard.press("?")
    expect(ui.dialog).to_contain_text("Switch tabs")
    page.keyboard.press("Escape")
    page.keyboard.press("2")
    page.wait_for_url("**/records/")
    page.keyboard.type("/gs1")
    expect(page).to_have_url(re.compile(r"records/\?q=gs1"))


def test_theme_and_language_are_remembered(ui, page, agent):
    ui.open("records/")
    for name in ("Show the sessions", "Theme", "Dark", "Language", "简体中文"):
        ui.press(name)
    expect(page.locator(".tabs")).to_contain_text("概览")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_back_undoes_a_search_and_a_filter(page, server):
    Agent("a", project="shop").ask("Mend")
    Agent("b", project="blog").ask("Write")
    page.goto("/")
    titles, search = page.locator("tbody a"), page.get_by_label("Search sessions")
    page.get_by_label("Project").select_option("shop")
    expect(titles).to_have_text(["Mend"])
    search.press_sequentially("zz")
    expect(titles).to_have_count(0)
    page.go_back()
    expect(search).to_have_value("")
    page.go_back()
    expect(titles).to_have_text(["Write", "Mend"])
    expect(page.get_by_label("Project")).to_have_value("")


def test_back_brings_the_hits_of_the_earlier_search(ui, page, agent):
    ui.open("memory/?q=App.e")
    page.get_by_label("Kind of search").select_option("regex")
    expect(page.locator("#hits")).to_contain_text("Apple")
    page.go_back()
    expect(page.locator("#hits")).not_to_contain_text("Apple")
