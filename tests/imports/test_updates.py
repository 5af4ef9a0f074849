"""Importing files again: unchanged, grown, or after their sessions were deleted."""

import pytest

from sessions_app.formats import transcripts
from sessions_app.models import Session
from sessions_app.services.imports import folders, log_files, updates
from tests.harness import Person
from tests.transcripts import (
    CODEX,
    Claude,
    Gemini,
    OpenCode,
    Pi,
    codex,
    codex_says,
    codex_usage,
    dsh_log,
    saved,
    text,
)

THREAD, FORK, REVERT = (f"{letter * 8}-0000-7000-8000-{letter * 12}" for letter in "abc")


@pytest.fixture
def update(owner, wire, tmp_path):
    """Writes a file, and imports its folder."""

    def update(content=None, name="log.jsonl"):
        if content is not None:
            (tmp_path / name).write_bytes(saved(content))
        done = updates.run(owner, folders.LogFolder(tmp_path).log_files())
        return [session for update in done for session in update.imported]

    return update


@pytest.fixture
def parsed(monkeypatch):
    """The bytes of each text that was parsed."""
    sizes, decode = [], transcripts.decode
    monkeypatch.setattr(transcripts, "decode", lambda t: sizes.append(len(t.data)) or decode(t))
    return sizes


def claude_log():
    log = Claude().turn("Apple").turn("Brought back")
    log.user("Banana", under="u4")
    first = log.call("a", reply="both")
    log.result("a")
    log.call("b", reply="both", under=first)
    log.result("b")
    log.reply({"type": "thinking", "thinking": "Hm.", "signature": "s"}, reply="last")
    log.reply(text("Both read."), reply="last")
    log.turn("Cherry").compact("Of fruit.").turn("Date").turn("Elder")
    return [*log, {"type": "ai-title", "aiTitle": "Fruit"}]


def codex_log():
    log = CODEX.copy()
    for number in range(2, 7):
        log += [codex_says("user", f"Ask {number}"), codex_says("assistant", "Done.")]
        log += [codex_usage(900 * number, total=9000 * number)] * 2
        log += [codex("event_msg/thread_rolled_back", num_turns=1)] if number == 4 else []
    return log


def opencode_lines():
    log = OpenCode().turn("Apple").turn("Banana").turn("Cherry")
    return [log.exported() | {"messages": None}, *log]


GROWING = {
    "claude-code": claude_log(),
    "codex": codex_log(),
    "dsh": [*dsh_log(4), *dsh_log(4)[2:] * 3],
    "pi": Pi().turn("Apple").turn("Brought back").turn("Banana", under="e4").turn("Cherry"),
    "gemini-cli": Gemini().turn("Apple").turn("Banana").turn("Cherry"),
    "opencode": opencode_lines(),
}


def facts(wire, report):
    person, session = Person(wire.api, report.id), Session.objects.get(key=report.id)
    charges = session.charges.order_by("pk").values_list("prompt", "output", "model", "cause")
    rows = [(row["kind"], row["text"], row["tokens"]) for row in person.rows]
    return rows, list(charges), session.tokens, session.title, report.messages, report.tool_calls


@pytest.mark.parametrize("source", GROWING)
def test_line_by_line_a_file_comes_to_what_it_would_at_once(update, wire, parsed, source):
    log = GROWING[source]
    for length in range(1, len(log) + 1):
        reports = update(log[:length])
    assert min(parsed[-6:]) < len(saved(log)) * 2 / 3
    grown = facts(wire, reports[0])
    Session.objects.all().delete()
    assert facts(wire, update(saved(log) + b"\n")[0]) == grown


def test_an_unchanged_file_is_not_read_and_a_grown_one_only_at_its_end(update, wire, parsed):
    log = Claude()
    for number in range(50):
        log.turn(f"Request {number}")
    update(log)
    fold = Person(wire.api, "c1").fold(1, 8, "The first two.")
    parsed.clear()
    assert [(s.messages, s.added) for s in update()] == [(200, 0)]
    assert parsed == []
    assert [(s.messages, s.added) for s in update(log.turn("One more"))] == [(204, 4)]
    assert sum(parsed) < len(saved(log)) / 20
    person = Person(wire.api, "c1")
    assert (len(person.rows), person.status(fold)) == (197, "done")
    assert person.records[0]["summary"] == "One more"


def test_a_file_that_was_rewritten_is_read_whole(update, wire):
    update(Claude().turn("Apple").turn("Banana").turn("Cherry"))
    update(Claude().turn("Apple").turn("Plums!").turn("Cherry").turn("Date"))
    said = [row["text"] for row in Person(wire.api, "c1").rows if row["kind"] == "person"]
    assert said == ["Apple", "Plums!", "Cherry", "Date"]


def test_a_compaction_that_the_harness_goes_back_on_leaves_the_view(update, wire):
    log = Claude().turn("Apple").compact("Of apples.")
    update(log)
    log.user("Banana", under="u4")
    update(log)
    assert [row["text"] for row in Person(wire.api, "c1").rows[::4]] == ["Apple", "Banana"]


def test_a_session_that_a_newer_reader_finds_more_in_stays_one(update, wire):
    log = Claude()
    log.line("attachment", attachment={"type": "date"})
    log.turn("Apple").line("attachment", attachment={"type": "date"})
    log.turn("Banana").compact("Of fruit.")
    update(log)
    for line in (log[0], log[5]):
        line["rendered"] = [{"content": "<system-reminder>\nMonday\n</system-reminder>"}]
    assert [session.id for session in update(log)] == ["c1"]
    assert [row["text"] for row in Person(wire.api, "c1").rows] == ["Of fruit."]


def rollout(thread, *requests, base=None):
    start = base[1] if base else 0
    more = {"history_base": {"thread_id": base[0], "end_ordinal_exclusive": start}} if base else {}
    lines = [
        codex("session_meta", id=thread, timestamp=f"2026-03-0{1 + bool(base)}T10:00Z", **more)
    ]
    for request in requests:
        lines += [codex_says("user", request), codex_says("assistant", f"Did {request}")]
        lines.append(codex_usage(1000 + len(request), total=request))
    return [line | {"ordinal": ordinal} for ordinal, line in enumerate(lines, start)]


def requests_of(wire, key):
    return [row["text"] for row in Person(wire.api, key).rows if row["kind"] == "person"]


def test_a_codex_revert_and_a_fork_go_on_from_their_base(update, wire, tmp_path):
    first = f"rollout-2026-03-01T10-00-00-{THREAD}.jsonl"
    update(rollout(THREAD, "One", "Brought back"), first)
    revert = f"rollout-2026-03-02T10-00-00-{THREAD}_{REVERT}.jsonl"
    update(rollout(THREAD, base=(THREAD, 4)), revert)
    assert requests_of(wire, THREAD) == ["One"]
    update(rollout(THREAD, "Second", base=(THREAD, 4)), revert)
    update(
        rollout(FORK, "Forked on", base=(REVERT, 8)), f"rollout-2026-03-03T10-00-00-{FORK}.jsonl"
    )
    assert requests_of(wire, THREAD) == ["One", "Second"]
    assert requests_of(wire, FORK) == ["One", "Second", "Forked on"]
    assert wire.api("GET", "/sessions")["count"] == 2
    assert wire.api("GET", "/costs")["total"]["requests"] == 4
    assert [source.file.name for source in folders.named(tmp_path / first)] == [revert]


def test_a_rollout_without_its_base_says_what_is_missing(bring):
    report = bring(rollout(FORK, "Forked on", base=(THREAD, 4))).report
    assert f"begins in the rollout {THREAD}, so its start is missing" in report["missing"]


def test_opencodes_database_is_read_a_session_at_a_time(update, tmp_path, parsed):
    file, log = tmp_path / "opencode.db", OpenCode().turn("Apple")
    log.store(file)
    OpenCode().turn("Banana").store(file, "o2")
    assert {(s.id, s.title, s.added) for s in update()} == {("o1", "Apple", 4), ("o2", "Banana", 4)}
    log.turn("Cherry").store(file)
    parsed.clear()
    assert {(s.id, s.added) for s in update()} == {("o1", 4), ("o2", 0)}
    assert len(parsed) == 1


def test_a_deleted_session_stays_so_until_its_file_is_named(update, wire, owner, tmp_path):
    log = Claude().turn("Apple")
    update(log)
    wire.api("DELETE", "/sessions/c1")
    assert update() == update(log.turn("Banana")) == update(log, "copy.jsonl") == []
    assert update(Claude(isSidechain=True, agentId="a1").turn("Look"), "agent.jsonl") == []
    assert wire.api("GET", "/sessions")["count"] == 0
    [named] = updates.run(owner, log_files.of(tmp_path / "log.jsonl", named=True))
    assert named.imported[0].messages == 8
    assert max(session.messages for session in update(log.turn("Cherry"))) == 12


def test_the_log_of_a_deleted_live_session_does_not_bring_it_back(update, wire, agent):
    agent.turn("Apple")
    wire.api("DELETE", "/sessions/s")
    assert update(Claude("s").turn("Apple")) == []
