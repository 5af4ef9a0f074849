import pytest

from sessions_app.views import rendering
from tests.dialects import CHAT
from tests.harness import Agent

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


@pytest.mark.parametrize(
    ("text", "has", "lacks"),
    [
        ("**bold**", "<strong>bold</strong>", "**"),
        ("```python\nimport os\n```", '<span class="t-kn">import</span>', "```"),
        ("```nonesuch\n<b>\n```", "&lt;b&gt;", "<b>"),
        ("<button>Save</button>", "&lt;button&gt;", "<button"),
        ("![chart](https://example.com/a.png)", "https://example.com/a.png", "<img"),
        ("[docs](https://example.com/)", 'rel="noreferrer"', "[docs]"),
        ("[file](src/app.py)", 'title="src/app.py"', "href"),
        ("[menu](javascript:void(0))", "menu", "href"),
        ("|a|\n|-:|\n|1|", '<td class="right">', "style"),
    ],
)
def test_markdown_loads_and_runs_nothing(text, has, lacks):
    html = rendering.markdown(text)
    assert has in html
    assert lacks not in html


def test_only_a_message_s_own_image_is_shown(dashboard, agent):
    own, remote = f"data:image/gif;base64,{PIXEL}", "https://example.com/a.png"
    blocks = [{"type": "image_url", "image_url": {"url": url}} for url in (own, remote)]
    agent.history += [{"role": "user", "content": blocks}]
    agent.step()
    assert dashboard.get("message/", id=2).context["pictures"] == [own]


def test_message_can_be_read_as_it_was_written(dashboard, agent):
    agent.ask("Make it **bold**")
    assert "<strong>bold</strong>" in dashboard.text("message/", id=2)
    assert "Make it **bold**" in dashboard.text("message/", **{"id": 2, "as": "text"})
    assert "role" in dashboard.get("message/", **{"id": 2, "as": "json"}).context["json"]


def test_call_and_result_are_shown_together(dashboard, dialect, person):
    agent = Agent(dialect=dialect)
    agent.ask("Look")
    agent.work("three matches", tool="grep", pattern="TODO")
    for row in person.items("/conversation?tool=grep"):
        pane = dashboard.text("message/", id=row["id"])
        assert "three matches" in pane
        assert "TODO" in pane
    assert "TODO" in dashboard.text("conversation/rows/", kind="result")


@pytest.mark.parametrize(
    ("query", "positions"),
    [
        ("kind=person", [2]),
        ("kind=call", [3, 5]),
        ("tool=grep", [5, 6]),
        ("text=NEEDLE", [4, 6]),
        ("text=needle&tool=grep&kind=result", [6]),
        ("tool=nonesuch", []),
    ],
)
def test_filters_narrow_the_conversation(agent, person, query, positions):
    agent.ask("Look")
    agent.work("a needle", tool="read")
    agent.work("another needle", tool="grep")
    assert [row["position"] for row in person.items(f"/conversation?{query}")] == positions


def test_text_filter_reads_what_the_model_sees_now(worked, person):
    assert len(person.items("/conversation?text=40:+a+line")) == 3
    person.fold(2, 5, "A zeppelin.")
    worked.ask("Go on")
    assert len(person.items("/conversation?text=40:+a+line")) == 2
    assert [row["kind"] for row in person.items("/conversation?text=zeppelin")] == ["summary"]


def test_unknown_kind_is_named(dashboard, worked):
    assert "“robot” is not one of" in dashboard.get("conversation/", kind="robot").text


def test_rows_follow_a_rewound_history(worked, person):
    assert person.rows[-1]["turn"] == 3
    worked.history = worked.history[:5] + CHAT.user("Another way")
    worked.step()
    asked = person.items("/conversation?kind=person")
    assert [(row["turn"], row["text"]) for row in asked] == [
        (1, "The first request"),
        (2, "Another way"),
    ]


def test_record_of_a_message_links_to_it_and_holds_no_key(agent, person):
    agent.ask(f"Deploy with sk-{'a1B2' * 10} today. " + "Take care. " * 90)
    record = person("POST", "/messages/2/record", {"pinned": True})
    assert record["summary"].startswith("Deploy with")
    assert "a1B2" not in record["summary"] + record["description"]
    assert (record["pinned"], record["range"]["first"]) == (True, 2)


def test_refused_record_keeps_the_typed_text(dashboard, worked):
    response = dashboard.post("message/2/record/", summary="", description="Typed with care")
    assert response.status_code == 422
    assert "Typed with care" in response.text
