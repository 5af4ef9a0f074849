"""A preview or a toast states everything that will happen."""

import re

from sessions_app.engine.text import clip_middle
from sessions_app.services import sessions
from sessions_app.services.edits import triage
from sessions_app.services.records import clearing, record_files, records
from tests.dialects import ANTHROPIC
from tests.harness import OUTPUT, Agent


def test_reasoning_that_goes_with_a_fold_is_named_before_and_after(dashboard, person):
    agent = Agent("s", ANTHROPIC, model="claude-opus-5-5")
    for number in range(4):
        agent.history += ANTHROPIC.user(f"Task {number}") + ANTHROPIC.answer(OUTPUT)
        thought = {"type": "thinking", "thinking": "Hmm. " * 400, "signature": f"s{number}"}
        agent.history[-1]["content"] = [thought, {"type": "text", "text": OUTPUT}]
        agent.step()
    agent.ask("More")
    first, last = (row["id"] for row in person.rows[1:3])
    preview = dashboard.text("folds/preview/", first=first, last=last)
    [said] = re.findall(r"lose their reasoning too \([\d,]+ tokens\)", preview)
    assert said in dashboard.post("folds/", first=first, last=last).headers["HX-Trigger"]
    assert "Hmm." not in str(agent.step()[2:])
    assert said in person.folds[0]["reason"]


def test_a_second_trim_counts_what_the_first_left_out():
    once = clip_middle("x " * 20_000, head=2000, tail=2000, item=7)
    twice = clip_middle(once, head=100, tail=100, item=7)
    assert twice == clip_middle("x " * 20_000, head=100, tail=100, item=7)


def test_with_management_off_an_edit_is_said_to_wait(dashboard, worked, wire):
    wire.api("PATCH", "/settings", {"enabled": False})
    assert "waits until you switch" in dashboard.change("folds/", first=2, last=5)


def test_what_the_person_restored_binds_the_model_and_not_them(agent, person, owner):
    for number in range(12):
        agent.turn(f"Read {number}", output=OUTPUT * 8 + str(number))
    found = person("POST", "/triage", {"dry_run": False})
    agent.step()
    person("POST", f"/folds/{found['queued']}/undo")
    agent.step()
    session = sessions.get(owner, "s")
    assert len(triage.dry_run(session).items) == len(found["items"]) > 0
    assert triage.dry_run(session, actor="model").items == []


def test_a_lower_record_cap_says_how_many_go(dashboard, worked):
    assert dashboard.change("settings/", max_records_per_session="1").endswith("deletes: 2.")


def test_the_handoffs_note_cannot_be_edited_in_vain(dashboard, worked):
    assert "<textarea" not in dashboard.text("memory/notes/edit/", path="handoff.md")
    assert dashboard.post("memory/notes/new/", path="handoff.md", text="Mine").status_code == 422


def test_a_session_keeps_the_global_value_that_was_typed_and_an_empty_list(
    dashboard, worked, owner
):
    dashboard.change("settings/", max_injected="9")
    dashboard.change("settings/", max_injected="5", exempt_tools="")
    assert sessions.get(owner, "s").settings == {"max_injected": 5, "exempt_tools": []}


def test_export_clear_and_import_give_back_what_was_there(worked, person, owner, wire):
    session = sessions.get(owner, "s")
    first, second = (person.write(text, pinned=True)["id"] for text in ("One", "Two"))
    records.reorder(session, [first, session.records.last().pk, second])
    wire.api("PUT", "/pins/order", {"ids": [second, first]})

    def held():
        listed = [(r.summary, r.writer, r.chosen, r.turn, r.pinned) for r in session.records.all()]
        return listed, list(owner_pins()), worked.step()

    def owner_pins():
        return session.records.exclude(pin=None).order_by("pin__rank").values_list("summary")

    before, file = held(), record_files.export(session, "json").content.encode()
    for with_pins in (False, True):
        clearing.clear(owner, session, pins=with_pins)
        record_files.import_file(session, file)
        assert held() == before
    Agent("other").ask("Hi")
    assert record_files.import_file(sessions.get(owner, "other"), file).pinned == 0
