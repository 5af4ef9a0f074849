"""What each kind of file becomes."""

import json
from compression import zstd

import pytest

from tests.harness import OUTPUT
from tests.transcripts import (
    CODEX,
    SAMPLES,
    Claude,
    codex,
    codex_says,
    dsh,
    dsh_log,
    dsh_user,
    saved,
    text,
)

TURN = ["person", "assistant", "result", "assistant"]


def prompts(session):
    return [step["usage"]["prompt"] for step in session.items("/steps") if step["usage"]]


@pytest.mark.parametrize("source", SAMPLES)
def test_every_format_is_recognised(bring, source):
    session = bring(SAMPLES[source])
    report = session.report
    assert (report["format"], report["tool_calls"], report["skipped"]) == (source, 1, 0)
    assert session.texts[0] == session("GET")["title"] == "修复购物车"
    assert OUTPUT in session.texts
    assert [(r["summary"], r["description"]) for r in session.records] == [("修复购物车", "Done.")]


def test_claude_brings_its_facts_and_usage(bring):
    log = Claude().turn("Fix the cart")
    log += [{"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Its"}]
    session = bring(log)
    facts = [session("GET")[name] for name in ("id", "title", "model", "project", "last_seen")]
    assert facts == ["c1", "Mine", "claude-fable-5", "/shop", "2026-03-01T10:03:00Z"]
    assert prompts(session) == [1000, 2000]
    assert [len(session.items(f"/steps/{revision}")) for revision in (1, 2, 3)] == [1, 3, 4]


def test_claude_keeps_parallel_results_and_leaves_out_a_rewound_branch(bring):
    log = Claude().turn("First")
    fork = log[-1]["uuid"]
    log.turn("Taken back")
    log.user("Second", under=fork)
    first = log.call("a", reply="both")
    log.result("a", "Result a")
    log.call("b", reply="both", under=first)
    log.result("b", "Result b")
    session = bring(log)
    assert session.kinds == [*TURN, "person", "assistant", "result", "result"]
    assert session.texts[-2:] == ["Result a", "Result b"]
    assert session.finds("Taken back") == ["Taken back"]
    assert [record["summary"] for record in session.records] == ["Second", "First"]


def test_claude_keeps_its_thinking(bring):
    log = Claude()
    log.user("Think")
    log.reply({"type": "thinking", "thinking": "Hm.", "signature": "s"}, reply="r")
    log.reply(text("Yes."), reply="r")
    assert [part["type"] for part in bring(log).rows[1]["parts"]] == ["reasoning", "text"]


def test_what_claude_code_added_is_not_the_persons(bring):
    log = Claude()
    log.user("<command-name>/clear</command-name>\n<command-args></command-args>")
    log.user("<command-name>/goal</command-name>\n<command-args>ship it</command-args>")
    log.user("The skill's whole text", isMeta=True)
    log.user("<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>")
    log.line("attachment", attachment={"type": "skill_listing", "content": "- review"})
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And this"}
    log.line("attachment", attachment=queued)
    rows = bring(log).rows
    assert len(rows) == 6
    assert [row["text"] for row in rows if row["kind"] == "person"] == ["/goal ship it", "And this"]


def test_compactions_become_folds_that_can_be_undone(bring):
    session = bring(Claude().turn("Apple").compact("One").turn("Banana").compact("Two"))
    outer, inner = session.folds
    assert (session.texts, outer["status"], outer["writer"]) == (["Two"], "done", "harness")
    assert session.items(f"/folds/{inner['id']}/originals")[0]["text"] == "Apple"
    assert session.finds("Apple") == ["Apple"]
    session.undo(outer)
    assert session.kinds == ["summary", *TURN]


def test_a_compaction_may_keep_the_newest_messages(bring):
    log = Claude().turn("Apple").turn("Banana").compact("One", preservedSegment={"headUuid": "u5"})
    assert bring(log).texts[:2] == ["One", "Banana"]


def test_cleared_results_become_trims(bring):
    log = Claude().turn("Apple")
    log.line(
        "system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["t1"]}
    )
    session = bring(log.turn("Banana"))
    assert (session.texts[2], session.texts[6]) == ("[Old tool result content cleared]", OUTPUT)
    assert [fold["action"] for fold in session.folds] == ["trim"]


def test_a_subagent_in_its_parents_file_gets_a_session_of_its_own(bring, wire):
    log = Claude().turn("Parent")
    log.user("Child", under=None, isSidechain=True, agentId="a1")
    log.reply(text("Found."), isSidechain=True, agentId="a1")
    assert bring(log).kinds == TURN
    child = wire.api("GET", "/sessions/agent-a1")
    assert (child["parent"], child["length"]) == ("c1", 2)


def test_codex_counts_each_usage_once(bring):
    session = bring(CODEX)
    assert (session.kinds, prompts(session)) == (TURN, [1000, 2000])
    assert session("GET", "/conversation")["preamble"][0]["text"] == "You are Codex."
    assert session("GET")["window"] == 200_000


def test_codex_replaces_its_history_and_rolls_back(bring):
    kept = [codex_says("user", "修复购物车")["payload"]]
    later = [codex_says("user", "Next"), codex_says("user", "Oops"), codex_says("assistant", "Eh")]
    compacted = codex("compacted", message="", replacement_history=kept)
    session = bring([*CODEX, compacted, *later, codex("event_msg/thread_rolled_back", num_turns=1)])
    assert session.texts == ["User: 修复购物车", "Next"]
    session.undo(session.folds[0])
    assert session.kinds == [*TURN, "person"]


@pytest.mark.parametrize(
    ("version", "source", "ends"),
    [
        (0, {"kind": "plugin", "plugin": "compact"}, {"start": 2, "end": 3}),
        (3, {"kind": "plugin", "plugin": "compact"}, {"startSeq": 2, "endSeq": 3}),
        (4, {"kind": "compact-checkpoint"}, {"startSeq": 2, "endSeq": 3}),
    ],
)
def test_dsh_logs_of_every_version_in_many_frames(bring, version, source, ends):
    log = [*dsh_log(version), dsh_user("Read a.", source, {"op": "replace", **ends})]
    log.append(dsh_user("It is noon.", {"kind": "time-context"}))
    session = bring(b"".join(zstd.compress(saved(event)) for event in log))
    assert session.kinds == ["person", "summary", "assistant", "context"]
    assert session.items(f"/folds/{session.folds[0]['id']}/originals")[1]["text"] == OUTPUT
    assert prompts(session) == [1000]


def test_dsh_numbers_packed_chunks_and_drops_what_a_blank_replaces(bring):
    chunks = dsh("text-chunks", {"texts": ["a", "b", "c"]})
    blank = dsh_user("", op={"op": "replace", "start": 8, "end": 8})
    assert bring([*dsh_log(0), chunks, dsh_user("Gone"), dsh_user("Stays"), blank]).texts[4:] == [
        "Stays"
    ]


def test_a_frameworks_own_keys_are_not_the_models(bring):
    call = {"id": "c", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
    extra = {"response": {"model": "deepseek-chat", "usage": {"prompt_tokens": 70}}}
    history = [
        {"role": "user", "content": "List"},
        {"role": "assistant", "tool_calls": [call], "extra": extra},
        {"role": "tool", "content": "a.py", "tool_call_ids": ["c"], "agent": "main"},
        {"role": "exit", "content": "Submitted"},
    ]
    session = bring({"history": history})
    raw = session("GET", "/messages/3")["message"]
    assert raw == {"role": "tool", "content": "a.py", "tool_call_id": "c"}
    assert (len(session.rows), prompts(session)) == (3, [70])


def test_a_bare_list_and_a_stored_completion(bring):
    asked = [{"role": "user", "content": "Hi"}]
    choices = [{"message": {"role": "assistant", "content": "Hello"}}]
    assert bring(json.dumps(asked).encode()).texts == ["Hi"]
    assert bring({"messages": asked, "choices": choices}).texts == ["Hi", "Hello"]
