"""Real processes on one PostgreSQL and one Redis."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import backends
from tests.browser.conftest import OFFLINE
from tests.harness import Agent, Person
from tests.model import Model
from tests.server import PATIENCE
from tests.teams.members import PASSWORD, TeamServer

pytestmark = backends.needs_services


@pytest.fixture(scope="module")
def model():
    with Model() as running:
        yield running


@pytest.fixture(scope="module")
def pair(tmp_path_factory, model):
    """Each has its own home, as on two machines."""
    homes = [tmp_path_factory.mktemp("home") for _ in range(2)]
    urls = backends.variables(homes[0])
    env = dict.fromkeys(urls, "") | {k.removeprefix("CONTEXTUI_"): url for k, url in urls.items()}
    env |= {"CONTEXTUI_SUMMARY_URL": model.url, "CONTEXTUI_SUMMARY_MODEL": "scripted"}
    with TeamServer(homes[0], env) as first, TeamServer(homes[1], env) as second:
        first.token = second.token = first.enrol("alice")[1]
        yield first, second


def agent_on(server, key):
    return Agent(key, url=server.url, token=server.token, timeout=30)


def asked(model, word):
    return sum(word in prompt for prompt in model.prompts)


def test_a_step_on_one_updates_a_browser_on_the_other_and_its_job_runs_once(pair, model):
    first, second = pair
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE
        )
        page, agent = chromium.new_page(), agent_on(second, "live")
        agent.ask("Count the apples")
        page.goto(f"{first.url}/sessions/live/conversation/")
        page.get_by_label("Name").fill("alice")
        page.get_by_label("Password").fill(PASSWORD)
        # A page refetches itself once when its socket opens; only an announcement can follow.
        with page.expect_response(lambda response: "hx-request" in response.request.headers):
            page.get_by_role("button", name="Sign in").click()
        agent.answer("There are seven")
        expect(page.locator("#rows")).to_contain_text("There are seven")
    first.wait_until(lambda: Person(first.api, "live").records[0]["summary"].startswith("Noted"))
    assert asked(model, "Count the apples") == 1


def test_writes_to_one_session_from_both_are_all_kept(pair):
    def write(number):
        message = {"role": "user", "content": f"Message {number}"}
        hook = {"format": "openai-chat", "writer": "w", "messages": [message]}
        server = pair[number % 2]
        revision = server.api("POST", "/sessions/race/step", hook)["revision"]
        assert len(Person(server.api, "race").rows) == 1
        server.api("PATCH", "/sessions/race/settings", {names[number % 8]: 7})
        return revision

    names = ["max_injected", "max_global_injected", "steps_per_turn", "reserve_turns"]
    names += ["keep_turns", "stale_output_turns", "failed_call_turns", "saver_keep_steps"]
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(write, range(32))) == list(range(1, 33))
    settings = pair[0].api("GET", "/sessions/race/settings")
    assert {settings[name] for name in names} == {7}


def test_an_agent_may_change_process_at_every_step(pair, warnings):
    agent, servers = agent_on(pair[0], "roaming"), cycle(pair)
    connection = agent.ctx._connection
    agent.ask("Begin")
    for number in range(8):
        connection.close()
        connection.url = next(servers).url
        agent.work()
        if number == 3:
            fold = Person(pair[0].api, "roaming").fold(3, 6, "Two files were read")
    assert len(agent.summaries) == 1
    for person in (Person(server.api, "roaming") for server in pair):
        assert (len(person.rows), person.status(fold)) == (len(agent.request), "done")
    assert warnings() == []


def test_a_job_is_taken_over_when_its_process_dies_and_not_when_another_starts(pair, model):
    first, second = pair  # The first to start runs the jobs.
    model.open.clear()
    agent_on(second, "orphan").turn("Count the pears")
    second.wait_until(lambda: asked(model, "pears"))
    second.restart()
    assert asked(model, "pears") == 1
    first.kill()
    model.open.set()
    person = Person(second.api, "orphan")
    second.wait_until(lambda: person.records[0]["summary"].startswith("Noted"))
    assert asked(model, "pears") == 2
    first.start()


def test_one_command_runs_several_workers(pair, tmp_path, warnings):
    server = TeamServer(tmp_path, pair[0].env | {"CONTEXTUI_HOME": str(tmp_path)})
    server.options, server.token = ("--workers", "2"), pair[0].token
    with server:
        agent_on(server, "pooled").ask("Hello")
    assert len(Person(pair[1].api, "pooled").rows) == 2
    assert (server.process.returncode, warnings()) == (0, [])


def test_workers_end_with_their_killed_server(pair, tmp_path):
    server = TeamServer(tmp_path, pair[0].env | {"CONTEXTUI_HOME": str(tmp_path)})
    server.options = ("--workers", "2")
    server.start().kill()
    deadline = time.monotonic() + PATIENCE
    while is_listening(server.port):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
