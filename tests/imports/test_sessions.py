"""Working with an imported session, and importing it again."""

import pytest

from sessions_app.models import Job
from sessions_app.services.imports import storing
from sessions_app.services.step import steps
from tests.dialects import CHAT
from tests.harness import INJECTION, OUTPUT, SUMMARY, Agent, Person
from tests.transcripts import SAMPLES, Claude, text


@pytest.fixture
def log():
    return Claude().turn("Apple").turn("Banana").turn("Cherry")


def test_a_fold_and_its_undo_apply_at_once(bring, log):
    session = bring(log)
    before, seen = session.texts, session("GET")["last_seen"]
    fold = session.fold(1, 4)
    assert fold["status"] == "done"
    assert fold["tokens_after"] == session("GET")["tokens"] < fold["tokens_before"]
    assert session.texts[0].startswith(SUMMARY)
    assert session.texts[1:] == before[4:]
    session.undo(fold)
    assert (session.texts, session("GET")["last_seen"]) == (before, seen)


def test_a_handoff_applies_at_once(bring, log):
    session = bring(log)
    session("POST", "/windows")
    assert session("GET")["window_number"] == 2
    assert "Handoff to window 2" in session.texts[0]


def test_nothing_is_injected_until_the_person_changes_the_injection(bring, log):
    session = bring(log)
    session("PATCH", f"/records/{session.records[0]['id']}", {"pinned": True})
    assert "injection" not in session.kinds
    session.inject("Use tabs.")
    [block] = [text for text in session.texts if text.startswith(INJECTION)]
    assert "Use tabs." in block
    bring(Claude("other").turn("Plum")).write("Never push.", pinned=True)
    assert any("Never push." in text for text in session.texts)


def test_the_autopilot_leaves_it_alone_and_no_model_is_asked(bring, wire, log, settings):
    settings.SUMMARY_URL = "http://127.0.0.1:9/v1"
    wire.api("PATCH", "/settings", {"context_limit": 1000})
    session = bring(log)
    session.fold(1, 4, "Apples.")
    assert len(session.folds) == 1
    assert len(session.rows) == 9
    assert not Job.objects.exists()


def test_importing_again_adds_only_what_is_new_and_keeps_the_persons_work(bring, log):
    session = bring(log)
    session.fold(1, 4, "Apples.")
    _, banana, apple = session.records
    session("PATCH", f"/records/{apple['id']}", {"pinned": True})
    session("DELETE", f"/records/{banana['id']}")
    before = session.rows
    assert bring(log).report["added"] == 0
    again = bring(log.turn("Date")).report
    assert (again["id"], again["added"], again["messages"]) == ("c1", 4, 16)
    assert session.texts[0].endswith("Apples.")
    assert [row["id"] for row in session.rows[: len(before)]] == [row["id"] for row in before]
    records = [(record["summary"], record["pinned"]) for record in session.records]
    assert records == [("Apple", True), ("Date", False), ("Cherry", False)]
    assert session.items(f"/steps/{session('GET')['revision']}")[0]["text"] == session.texts[0]


def test_a_reply_that_was_half_written_is_one_request(bring, log):
    log.user("Date")
    log.reply(text("Let me look."), "last")
    session = bring(log)
    session.fold(1, 4, "Apples.")
    log.call("t", "last")
    bring(log)
    assert session("GET", "/requests")["count"] == 7


def test_an_older_copy_takes_nothing_away(bring, log):
    session = bring(log)
    bring(log[:4])
    assert len(session.rows) == 12


def test_a_turn_that_was_under_way_gets_its_record_finished(bring, log):
    session = bring(log[:2])
    bring(log)
    assert [record["description"] for record in session.records] == ["Done."] * 3


def test_a_reply_that_was_half_written_is_shown_once(bring):
    log = Claude()
    log.user("Apple")
    log.reply(text("One"), reply="r")
    session = bring(log)
    log.reply(text("Two"), reply="r")
    bring(log)
    assert session.texts == ["Apple", "One\nTwo"]


def test_a_compaction_that_the_person_undid_stays_undone(bring, log):
    session = bring(log.compact("Fruit."))
    session.undo(session.folds[0])
    bring(log.turn("Date"))
    assert (len(session.folds), len(session.rows)) == (1, 16)


def test_an_import_that_was_cut_short_is_finished_by_the_next(bring, log, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(storing, "_finish", lambda *_: 1 / 0)
        bring(log.compact("Fruit."))
    session = bring(log)
    assert (session.texts, len(session.items("/messages"))) == (["Fruit."], 13)
    assert len(session.records) == 3


def test_a_session_stays_as_it_was_when_more_of_it_is_cut_short(bring, log, monkeypatch):
    session = bring(log)
    before = session.texts, session.items("/steps")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(storing, "_finish", lambda *_: 1 / 0)
        bring(log.turn("Quince"))
    assert (session.texts, session.items("/steps")) == before
    assert session.fold(1, 4, "Folded.")["status"] == "done"
    assert "Quince" in bring(log).texts


def test_an_import_whose_steps_another_process_discarded_is_refused(bring, log, monkeypatch):
    bring(log)
    finish = storing._finish

    def overtaken(state, timeline):
        steps.untaken(state.session).delete()
        finish(state, timeline)

    with monkeypatch.context() as patch, pytest.raises(ValueError, match="Import it again"):  # noqa: PT012
        patch.setattr(storing, "_finish", overtaken)
        bring(log.turn("Quince"))
    assert "Quince" in bring(log).texts


def test_lists_without_an_id_are_one_session_only_while_they_agree(bring):
    messages = SAMPLES["openai-chat"]["messages"]
    first = bring({"messages": messages[:2]}).report["id"]
    assert bring({"messages": messages}).report["id"] == first
    other = [*messages[:-1], {"role": "assistant", "content": "Another run."}]
    assert bring({"messages": other}).report["id"] == f"{first}-2"


def test_another_conversation_under_the_same_id_is_another_session(bring, log):
    bring(log)
    assert bring(Claude().turn("Plum")).report["id"] == "c1-2"


def test_a_live_session_with_the_same_id_is_left_alone(bring, agent, person):
    agent.turn("Live")
    before = person.rows
    assert bring(Claude("s").turn("Saved")).report["id"] == "s-imported"
    assert bring(Claude("s", isSidechain=True).turn("Child")).report["parent"] == "s-imported"
    assert person.rows == before


def test_a_harness_that_resumes_it_gets_the_id_and_none_of_the_edits(bring, wire, warnings, log):
    bring(log).fold(1, 4)
    assert len(Agent("c1").ask("Live")) == 2
    assert len(Person(wire.api, "c1-imported").folds) == 1
    assert bring(log.turn("Date")).report["id"] == "c1-imported"
    assert warnings() == []


def test_the_autopilot_leaves_it_alone(bring, wire):
    history = Agent().history + CHAT.user("Go")
    for number in range(60):
        history += CHAT.calls(f"c{number}", tool="run") + CHAT.results({f"c{number}": OUTPUT})
    session = bring({"messages": history})
    wire.api("PATCH", "/settings", {"autopilot": "saver"})
    session.set(autopilot="saver")
    assert session.folds == []


def test_choosing_a_mode_begins_no_injection(bring, agent, person):
    agent.turn("Apple")
    person.write("Use tabs", pinned=True)
    session = bring(Claude().turn("Banana"))
    session.set(autopilot="saver")
    assert "injection" not in session.kinds
