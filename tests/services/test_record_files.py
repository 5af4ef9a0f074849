import json

import pytest
from markdown_it import MarkdownIt

from tests.harness import Agent, Person

PLUGIN_FILE = [
    {"summary": "用户要求修复登录", "description": "已修复", "startSeq": 12, "endSeq": 18},
    {"id": "x", "summary": "Use tabs", "global": True, "createdAt": 1786817005199},
]


@pytest.fixture
def agent(agent, person):
    agent.turn("Fix the parser", "Fixed.")
    person.write("规则", description="Two\nlines", pinned=True)
    return agent


def export(wire, extension="json", key="s"):
    return wire.send("GET", f"/sessions/{key}/export?format={extension}")


def upload(wire, content, key="s"):
    return wire.send("POST", f"/sessions/{key}/records/import", content)


def facts(person):
    fields = ("summary", "description", "pinned", "created", "range")
    return [[record[name] for name in fields] for record in person.records]


def test_an_export_comes_back_whole(agent, person, wire):
    before, file = facts(person), export(wire).content
    person("DELETE", "/records?pins=true")
    assert upload(wire, file).json() == {"imported": 2, "skipped": 0, "pinned": 1}
    assert facts(person) == before
    assert upload(wire, file).json()["skipped"] == 2


def test_a_range_is_not_attached_to_another_sessions_messages(agent, wire):
    other = Agent("other")
    other.turn("Something else")
    upload(wire, export(wire).content, "other")
    assert [bool(r["range"]) for r in Person(wire.api, "other").records] == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_plugins_file_imports_however_it_was_saved(agent, person, wire, encoding):
    text = json.dumps(PLUGIN_FILE, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    assert upload(wire, text.encode(encoding)).json()["imported"] == 2
    first, second = export(wire).json()["records"][1:3]
    assert (first["summary"], first["startSeq"], first["endSeq"]) == ("用户要求修复登录", 12, 18)
    assert (second["pinned"], second["created"]) == (True, "2026-08-15T18:03:25.199000+00:00")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# Records", "not JSON"),
        (b'{"messages": []}', "Expected a contextui records export"),
        (b'[{"summary": "ok"}, {"description": "x"}]', "Record 2 cannot be read. summary"),
        (b'[{"summary": "ok", "createdAt": "soon"}]', "createdAt"),
        (b'{"version": 2, "records": []}', "newer contextui"),
        (b"[" * 100_000, "not JSON"),
    ],
    ids=range(6),
)
def test_a_faulty_file_adds_nothing(agent, person, wire, content, cause):
    response = upload(wire, content)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert len(person.records) == 2


def test_markdown_has_the_ranges_and_keeps_text_as_text(agent, person, wire):
    person.write("<img src=x> [a](b) **c**", description="1. # d `e` &amp;")
    response = export(wire, "md")
    html = MarkdownIt().render(response.content.decode())
    assert response["Content-Disposition"] == 'attachment; filename="s-records.md"'
    assert "messages 2–5" in html
    assert "&lt;img src=x&gt; [a](b) **c**" in html
    assert "<p>1. # d `e` &amp;amp;</p>" in html
