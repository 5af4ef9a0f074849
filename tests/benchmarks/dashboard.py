"""Times the dashboard in Chromium.

One session has 50,000 messages, and 1,000 are listed. Each time ends once the frame is painted.
"""

import random
import shutil
import statistics
import time

from playwright.sync_api import sync_playwright

from tests.benchmarks.common import grow, running, text
from tests.browser.conftest import OFFLINE
from tests.dialects import CHAT
from tests.harness import Agent, Person

MESSAGES, SESSIONS, RUNS = 50_000, 1000, 9
TARGETS = {"tab": 300, "jump": 150, "message": 100}
# Lets the last action's refreshes end, as they do between a person's clicks or an agent's steps.
REST_MS = 500

PAINTED = """
window.painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.until = (isTrue) => new Promise((done) => {
  new MutationObserver((_, observer) => {
    if (!isTrue()) return;
    observer.disconnect();
    painted().then(done);
  }).observe(document.body, { childList: true, subtree: true });
});
// Modules have run by this event, so the page answers the pointer and the keys.
window.usable = new Promise((done) => addEventListener("DOMContentLoaded", done))
  .then(painted).then(() => performance.now());
"""
JUMP = """async (position) => {
  const shown = until(() => document.querySelector(`[data-position="${position}"]`));
  const [list, began] = [document.getElementById("rows"), performance.now()];
  list.scrollTop = (list.scrollHeight * (position - 1)) / list.dataset.count;
  await shown;
  return performance.now() - began;
}"""
AWAIT_MESSAGE = """(words) => {
  const list = document.getElementById("rows");
  window.shown = until(() => list.textContent.includes(words)).then(Date.now);
}"""


def fill(server):
    for number in range(SESSIONS - 1):
        about = {"project": f"/projects/{number % 20}", "model": "a-model", "window": 200_000}
        hook = {"format": CHAT.name, "writer": "w", "messages": CHAT.user(text(8)), "about": about}
        server.api("POST", f"/sessions/other-{number}/step", hook)
    agent = Agent(url=server.url, token=server.token, timeout=120)
    agent.ask("Go")
    Person(server.api).set(autopilot="manual")
    while len(agent.history) < MESSAGES:
        grow(agent.history)
        if len(agent.history) % 100 == 0:
            agent.step()
    agent.step()
    return agent


def report(name, times, target):
    p50, worst = statistics.median(times), max(times)
    print(f"{name:34}p50 {p50:5.0f} ms   worst {worst:5.0f} ms   target {TARGETS[target]} ms")


def visit(page, address):
    page.goto(address)
    taken = page.evaluate("usable")
    page.wait_for_timeout(REST_MS)
    return taken


def time_tabs(page):
    visit(page, "/sessions/s/conversation/")
    for address in ["/", *page.locator(".tabs a").evaluate_all("(a) => a.map((a) => a.pathname)")]:
        report(address, [visit(page, address) for _ in range(RUNS)], "tab")


def time_jumps(page):
    visit(page, "/sessions/s/conversation/")
    times, sizes = [], []
    for position in random.sample(range(1, MESSAGES - 200, 200), 3 * RUNS):
        times.append(page.evaluate(JUMP, position))
        sizes.append(page.locator("*").count())
        page.wait_for_timeout(REST_MS / 5)
    report("a jump", times, "jump")
    print(f"{'elements in the page':34}{min(sizes)} to {max(sizes)}")


def time_messages(page, agent):
    """From the start of the hook's call, so the step itself is counted."""
    visit(page, "/sessions/s/conversation/")
    times = []
    for number in range(3 * RUNS):
        page.evaluate(AWAIT_MESSAGE, f"Output {number}.")
        began = time.time() * 1000
        agent.work(f"Output {number}.")
        times.append(page.evaluate("shown") - began)
        page.wait_for_timeout(REST_MS)
    report("a new message", times, "message")


def measure(server, agent):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(base_url=server.url, viewport={"width": 1280, "height": 800})
        page.add_init_script(PAINTED)
        page.goto(server.sign_in_url)
        time_tabs(page)
        time_jumps(page)
        time_messages(page, agent)


def main():
    with running() as server:
        measure(server, fill(server))


if __name__ == "__main__":
    main()
