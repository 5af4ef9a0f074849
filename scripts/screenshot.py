"""Take the README's screenshot: the demo's Overview tab, after a fold.

Run it from the checkout, with the dev extra installed: python -m scripts.screenshot
"""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.server import CHECKOUT, Server

TARGET = CHECKOUT / "docs" / "screenshot.png"
STEPS = 6


def run_steps(page: Page, count: int) -> None:
    for _ in range(count):
        before = page.locator(".meter-total").inner_text()
        page.mouse.move(0, 0)  # Or two presses in one place would be a double click.
        page.get_by_role("button", name="Run next step").click()
        expect(page.locator(".meter-total")).not_to_have_text(before, use_inner_text=True)


def play_demo(page: Page, server: Server) -> None:
    page.goto(server.sign_in_url)
    page.goto(f"{server.url}/connect/")
    page.get_by_role("button", name="Start the demo").click()
    page.wait_for_url("**/sessions/**")
    [session] = server.api("GET", "/sessions")["items"]
    server.api("POST", f"/sessions/{session['id']}/compact")
    run_steps(page, STEPS)
    page.goto(f"{server.url}/sessions/{session['id']}/")
    page.locator("request-chart canvas").wait_for()


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        Server(Path(home)) as server,
        sync_playwright() as p,
    ):
        browser = p.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900}, locale="en-US")
        play_demo(page, server)
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
