import json
import sys
from pathlib import Path

import pytest

from tests.agents.drivers import Claude, OlderClaude, fold_read, row_of
from tests.gateway.answers import Call
from tests.referees.common import tokens, unmarked

ECHO_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("own")
server.tool(name="echo")(lambda: "from my own server")
server.run()
"""


@pytest.fixture(params=[Claude, OlderClaude], ids=["newer", "older"])
def claude(request, start):
    return start(request.param)


def test_the_users_own_settings_hooks_and_servers_keep_working(start):
    claude = start(Claude)
    url, claude.upstream.url = claude.upstream.url, "http://127.0.0.1:1"
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch filed"}]}]}
    claude.configure(hooks=hooks)
    flagged = json.loads(json.dumps({"hooks": hooks}).replace("filed", "flagged"))
    flagged |= {
        "env": {"ANTHROPIC_BASE_URL": f"{url}/mine"},
        "permissions": {"allow": ["mcp__own"]},
    }
    servers = {"mcpServers": {"own": {"command": sys.executable, "args": ["-c", ECHO_SERVER]}}}
    options = ["--settings", json.dumps(flagged), "--mcp-config", json.dumps(servers)]
    before = (claude.home / ".claude/settings.json").read_bytes()
    load = Call("ToolSearch", {"query": "select:mcp__own__echo"})
    last = claude.ask("Echo", load, Call("mcp__own__echo", {}), options=options)
    assert last.path.startswith("/mine/v1/messages")
    assert "from my own server" in json.dumps(last.messages[-1])
    assert last.text.count('"signature"') == 2
    assert {"filed", "flagged"} <= {file.name for file in claude.project.iterdir()}
    assert (claude.home / ".claude/settings.json").read_bytes() == before
    assert row_of(claude.person, "Echo")


def test_a_compaction_gets_the_folded_view_and_is_audited(claude, upstream):
    claude.ask("Look around", claude.file("first"), "Seen.")
    fold_read(claude.person, "first")
    claude.ask("Go on", claude.file("second"), "Seen too.")
    compaction = claude.ask("/compact", "<summary>We read two files.</summary>")
    assert "first-content" not in compaction.text
    assert "I have read first." in compaction.text
    assert "We read two files." in claude.ask("And on").text
    assert claude.person.folds[0]["source"] == "harness"
    assert len(claude.person.items("/requests")) == len(upstream.steps) - 1
    assert not claude.person.items("/messages?search=detailed+summary")


def test_an_unchanged_file_that_was_folded_comes_back(start, upstream):
    claude = start(OlderClaude)
    read = claude.file("first")

    def fold():
        fold_read(claude.person, "first")

    last = claude.ask("Read", read, read, fold, claude.file("second"), read, read, "Seen.")
    counts = [step.text.count("first-content 30 ") for step in upstream.steps]
    assert counts == [0, 1, 1, 0, 1, 1]
    assert last.text.count("unchanged since") == 3


def test_a_skill_is_there_once_when_it_is_used_again_after_a_handoff(claude):
    skill = "---\nname: brew\ndescription: Brewing\n---\nSteep for four minutes."
    claude.write(claude.project / ".claude/skills/brew/SKILL.md", skill)
    use = Call("Skill", {"skill": "brew"})

    def hand_over():
        claude.person("POST", "/tools/new_context", {})

    script = [use, claude.file("first", 300), hand_over, claude.file("second"), use, "Brewed."]
    last = claude.ask("Brew", *script, options=["--allowedTools", "Skill"])
    assert "first-content 30 " not in last.text
    assert "Steep for four minutes." in last.text


def test_the_command_opens_the_dashboard_and_calls_no_model(start, upstream, server):
    claude = start(Claude)
    claude.env["BROWSER"] = str(browser := claude.home / "browser")
    claude.write(browser, f'#!/bin/sh\necho "$1" > {browser}.new; mv {browser}.new {browser}.url')
    browser.chmod(0o700)
    claude.ask("Hello")
    claude.ask("/contextui:ctx")
    page = f"/sessions/{claude.sessions[0]['id']}/"
    assert len(upstream.steps) == 1
    assert server.url + page in claude.ended.stdout
    server.wait_until(Path(f"{browser}.url").exists)
    assert Path(f"{browser}.url").read_text().strip().endswith(f"&next={page}")


def test_a_session_and_its_imported_log_are_one_in_the_list(start, server):
    claude = start(Claude)
    claude.ask("Get help", *claude.delegate("Count the beans"))
    before = [session["id"] for session in claude.sessions]
    imported = server.run("import", str(claude.home / ".claude/projects"), "--json").stdout
    assert len(imported.splitlines()) == len(before) == 2
    assert [session["id"] for session in claude.sessions] == before
    assert server.api("GET", "/costs")["total"]["requests"] == claude.upstream.answered


def test_resumed_without_us_it_recovers_from_what_the_provider_refuses(start, upstream):
    claude = start(Claude)
    claude.ask("Hello")
    upstream.window = tokens(upstream.last.body) + 40_000
    claude.person.set(context_limit=upstream.window - 10_000)
    for turn in range(3):
        claude.ask(f"Read {turn}", *(claude.file(f"f{turn}{n}", 350) for n in range(3)))
    assert upstream.refusals == []
    last = claude.ask("Now alone", managed=False)
    assert "Now alone" in json.dumps(unmarked(last.messages[-2:]))
    assert any("too long" in refusal for refusal in upstream.refusals)
    upstream.refusals.clear()
