"""What today's agents write."""

import json
from compression import zstd
from pathlib import Path

import pytest

from sessions_app.services.imports import files
from tests import referees
from tests.harness import OUTPUT
from tests.transcripts import (
    CODEX,
    SAMPLES,
    Claude,
    Gemini,
    OpenCode,
    Pi,
    codex,
    codex_says,
    saved,
    text,
)

TURN = ["person", "assistant", "result", "assistant"]
SHARED = Path(__file__).parents[3] / "shared" / "more-transcripts"
CLEARED = "[Old tool result content cleared]"


def spent(session):
    total = session.call("GET", f"/costs?session={session.report['id']}")["total"]
    return [total[name] for name in ("requests", "input", "cache_write", "output")]


def remind(log, words, role):
    rendered = [{"content": f"<system-reminder>\n{words}\n</system-reminder>"}]
    log.line("attachment", attachment={"type": "novel"}, rendered=rendered, renderedRole=role)


def test_claude_code_brings_its_system_prompt_tools_and_reminders_as_they_were_sent(bring):
    log, shape = Claude(), {"system": [text("You are Claude.")], "tools": [{"name": "Read"}]}
    log.user("Fix it")
    remind(log, "It is Monday.", "system")
    remind(log, "Contents of /shop/CLAUDE.md: Use tabs.", "user")
    remind(log, "You run on Linux.", "system")
    log.reply(text("Fixed."), requestRef="r1")
    for number, used in enumerate([{"system": "Write a title."}, shape]):
        log.insert(1, {"type": "api-request", "id": f"r{number}", "shapeHash": f"h{number}"})
        log.insert(1, {"type": "api-request-shape", "shapeHash": f"h{number}", "shape": used})
    session = bring(log)
    tools, system = session("GET", "/conversation")["preamble"]
    assert ("Read" in tools["text"], system["text"]) == (True, "You are Claude.")
    assert session.kinds == ["person", "context", "system", "assistant"]
    assert "Use tabs." in session.texts[1]
    assert session.texts[2] == "It is Monday.\n\nYou run on Linux."
    exported = session("GET", "/conversation/export?format=anthropic")
    assert not list(referees.Anthropic().rules(exported["messages"][:-1]))


def test_without_logged_requests_claude_codes_snapshot_serves(bring):
    log = Claude()
    log.user("Fix it")
    files = [{"path": "/shop/CLAUDE.md", "type": "Project", "content": "Use tabs."}]
    log.line("attachment", attachment={"type": "instructions", "files": files})
    log.line("attachment", attachment={"type": "prompt_snapshot", "systemPrompt": ["Be", "brief."]})
    session = bring(log)
    assert session("GET", "/conversation")["preamble"][0]["text"] == "Be\n\nbrief."
    assert "Contents of /shop/CLAUDE.md:\n\nUse tabs." in session.texts[1]


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("claude-code", {"type": "api-request-blob", "message": {"role": "user", "content": "A"}}),
        ("claude-code", {"type": "next-years", "count": 1}),
        ("codex", codex("world_state", full=True)),
        ("codex", codex("next_years", count=1)),
        ("dsh", {"type": "workspace/changes", "data": {}}),
        ("dsh", {"type": "next/years", "data": {}}),
        ("pi", {"type": "next_years", "count": 1}),
        ("gemini-cli", {"$nextYears": 1}),
    ],
)
def test_a_line_without_conversation_is_no_fault(bring, source, line):
    session = bring([*SAMPLES[source], line])
    assert (session.report["skipped"], session.kinds) == (0, TURN)


def test_codex_has_its_instructions_once_and_another_agents_words_as_text(bring):
    sealed = {"type": "encrypted_content", "encrypted_content": "gAAAA" * 99}
    told = {"author": "/root/help", "recipient": "/root"}
    content = [{"type": "input_text", "text": "Counted."}, sealed]
    log = [CODEX[0], codex_says("developer", "You are Codex."), *CODEX[1:]]
    log.append(codex("response_item/agent_message", content=content, **told))
    session = bring([*log, codex("inter_agent_communication", content="Nine beans.", **told)])
    assert session("GET", "/conversation")["preamble"] == []
    assert session.kinds == ["system", *TURN, "context", "context"]
    assert session.texts[-2:] == ["Counted.\n(encrypted)", "Nine beans."]


def test_pi_follows_its_branch_and_pays_for_what_was_left(bring):
    log = Pi().turn("First").turn("Taken back").turn("Second", under="e4")
    log.says("user", text("Stop")).reply(text("Half a"), "aborted")
    log.entry("message", message={"role": "bashExecution", "command": "ls", "output": "a.py"})
    session = bring(log.entry("session_info", name="Mine"))
    assert session.kinds == [*TURN, *TURN, "person", "context"]
    assert (session.texts[4], session.finds("Taken back")) == ("Second", ["Taken back"])
    assert (session("GET")["title"], spent(session)) == ("Mine", [7, 70, 630, 140])


def test_a_compaction_by_pi_keeps_its_newest_turn(bring):
    log = Pi().turn("Apple").turn("Banana")
    session = bring(log.entry("compaction", summary="Of apples.", firstKeptEntryId="e5"))
    assert (session.kinds, session.texts[1]) == (["summary", *TURN], "Banana")
    session.undo(session.folds[0])
    assert session.kinds == TURN * 2


def test_pis_system_messages_patch_its_prompt_and_tools(bring):
    tools = [{"name": "read"}, {"name": "write"}]
    log = Pi().says("system", sections={"a": "Be brief.", "b": "Old."}, toolsAdded=tools)
    log.turn("Apple").says("system", sections={"b": None, "c": "New."}, toolsRemoved=tools[1:])
    session = bring(log.turn("Banana"))
    tools, system = (row["text"] for row in session("GET", "/conversation")["preamble"])
    assert (json.loads(tools), system) == ([{"name": "read"}], "Be brief.\n\nNew.")
    assert session.kinds == TURN * 2


def test_pis_context_edits_shape_the_view_and_its_side_requests_are_paid_for(bring):
    log = Pi().turn("Apple").turn("Banana")
    log.entry("context_edit", targetId="e3", replacement={"content": "Short."})
    log.entry("context_edit", targetId="e5", replacement={"content": "Cherry"})
    log.entry("context_edit", targetId="e8", replacement=None)
    log.entry("usage", kind="cache_warm", model="claude-fable-5", usage={"input": 7, "output": 1})
    session = bring(log)
    assert (session.texts[2], session.texts[4], len(session.texts)) == ("Short.", "Cherry", 7)
    assert spent(session) == [5, 47, 360, 81]
    session = bring(log.entry("compaction", summary="Of apples.", firstKeptEntryId="e5"))
    assert (session.texts[1], spent(session)) == ("Cherry", [5, 47, 360, 81])


def test_opencode_prunes_compacts_and_reverts(bring):
    log = OpenCode().turn("Apple").turn("Banana", compacted=1772359206500)
    log.says("user", text("Cherry"), text("Its file's text") | {"synthetic": True})
    log.says("user", {"type": "compaction", "tail_start_id": "m3"})
    log.reply(text("Of apples."), summary=True).turn("Taken back")
    session = bring(log.exported(revert={"messageID": "m9"}))
    assert session.kinds == ["summary", *TURN, "person", "context"]
    assert (session.texts[1], session.texts[3]) == ("Banana", CLEARED)
    assert spent(session) == [7, 70, 630, 140]


def test_gemini_cli_rewinds_masks_and_compresses(bring):
    log = Gemini().turn("Apple").turn("Taken back")
    log.append({"$rewindTo": "g6"})
    log.turn("Banana")
    masked = [{"functionResponse": {"id": "c12", "response": {"output": "Masked."}}}]
    old = [entry["id"] for entry in log if "id" in entry]
    log.append({"$patch": {"updates": [{"id": "g15", "content": masked}]}})
    log.says("user", [{"text": "<state_snapshot>Of apples.</state_snapshot>"}])
    log.says("gemini", [{"text": "Got it. Thanks for the additional context!"}])
    log.says("user", [{"text": "Banana"}])
    log.says("gemini", [{"functionCall": {"id": "c12", "name": "read"}}])
    log.says("user", masked).says("gemini", [{"text": "Done."}])
    session = bring([*log, {"$patch": {"removeIds": old}}])
    assert (session.kinds, session.texts[3]) == (["summary", *TURN], "Masked.")
    assert [record["summary"] for record in session.records] == ["Banana", "Apple"]
    assert spent(session)[::3] == [6, 120]


def test_gemini_clis_older_document(bring):
    header, *messages = Gemini().turn("Apple")
    document = header | {"messages": [messages[0], messages[2], messages[4]]}
    assert bring(document).texts[2] == OUTPUT


def test_clines_tool_output_is_not_the_persons(bring):
    details = text("<environment_details>\n# Open tabs\n</environment_details>")
    said = [
        [
            text("<task>\nFix the cart\n</task>"),
            text("\n# task_progress RECOMMENDED\nList"),
            details,
        ],
        [text("[read_file for 'a.ts'] Result:"), text(OUTPUT), details],
        [text("[ERROR] You did not use a tool in your previous response! Please retry."), details],
        [
            text("[attempt_completion] Result:"),
            text("<feedback>\nAnd test it\n</feedback>"),
            details,
        ],
    ]
    reply = {"role": "assistant", "content": [text("<read_file><path>a.ts</path></read_file>")]}
    history = [m for content in said for m in ({"role": "user", "content": content}, reply)]
    session = bring(json.dumps(history).encode())
    assert session.kinds[::2] == ["person", "result", "context", "person"]
    assert [record["summary"] for record in session.records] == [
        "And test it",
        "<task> Fix the cart </task>",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        [{"type": "tool_call", "tool": "ls"}, {"type": "compaction", "summary": "Listed."}],
        [{"type": "event", "timestamp": 1}] * 9 + [{"type": "shell_call", "status": "ok"}],
        [{"kind": "note", "text": "A"}] * 9 + [{"role": "user", "content": "Hi"}],
        [{"type": "user", "message": {"role": "user", "parts": [{"text": "Hi"}]}}],
    ],
)
def test_another_programs_log_is_refused(bring, wire, lines):
    with pytest.raises(ValueError, match="not a transcript in a format that contextui knows"):
        bring(lines)
    assert wire.api("GET", "/sessions")["count"] == 0


def test_a_compressed_log_that_is_cut_off_says_so(bring):
    log = Claude()
    for number in range(200):
        log.turn(f"Request {number}")
    packed = zstd.compress(saved(log))
    report = bring(packed[: len(packed) * 3 // 4]).report
    assert 0 < report["messages"] < 800
    assert report["skipped"] == 1
    assert "the rest of the session is missing" in report["missing"]


@pytest.mark.skipif(not SHARED.exists(), reason="The shared transcripts are not here.")
@pytest.mark.parametrize(
    ("name", "source", "messages"),
    [
        ("pi-large.jsonl", "pi", 914),
        ("gemini-cli.json", "gemini-cli", 21),
        ("opencode-export.json", "opencode", 3),
        ("codex-0146.jsonl", "codex", 21),
        ("claude-code-newer.jsonl", "claude-code", 8),
    ],
)
def test_real_logs_lose_no_line(owner, name, source, messages):
    report = files.import_file(owner, (SHARED / name).read_bytes())[0]
    assert (report.format, report.messages, report.skipped) == (source, messages, 0)
