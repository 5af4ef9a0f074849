from urllib.parse import quote

import pytest

from sessions_app.models import Message, Session
from sessions_app.services import db
from sessions_app.services.settings import Settings, choices
from sessions_app.views.names import CHOICE_NAMES
from tests.harness import Agent

TABS = ["", "records/", "conversation/", "injection/", "pins/"]
MARKUP = '<img src=x onerror="alert(1)">'


def test_first_visit_shows_how_to_connect_and_offers_the_demo(dashboard):
    page = dashboard.text("/")
    assert "ctx.before_step(history)" in page
    assert "Start the demo" in page


@pytest.mark.parametrize(
    ("path", "words"),
    [("/pins/", "Nothing is pinned"), ("/settings/", "Settings for all sessions")],
)
def test_pins_and_settings_need_no_session(dashboard, path, words):
    assert words in dashboard.text(path)


@pytest.mark.parametrize("key", ["中文 会话", "a?b#c%20d", 'say "hi" & \\go'])
def test_every_tab_opens_for_any_session_id(dashboard, key):
    Agent(key).turn("Hello there")
    for tab in TABS:
        assert "Hello there" in dashboard.text(f"/sessions/{quote(key)}/{tab}")


@pytest.mark.parametrize("tab", TABS)
def test_unknown_session_is_named(dashboard, tab):
    response = dashboard.get(f"/sessions/nope/{tab}")
    assert response.status_code == 404
    assert "There is no session “nope”." in response.text


@pytest.mark.parametrize("path", [*TABS, "/", "/pins/", "delete/"])
def test_text_is_only_ever_text(dashboard, agent, person, path):
    agent.turn(MARKUP, MARKUP, output=MARKUP)
    person.write(MARKUP, description=MARKUP, pinned=True)
    person.inject(f"</textarea>{MARKUP}")
    page = dashboard.text(path)
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page


def test_sessions_are_searched_by_title_id_and_project(dashboard):
    Agent("alpha", project="/srv/shop").ask("Fix the cart")
    Agent("beta", project="/srv/blog").ask("Fix the feed")
    found = {
        q: [s.key for s in dashboard.get("/", q=q).context["page"]] for q in ("cart", "bet", "blog")
    }
    assert found == {"cart": ["alpha"], "bet": ["beta"], "blog": ["beta"]}


def test_meter_shows_the_tokens_against_the_window(dashboard, person):
    Agent(window=10_000).turn("Hello")
    total = person("GET", "/conversation")["total_tokens"]
    assert f"<strong>{total:,}</strong> of 10,000 tokens" in dashboard.text("records/")


def test_meter_shows_what_summaries_cost(dashboard, worked):
    Session.objects.update(summary_input_tokens=1200, summary_output_tokens=34)
    db.changed(Session.objects.get())
    assert 'Summaries cost <span class="number">1,234</span>' in dashboard.text("records/")


def test_deleting_a_session_asks_first_and_then_erases_its_messages(dashboard, worked):
    assert "<dt>Messages</dt><dd>13</dd>" in dashboard.text("delete/")
    assert Message.objects.exists()
    assert dashboard.post("delete/")["HX-Redirect"] == "/"
    assert not Message.objects.exists()


@pytest.mark.parametrize(
    ("params", "keys"),
    [
        ({}, "cba"),
        ({"sort": "-fill"}, "bac"),
        ({"sort": "fill"}, "abc"),
        ({"sort": "project"}, "bac"),
        ({"sort": "title"}, "cab"),
        ({"project": "shop"}, "a"),
        ({"model": "small", "q": "nothing"}, ""),
    ],
)
def test_sessions_are_filtered_and_sorted(dashboard, wire, params, keys):
    Agent("a", project="shop", window=90_000).ask("Mend")
    Agent("b", project="Blog", model="small").ask("Write")
    Agent("c", project="zoo", model="").ask("add")
    wire.api("PATCH", "/sessions/b/settings", {"context_window": 2000})
    assert "".join(s.key for s in dashboard.get("/", **params).context["page"]) == keys


def test_an_unknown_order_is_refused(dashboard, worked):
    assert "Choose one of: title" in dashboard.get("/", sort="size").text


def test_every_choice_of_a_setting_has_words():
    assert {c for name in Settings.model_fields for c in choices(name)} == set(CHOICE_NAMES)


def test_deleting_a_session_erases_its_subagents_all_the_way_down(dashboard, worked):
    for key, parent in [("child", "s"), ("grandchild", "child"), ("other", "")]:
        Agent(key, parent=parent).ask(f"Task of {key}")
    assert "<dt>Subagent sessions</dt><dd>2</dd>" in dashboard.text("delete/")
    dashboard.post("delete/")
    assert set(Message.objects.values_list("session__key", flat=True)) == {"other"}
