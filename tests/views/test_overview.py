import pytest

from contextui_client.connection import Refused
from sessions_app.formats import usage
from sessions_app.models import Session
from sessions_app.services import states
from sessions_app.services.reports import requests
from tests.dialects import DIALECTS
from tests.harness import OUTPUT, Agent

LARGE = OUTPUT * 4


def newest(person):
    return person("GET", f"/requests/{person('GET', '/requests')['count']}")


def forget_everything():
    for session_pk in Session.objects.values_list("pk", flat=True):
        states.forget(session_pk)


@pytest.fixture
def heavy(agent):
    """Two large old results, and a recent one."""
    for output in (LARGE, LARGE + "more", "ok", "ok", LARGE):
        agent.turn("Read it", output=output)
    return agent


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
def test_kinds_add_up_and_outlast_a_restart(person, dialect):
    agent = Agent(dialect=dialect)
    for request in ("One", "Two"):
        agent.turn(request)
        meter = person("GET", "/meter")
    assert sum(meter["by_kind"].values()) == meter["tokens"]
    assert meter["by_kind"]["call"] > 0
    forget_everything()
    assert person("GET", "/meter") == meter


def test_running_totals_follow_a_fold_and_its_undo(worked, person):
    before = person("GET", "/meter")["by_kind"]["result"]
    fold = person.fold(2, 5, "Short")
    worked.ask("On")
    assert person("GET", "/meter")["by_kind"]["result"] == before * 2 // 3
    person.undo(fold)
    worked.step()
    assert person("GET", "/meter")["by_kind"]["result"] == before


def test_usage_belongs_to_its_request_and_gives_the_cache_rate(agent, person):
    for prompt, cached in ((1000, 0), (3000, 1000)):
        agent.ask("Go")
        agent.answer("Done", usage={"prompt_tokens": prompt, "prompt_cache_hit_tokens": cached})
        rate = person("GET", "/meter")["cache_hit_rate"]
    assert rate == 0.25
    assert [request["usage"]["prompt"] for request in person.items("/requests")] == [1000, 3000]


def test_codex_reports_its_cache_too():
    assert usage.read({"input_tokens": 900, "cached_input_tokens": 800}).cached == 800


def test_header_counts_down_to_the_autopilot(dashboard, person):
    Agent(window=100_000).turn("Hello")
    person.set(soft_ratio=0.5)
    meter = person("GET", "/meter")
    assert meter["due"] == {"action": "trim", "tokens_left": 45_000 - meter["tokens"]}
    assert "Connected" in dashboard.text("")
    person.set(autopilot="manual")
    assert person("GET", "/meter")["due"] is None


def test_a_past_request_is_what_was_sent(agent, person):
    agent.turn("One")
    sent = [message["role"] for message in agent.ask("Two")]
    agent.answer("Done")
    person.fold(2, 5, "Short")
    agent.ask("Three")
    detail = person("GET", "/requests/3")
    assert [row["role"] for row in detail["messages"]["items"]] == sent
    assert (detail["request"]["broken_by"], detail["rebilled"]) == (None, 0)
    with pytest.raises(Refused, match="no request 5"):
        person("GET", "/requests/5")


def test_what_broke_the_cache_is_named(dashboard, worked, person):
    fold = person.fold(2, 5, "Short")
    worked.ask("On")
    detail = newest(person)
    assert (detail["request"]["broken_by"], detail["request"]["intact"]) == ("fold", 1)
    assert "The first request" in [row["text"] for row in detail["removed"]["items"]]
    assert "A fold broke the cache." in dashboard.text("", request=detail["request"]["number"])
    person.undo(fold)
    worked.step()
    assert newest(person)["request"]["broken_by"] == "undo"
    worked.history[1] = {"role": "user", "content": "Reworded"}
    worked.step()
    assert newest(person)["request"]["broken_by"] == "history"
    worked.step(tools=[{"name": "new"}])
    assert newest(person)["request"]["broken_by"] == "preamble"
    followed = person.items("/requests")
    forget_everything()
    assert person.items("/requests") == followed


def test_a_thinned_chart_keeps_its_peak_and_marks(dashboard, worked, person, monkeypatch):
    monkeypatch.setattr(requests, "MOST_POINTS", 1)
    person("POST", "/windows")
    worked.ask("On")
    chart = dashboard.get("overview/chart.json").json()
    assert (chart["x"]["values"], chart["marks"]) == ([6, 7], [None, "handoff"])
    assert dashboard.get("overview/chart.json", first=2, last=3).json()["x"]["values"] == [3]


def test_heaviest_messages_and_tools(heavy, person):
    found = person("GET", "/heaviest")
    assert found["messages"][0]["text"].endswith("more")
    [tool] = found["tools"]
    by_kind = person("GET", "/meter")["by_kind"]
    assert (tool["calls"], tool["tokens"]) == (5, by_kind["call"] + by_kind["result"])


def test_a_suggestion_takes_old_results_only_and_is_queued_once(dashboard, heavy, person):
    [suggestion] = person.items("/suggestions")
    assert len(suggestion["ids"]) == 2
    assert "Tokens freed" in dashboard.text("overview/suggestion/", ids=suggestion["ids"])
    dashboard.change("overview/suggestion/", ids=suggestion["ids"])
    assert person.items("/suggestions") == []
    heavy.ask("On")
    assert newest(person)["request"]["broken_by"] == "trim"
    assert newest(person)["growth"] < -suggestion["tokens"] / 2
