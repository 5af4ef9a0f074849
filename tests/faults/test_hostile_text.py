"""Markup, template syntax, NUL and half a character, wherever text comes in."""

import html
import json
import re
from contextlib import suppress
from urllib.parse import quote, urlencode

import pytest

from contextui_client.connection import Refused
from sessions_app import access
from sessions_app.services.settings import Settings
from tests.harness import OUTPUT, Agent, Person
from tests.transcripts import Claude

MARKUP = "\"'><evil x=1>{{ 1230|add:4 }}{% widthratio 617 1 2 %}{0}%s"
HOSTILE = f"{MARKUP}\0\ud83d"
KEY = f"..\\{MARKUP}"
LINK = re.compile(r'(?:href|hx-get)="(/[^"#]*)')


@pytest.fixture
def soiled(wire, warnings):
    facts = dict.fromkeys(("title", "project", "model", "harness", "forked_from"), HOSTILE)
    agent, person = Agent(KEY, **facts), Person(wire.api, quote(KEY))
    for number in range(3):
        agent.ask(f"{number}{HOSTILE}")
        agent.history += agent.dialect.calls(HOSTILE, tool=HOSTILE, path=HOSTILE)
        agent.history += agent.dialect.results({HOSTILE: f"Error: {HOSTILE}\n{OUTPUT}"})
        agent.step(system=HOSTILE, tools=[{"name": HOSTILE}], usage={HOSTILE: HOSTILE})
        agent.answer(HOSTILE)
    agent.work(tool="todo_write", todos=[{"content": HOSTILE}])
    agent.work(tool="set_goal", objective=HOSTILE)
    person.write(HOSTILE, description=HOSTILE, pinned=True)
    person("PATCH", f"/records/{person.records[0]['id']}", {"summary": f"Edited {HOSTILE}"})
    person("POST", "/records/import", [{"summary": f"Imported {HOSTILE}", "project": HOSTILE}])
    person.inject(HOSTILE)
    for path in ("working.md", HOSTILE):
        assert "bytes" in agent.ctx.call_tool("notes_write_file", {"path": path, "text": HOSTILE})
    for name, field in Settings.model_fields.items():
        for value in (HOSTILE, [HOSTILE]) if not isinstance(field.default, int | float) else ():
            with suppress(Refused):
                person.set(**{name: value})
    person.fold(2, 5, HOSTILE)
    agent.step()
    person("POST", "/windows")
    agent.ask(HOSTILE)
    lines = Claude(HOSTILE, cwd=HOSTILE).turn(HOSTILE, HOSTILE)
    assert wire.send("POST", "/imports", "\n".join(map(json.dumps, lines))).status_code == 200
    assert ([fold["status"] for fold in person.folds], warnings()) == (["done", "done"], [])
    return person


def test_it_stays_text_on_every_page(soiled, client):
    client.defaults["HTTP_HOST"] = "127.0.0.1"
    client.get("/sign-in/", {"token": access.token()})
    search = urlencode({"q": f"{MARKUP}\0", "query": f"{MARKUP}\0"})
    waiting, seen, showing = ["/", f"/?{search}", f"/search/?{search}"], set(), 0
    while waiting:
        response = client.get(url := waiting.pop())
        assert response.status_code < 500
        if response.get("Content-Type", "").startswith("text/html"):
            assert "<evil" not in response.text, url
            assert not re.search(r"x=1&gt;1234|\}\}1234", response.text), url
            showing += "&lt;evil" in response.text
            links = {html.unescape(link) for link in LINK.findall(response.text)} - seen
            waiting += [link for link in sorted(links) if not link.startswith("/static/")]
            seen |= links
    assert showing > 20


@pytest.mark.parametrize("path", ["/export?format=md", "/conversation/export?format=md"])
def test_it_stays_text_in_markdown_and_out_of_file_names(soiled, wire, path):
    response = wire.send("GET", soiled.root + path)
    outside_code = re.sub(r"(?ms)^```\n.*?^```$|`[^`\n]*`", "", response.text)
    assert "evil" in response.text
    assert not re.search(r"(?<!\\)<evil", outside_code)
    assert re.fullmatch(r'attachment; filename="[\w-]+\.md"', response["Content-Disposition"])


def test_no_query_or_tool_argument_breaks_the_api(soiled, wire):
    text = quote(f"{MARKUP}\0".encode() + b"\xed\xa0\xbd")
    for path in ("/messages?search=", "/records?search=", "/notes?prefix=", "/search?query="):
        assert wire.send("GET", f"{soiled.root}{path}{text}").status_code == 200
    for path in (
        f"/sessions/{text}",
        f"/sessions/{text}/tools?format=dsh",
        f"/search?query={text}",
    ):
        assert wire.send("GET", path).status_code < 500
    for target in ("openai-chat", "anthropic", "handoff"):
        assert "evil" in wire.send("GET", f"{soiled.root}/conversation/export?format={target}").text
    soiled.set(tools="full")
    for tool in soiled.items("/tools?format=dsh"):
        for name in [*tool["parameters"]["properties"], HOSTILE]:
            arguments = dict.fromkeys([name, *tool["parameters"]["required"]], HOSTILE)
            assert soiled("POST", f"/tools/{tool['name']}", arguments)["text"]
