"""`contextui run`, with small programs in the agent's place."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from contextui.gateway import status_line
from contextui.gateway.agents import Claude, Codex
from contextui.gateway.launch import Launch, listen
from tests.server import Server

CHAT = """
import anthropic, openai
asked = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
print(openai.OpenAI().chat.completions.create(**asked).choices[0].message.content)
print(anthropic.Anthropic().messages.create(max_tokens=9, **asked).content[0].text)
"""
COUNTING = """
import signal, sys, time
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
signal.signal(signal.SIGUSR1, lambda *_: sys.exit(7))
print("ready", flush=True)
while True:
    time.sleep(0.01)
"""


def python(server, code, **options):
    command = [*server.command, "run", "--", sys.executable, "-c", code]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **{"env": server.env, **pipes} | options)


def test_it_starts_the_server_and_the_users_base_urls_become_the_upstreams(tmp_path, upstream):
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "secret-key")
    urls = {"OPENAI_BASE_URL": f"{upstream.url}/a/v1", "ANTHROPIC_BASE_URL": f"{upstream.url}/b/"}
    server = Server(tmp_path / "home", keys | urls)
    said, told = python(server, CHAT, cwd=tmp_path).communicate(timeout=90)
    started = json.loads((server.home / "server.json").read_text())
    server.url, process = started["url"], psutil.Process(started["pid"])
    try:
        assert said == "Done.\nDone.\n"
        assert [r.path for r in upstream.requests] == ["/a/v1/chat/completions", "/b/v1/messages"]
        sessions = server.api("GET", "/sessions")["items"]
        assert [session["project"] for session in sessions] == [str(tmp_path)] * 2
        address = told.split()[-1].removeprefix(server.url)
        page = server.request("GET", address, headers={"Authorization": f"Bearer {server.token}"})
        assert page.headers["Location"] == f"/sessions/{sessions[0]['id']}/"
        assert "secret-key" not in process.environ().values()
    finally:
        process.kill()


def test_signals_reach_the_program_and_its_status_is_ours(server):
    with python(server, COUNTING, start_new_session=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        process.send_signal(signal.SIGUSR1)
    assert process.returncode == 7
    with python(server, COUNTING) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM


def test_ctrl_c_arrives_once(server):
    terminal, line = pty.openpty()
    name = os.ttyname(line)
    with python(
        server, COUNTING, start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR)
    ) as process:
        process.stdout.readline()
        os.write(terminal, b"\3")
        assert process.stdout.readline() == "interrupted\n"
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.read() == ""
    os.close(terminal)
    os.close(line)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["vim"], 1, "claude, codex, opencode, pi"),
        (["--", "no-such-agent"], 127, "no no-such-agent"),
    ],
)
def test_a_wrong_command_is_explained(server, arguments, status, said):
    ended = server.run("run", *arguments)
    assert (ended.returncode, said in ended.stderr) == (status, True)


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))

    def prepare(agent, *arguments, **variables):
        given = {"command": ["agent", *arguments], "environment": variables, "network": variables}
        launch = Launch(listener, agent, tmp_path / "launch", **given)
        agent.prepare(launch)
        return launch

    with listen(0) as listener:
        yield prepare


def write(path, settings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(settings), "utf-8-sig")


def settings_of(launch):
    return json.loads(Path(launch.command[launch.command.index("--settings") + 1]).read_text())


def test_claude_keeps_its_features_and_its_command_line_holds_no_secret(prepare):
    launch = prepare(Claude(), "--", "--settings", HTTPS_PROXY="http://proxy", NO_PROXY="a")
    variables = settings_of(launch)["env"]
    assert (variables["ENABLE_TOOL_SEARCH"], variables["NO_PROXY"]) == ("true", "a,127.0.0.1")
    assert launch.command[-2:] == ["--", "--settings"]
    assert not any(secret in str(launch.command) for secret in [launch.secret, *launch.upstreams])


def test_a_folder_chooses_claudes_upstream_only_once_the_user_trusts_it(prepare, tmp_path):
    write(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://project.example"}})
    write("user/.claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://user.example"}})
    assert [*prepare(Claude()).upstreams.values()] == ["https://user.example"]
    write("user/.claude.json", {"projects": {str(tmp_path): {"hasTrustDialogAccepted": True}}})
    assert [*prepare(Claude()).upstreams.values()] == ["https://project.example"]


def test_the_users_status_line_comes_first_also_without_the_relay(prepare):
    write(
        "user/.claude/settings.json", {"statusLine": {"command": "cat; echo ' mine'", "padding": 2}}
    )
    launch = prepare(Claude())
    launch.listener.close()
    status = settings_of(launch)["statusLine"]
    shown = subprocess.check_output(status["command"], shell=True, input=b'{"session_id": "s"}')
    assert (shown, status["padding"]) == (b'{"session_id": "s"} mine', 2)


def test_our_status_line_has_the_fill_and_a_link():
    line = status_line.line({"tokens": 30_000, "limit": 100_000, "queued": 2}, "http://a/s/")
    assert line.startswith("contextui ▰▰▰▱▱▱▱▱▱▱ 30% of 100k · 2 queued · \x1b]8;;http://a/s/\x07")


def test_codex_signed_in_goes_to_chatgpt_unless_its_user_chose_a_url(prepare):
    url, signed_in = "https://api.openai.com/v1/responses", {"chatgpt-account-id": "a"}
    usual, chosen = prepare(Codex()).agent, prepare(Codex(), "-copenai_base_url=https://a").agent
    assert usual.target(url, signed_in) == "https://chatgpt.com/backend-api/codex/responses"
    assert usual.target(url, {}) == chosen.target(url, signed_in) == url


def test_the_doctor_says_where_each_agent_would_be_relayed_to_and_what_stops_it(tmp_path, server):
    for name, script in {"claude": "echo 9.9", "codex": "echo 1.1", "pi": "exit 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o700)
    user = {"PATH": str(tmp_path), "HOME": str(tmp_path), "CLAUDE_CODE_USE_BEDROCK": "1"}
    ended = Server(server.home, user | {"CODEX_HOME": str(tmp_path)}).run("doctor")
    assert "FAIL claude   CLAUDE_CODE_USE_BEDROCK is set" in ended.stdout
    assert "ok   codex    1.1. `contextui run codex` relays to api.openai.com." in ended.stdout
    assert "FAIL pi " in ended.stdout
