import pytest

from sessions_app.services import demo
from tests.dialects import CHAT
from tests.harness import Agent, Person

ROOT = f"/sessions/{demo.KEY}/"


@pytest.fixture
def watcher(dashboard, wire):
    assert dashboard.post("/demo/")["HX-Redirect"] == f"{ROOT}conversation/"
    return Person(wire.api, demo.KEY)


def run_to_the_end(dashboard):
    for _ in range(dashboard.get(ROOT).context["demo"].steps_left):
        dashboard.change(f"{ROOT}demo-step/")


def test_compact_is_worth_it_from_the_start(dashboard, watcher):
    preview = dashboard.get(f"{ROOT}folds/compact/").context["preview"]
    assert preview.tokens_freed > preview.tokens_before / 3


def test_whole_script_makes_a_valid_request_and_a_record_per_turn(dashboard, watcher):
    run_to_the_end(dashboard)
    lines = dashboard.get(f"{ROOT}conversation/").context["lines"]
    assert CHAT.faults([line.row.message for line in lines]) == []
    assert len(watcher.records) == 8
    assert "Start over" in dashboard.text(ROOT)


def test_edits_still_land_after_the_script_has_ended(dashboard, watcher):
    run_to_the_end(dashboard)
    fold = watcher.fold(2, 9)
    dashboard.change(f"{ROOT}demo-step/")
    assert watcher.status(fold) == "done"


def test_starting_over_forgets_steps_and_folds(dashboard, watcher):
    opening = watcher.rows
    watcher.fold(2, 9)
    dashboard.change(f"{ROOT}demo-step/")
    dashboard.post("/demo/")
    assert (watcher.rows, watcher.folds) == (opening, [])


def test_demo_pin_does_not_reach_a_real_agent(dashboard, watcher, agent):
    notice = dashboard.change(f"{ROOT}records/{watcher.records[0]['id']}/pin/")
    agent.ask("My own work")
    assert "this project only" in notice
    assert agent.injection == ""


def test_real_session_is_never_played_or_replaced(dashboard):
    Agent(demo.KEY).ask("My own work")
    assert dashboard.post("/demo/").status_code == 409
    assert dashboard.post(f"{ROOT}demo-step/").status_code == 409
    assert "My own work" in dashboard.text(f"{ROOT}conversation/")
