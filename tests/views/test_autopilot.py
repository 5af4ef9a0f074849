import re

import pytest

from sessions_app.engine.cost import dollars
from tests.dialects import CHAT
from tests.harness import OUTPUT


@pytest.fixture
def agent(agent, person):
    """One long turn, whose first 130 results are stale."""
    agent.ask("Go")
    person.set(reserve_turns=1, stale_output_turns=0)
    for n in range(140):
        agent.history += CHAT.calls(f"c{n}") + CHAT.results({f"c{n}": f"{OUTPUT}{n}"})
    agent.step()
    return agent


def boxes(page):
    return re.findall(r'name="ids" value="([\d ]+)"', page)


def test_a_long_list_of_findings_ends_in_one_box_for_the_rest(dashboard, agent):
    found = boxes(dashboard.text("autopilot/triage/"))
    assert [len(box.split()) for box in found] == [1] * 20 + [110]
    longer = dashboard.post("autopilot/triage/", ids=found[1:], shown=80).text
    assert (len(boxes(longer)), longer.count("checked")) == (81, 80)


def test_the_ticked_findings_are_one_entry_and_are_undone_as_one(dashboard, agent, person):
    dashboard.change("autopilot/triage/apply/", ids=boxes(dashboard.text("autopilot/triage/"))[1:])
    agent.step()
    assert agent.text.count("[Old output") == 129
    page, fold = dashboard.text("conversation/"), person.folds[0]["id"]
    assert page.count('class="card fold"') == 1
    assert "129 edits in messages" in page
    assert dashboard.text(f"folds/{fold}/group/").count("shortened") == 100
    assert dashboard.text(f"folds/{fold}/group/", offset=100).count("shortened") == 29
    dashboard.change(f"folds/{fold}/undo/")
    agent.step()
    assert "[Old output" not in agent.text


@pytest.mark.parametrize(
    ("ids", "why"), [([], "Tick at least"), (["x"], "whole number"), (["1"], "no longer")]
)
def test_a_bad_choice_of_findings_queues_nothing(dashboard, agent, person, ids, why):
    assert why in dashboard.post("autopilot/triage/apply/", ids=ids).text
    assert person.folds == []


def test_the_savings_follow_each_step(dashboard, agent, person):
    person("POST", "/triage", {"dry_run": False})
    for _ in range(2):
        agent.work()
        assert f">{dollars(person('GET', '/savings')['saved_usd'])}<" in dashboard.text(
            "autopilot/"
        )


def test_a_digest_names_the_saver_once(dashboard, agent, person):
    person.set(autopilot="saver")
    for number in range(30):
        agent.work(tool="sh", command=f"make test-{number}")
    page = dashboard.text("conversation/")
    assert "Digested by the saver" in page
    assert "from saver" not in page
