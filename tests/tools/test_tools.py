import copy
import json

import pytest

from contextui_client.connection import Refused
from sessions_app.engine import tokens
from sessions_app.services.memory import search
from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent, Person


@pytest.fixture
def agent(agent, person):
    """Items 2-5 are folded; the word "needle" is in 4, and in 8, which is in the view."""
    person.call("PATCH", "/settings", {"inject_into_messages": False})
    agent.turn("请修复登录问题", output=f"{OUTPUT}the Needle (a+b) 100%\nПривет\n{OUTPUT}")
    agent.turn("Second", output=f"needle again\n{OUTPUT}")
    agent.ask("Third")
    person.fold(2, 5, "Done before.")
    agent.step()
    return agent


@pytest.fixture
def call(agent):
    def call(name, **arguments):
        text = agent.ctx.call_tool(name, arguments)
        return json.loads(text) if text.startswith("{") and "\n" not in text else text

    return call


def ids(answer):
    return [item["item_id"] for item in answer["items"]]


def names(agent):
    return [tool["function"]["name"] for tool in agent.ctx.tools]


def test_the_core_set_is_small(wire, dialect):
    tools = Agent(dialect=dialect).ctx.tools
    assert len(tools) == 4
    assert tokens.of_text(json.dumps(tools)) < 600


def test_a_sessions_set_changes_only_by_its_own_setting(agent, person, wire):
    wire.api("PATCH", "/settings", {"tools": "full"})
    assert (len(names(Agent())), len(names(Agent("new")))) == (4, 13)
    person.set(tools="none")
    assert (len(names(agent)), names(Agent())) == (4, [])


def test_search_gives_folded_messages_first_with_the_match_in_the_middle(call):
    first, second = call("search_history", query="needle")["items"]
    assert [(hit["item_id"], hit["folded"]) for hit in (first, second)] == [
        ("#4", True),
        ("#8", False),
    ]
    assert len(first["text"]) == 1000
    assert 480 < first["text"].index("Needle") < 510


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("登录", ["#2"]),
        ("пРИВЕТ", ["#4"]),
        ("(a+b)", ["#4"]),
        ("100%", ["#4"]),
        ("1_0", []),
        (r"^needle \w+$", ["#8"]),
        ("(a+)+z", []),
        ("unclosed (", []),
        ("Let me look", ["#3", "#7"]),
        ('"path": "a.py"', ["#3", "#7"]),
    ],
)
def test_search_takes_keywords_and_regexes_in_any_script(call, query, found):
    assert ids(call("search_history", query=query)) == found


@pytest.mark.parametrize(
    ("regex", "word"),
    [
        (r"needles? \d{2,3} hay", "needle"),
        (r"(optional)?ab+c", "ab"),
        (r"[abc\]def]x\p{Han}\x41", "x"),
        ("long|short", ""),
    ],
)
def test_a_regex_is_narrowed_only_by_text_that_it_requires(regex, word):
    assert search.required_word(regex) == word


def test_a_cursor_goes_on_past_the_limit_and_the_scan_limit(call, person):
    first = call("search_history", query="needle", limit=1)
    assert (first["has_more"], first["scan_limited"]) == (True, False)
    assert ids(call("search_history", query="needle", cursor=first["next_cursor"])) == ["#8"]
    person.set(search_max_scan_events=3)
    pages = [call("search_history", query="coding agent")]
    while pages[-1]["has_more"]:
        pages.append(call("search_history", query="coding agent", cursor=pages[-1]["next_cursor"]))
    assert [page["scan_limited"] for page in pages] == [True, True, True, False]
    assert ids(pages[-1]) == ["#1"]


def test_the_history_tools_filter_and_page(call, agent, person):
    assert ids(call("history_search_contents", query="Needle")) == ["#4"]
    assert ids(call("history_search_contents", query="NEEDLE", case_sensitive=False)) == [
        "#4",
        "#8",
    ]
    assert ids(call("history_list_items", tool_name="read", role="tool")) == ["#4", "#8"]
    page = call("history_list_items", limit=2, recent_first=True)
    assert ids(page) == ["#10", "#9"]
    assert ids(
        call("history_list_items", limit=1, recent_first=True, cursor=page["next_cursor"])
    ) == ["#8"]
    person("POST", "/windows")
    agent.step()
    agent.ask("In the new window")
    assert call("history_list_windows").count("win_") == 2
    assert [i["text"] for i in call("history_list_items", window_id="win_2")["items"]] == [
        "In the new window"
    ]


def test_notes_are_written_read_listed_and_searched(call):
    call("notes_write_file", path="self/notes/a/plan.md", text="one\n")
    call("notes_append_to_file", path="a/plan.md", text="第二\n")
    call("notes_write_file", path="b.md", content="other")
    assert call("notes_read_file", path="a/plan.md").endswith("\none\n第二\n")
    assert call("notes_list_files_by_prefix", prefix="a/")["files"] == [
        {"path": "a/plan.md", "bytes": 11}
    ]
    assert call("notes_search_contents", query="二")["files"][0]["lines"] == [
        {"line": 2, "text": "第二"}
    ]
    other = Agent("other")
    other.ask("Hi")
    assert "no note" in other.ctx.call_tool("notes_read_file", {"path": "b.md"})


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("update_notes", {"notes": "x" * 8001}, "At most 8,000"),
        ("notes_write_file", {"path": "../x", "text": ""}, "relative path"),
        ("notes_write_file", {"path": "big", "text": "字" * 340_000}, "1,000,000 bytes"),
        ("search_history", {"query": " "}, "1 to 512"),
        ("search_history", {"query": "x" * 513}, "1 to 512"),
        ("search_history", {"query": "x", "cursor": "next"}, "cursor"),
        ("history_list_items", {"limit": 51}, "limit"),
        ("history_list_items", {"window_id": "win_7"}, "win_1 to win_1"),
    ],
    ids=range(8),
)
def test_a_mistake_comes_back_as_text(call, name, arguments, cause):
    answer = call(name, **arguments)
    assert answer.startswith("Error: ")
    assert cause in answer


def test_notes_past_their_limits_are_refused_and_none_is_evicted(call, person):
    for number in range(64):
        call("notes_write_file", path=f"{number}", text="x" * (990_000 if number < 4 else 1))
    assert "holds 64 notes" in call("notes_write_file", path="more", text="x")
    assert "4,000,000 bytes in all" in call("notes_append_to_file", path="9", text="x" * 50_000)
    assert len(call("notes_list_files_by_prefix")["files"]) == 64


def test_a_note_is_seen_in_its_own_call_and_injected_once_that_is_folded(agent, person, call):
    before = copy.deepcopy(agent.request)
    call("update_notes", notes="Remember the cache")
    assert (
        agent.work("saved", tool="update_notes", notes="Remember the cache")
        == before + agent.history[-2:]
    )
    agent.work()
    person.fold(8, 11, "Worked.")
    agent.step()
    assert agent.text.count("Remember the cache") == 1
    person("PUT", "/notes/working.md", {"text": "n" * 8000})
    agent.step()
    assert ("n" * 8000 in agent.text, "Remember the cache" in agent.text) == (True, False)


def test_people_search_one_session_or_all(agent, person, wire):
    other = Agent("other")
    other.history += CHAT.user("A needle elsewhere")
    other.step()
    assert person("GET", "/search?query=needle")["count"] == 2
    first = wire.api("GET", "/search?query=needle&limit=2")
    rest = wire.api("GET", f"/search?query=needle&cursor={first['next_cursor']}")
    hits = [(hit["session"], hit["item"]) for hit in first["items"] + rest["items"]]
    assert hits == [("other", 2), ("s", 4), ("s", 8)]
    with pytest.raises(Refused, match="not an RE2 regular expression"):
        Person(wire.api)("GET", "/search?query=(&mode=regex")
