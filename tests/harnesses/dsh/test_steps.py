"""A day's work in DSH with the plugin: injection, folds, tools, the switch and other sessions."""

import json
import os
import subprocess

from deepseek_harness_runtime import bundled_runtime_path

from tests.harness import INJECTION, Person
from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.dsh import blocks, eventually
from tests.harnesses.dsh.model import Refusal, call, say
from tests.harnesses.dsh.scenes import settled, starting, summaries, texts
from tests.server import PATIENCE


def test_injection_stays_put_and_never_piles_up(dsh, person, server):
    server.api("PATCH", "/settings", {"summarize": False})
    dsh.ask("Hello", key="other")
    Person(server.api, "other").write("Use {{ tabs }}", pinned=True)
    first = dsh.ask("First")
    assert "Use {{ tabs }}" in starting(first[:1], INJECTION)[0]
    assert dsh.work("Second")[: len(first)] == first

    person.inject("Answer in French")
    [block] = starting(dsh.ask("Third"), INJECTION)
    assert "Answer in French" in block
    assert all(message["content"] for message in dsh.drive("messages"))
    scenes.assert_dashboard_is_true(dsh, person)
    assert scenes.replays(dsh) == 0
    assert dsh.reopen().count(("user", {"type": "text", "text": block})) == 1


def test_session_is_described_and_its_model_writes_the_summaries(dsh, person, model):
    model.open.clear()
    fold = scenes.fold_first_turn(dsh, person, summary=None)
    assert [record["summarizing"] for record in person.records] == [True, True]
    model.open.set()
    eventually(lambda: {record["writer"] for record in person.records} == {"lent"})

    model.summary = "The model's own words."
    assert summaries(dsh.ask("Go on")) == ["User (#1): Read the notes\n\nThe model's own words."]
    assert "Read the notes" not in texts(dsh.request)
    assert model.summaries[-1]["thinking"] == {"type": "disabled"}
    scenes.assert_dashboard_is_true(dsh, person)
    audit = person("GET", f"/folds/{fold['id']}")
    assert (audit["status"], audit["writer"]) == ("done", "lent")
    assert audit["summary_tokens"] > 0

    session, meter = person("GET"), person("GET", "/meter")
    assert (session["harness"], session["model"]) == ("dsh", "deepseek-flash")
    assert session["project"] == str(dsh.workspace.resolve())
    assert (meter["window"], meter["limit"]) == (1_000_000, int(678_464 * 0.95))
    assert meter["measured"]

    model.summary = Refusal("Out of credit")
    dsh.reopen()
    eventually(lambda: any("Out of credit" in record["reason"] for record in person.records))


def test_ctx_command_shares_the_switch_with_the_dashboard(dsh, person, server):
    fold = scenes.fold_first_turn(dsh, person)
    person.inject("Answer in French")
    assert "is off" in dsh.command("/ctx")
    assert server.api("GET", "/settings")["enabled"] is False
    request = dsh.ask("While off")
    assert starting(request, INJECTION) == summaries(request) == []
    assert "While off" in [row["text"] for row in settled(person)]
    assert person.status(fold) == "queued"

    server.api("PATCH", "/settings", {"enabled": True})
    assert "is on" in dsh.command("/ctx status")
    assert "Use /ctx" in dsh.command("/ctx of")
    dsh.ask("While on")
    assert "Answer in French" in dsh.text

    dsh.command("/ctx off")
    request = dsh.ask("Off again")
    assert (starting(request, INJECTION), summaries(request)) == ([], ["The notes were read."])
    dsh.reopen()


def test_subagent_shows_under_its_parent_and_gets_its_custom_text(dsh, person, server, model):
    dsh.ask("Hello")
    person.inject("Answer in French")
    dsh.ask("Bonjour")
    dsh.ask("Delegate", [call("subagent_fork", description="Look", prompt="Look around")])
    [own] = eventually(
        lambda: [r for r in map(blocks, model.requests) if "Look around" in texts(r)]
    )
    assert "Bonjour" in texts(own)
    assert starting(own, INJECTION) == starting(dsh.request, INJECTION) != []
    [key] = [s["id"] for s in server.api("GET", "/sessions")["items"] if s["parent"] == "s"]
    settled(Person(server.api, key))
    assert Person(server.api, key).records == []
    dsh.stop()
    dsh.ask("What did it find?")
    assert "Answer in French" in dsh.text


def test_tool_reads_a_folded_message_and_a_branch_keeps_the_fold(dsh, person, server, model):
    scenes.fold_first_turn(dsh, person)
    person.inject("Only for the trunk")
    result = next(row["id"] for row in person.rows if row["kind"] == "result")
    calls = [call("history_read_item", item_id=f"#{result}"), call("history_read_item", wrong=1)]
    request = dsh.ask("What did it say?", calls)
    *_, found, refused = (json.dumps(b) for _, b in request if b["type"] == "tool_result")
    assert "line 59 of the notes" in found
    assert "Error: item_id" in refused
    listed = server.api("GET", "/sessions/s/tools?format=dsh")["items"]
    assert {t["name"] for t in model.requests[-1]["tools"]} > {t["name"] for t in listed}

    dsh.drive("fork", child="branch")
    dsh.known.add("branch")
    dsh.stop()
    request = dsh.ask("Another way", key="branch")
    assert summaries(request) == ["The notes were read."]
    assert "Only for the trunk" not in dsh.text
    branch = Person(server.api, "branch")
    scenes.assert_dashboard_is_true(dsh, branch)
    assert (branch("GET")["parent"], branch.folds) == ("", [])
    dsh.reopen("branch")


def test_one_shot_run_reports_its_last_reply_before_it_exits(dsh, server):
    dsh.model.script.append([say("All finished.")])
    command = [str(bundled_runtime_path()), "--profile", "headless", "--patch", dsh.patch(), "Go"]
    environment = os.environ | dsh.env
    subprocess.run(command, cwd=dsh.workspace, env=environment, timeout=PATIENCE, check=True)
    [session] = server.api("GET", "/sessions")["items"]
    person = Person(server.api, session["id"])
    assert (person.rows[-1]["text"], len(person.records)) == ("All finished.", 1)
    dsh.known.add(session["id"])
    dsh.reopen(session["id"])
