import pytest

from contextui_client.connection import Refused
from sessions_app.models import Session
from sessions_app.services import states
from tests.dialects import CHAT
from tests.harness import Agent, Person


def summaries(person):
    return [record["summary"] for record in person.records]


def spans(person):
    ranges = [record["range"] for record in person.records]
    return [found and (found["first_position"], found["last_position"]) for found in ranges]


@pytest.fixture
def written(agent, person):
    agent.ask("Start")
    return {name: person.write(name)["id"] for name in "abcd"}


def test_each_turn_gets_one_record_in_every_format(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.turn("Fix the parser", "It is fixed.")
    agent.ctx.after_turn(agent.history)
    agent.ask("Run the tests")
    agent.work()
    agent.ask("Stop")
    assert [(r["summary"], r["description"]) for r in person.records] == [
        ("Run the tests", "Interrupted after 1 tool call: read."),
        ("Fix the parser", "It is fixed."),
    ]


def test_text_that_the_harness_injects_starts_no_turn(agent, person):
    agent.ask("Fix it")
    agent.ask("<system-reminder>Mind the todo list</system-reminder>")
    agent.answer("Fixed.")
    assert summaries(person) == ["Fix it"]


def test_a_regenerated_answer_updates_its_record(agent, person):
    agent.turn("Fix it", "First try.")
    agent.history.pop()
    agent.step()
    agent.answer("Second try.")
    assert [record["description"] for record in person.records] == ["Second try."]


def test_a_range_shrinks_to_what_survives_a_fold(agent, person):
    agent.turn("One")
    agent.turn("Two")
    agent.ask("Three")
    assert spans(person) == [(6, 9), (2, 5)]
    fold = person.fold(2, 8)
    agent.step()
    assert spans(person) == [(3, 3), None]
    person.undo(fold)
    agent.step()
    assert spans(person) == [(6, 9), (2, 5)]


def test_delete_and_fold_is_still_queued_after_a_restart(agent, person):
    agent.turn("One")
    agent.ask("Two")
    [fold] = person("DELETE", f"/records/{person.records[0]['id']}?fold=true")["folds"]
    states.forget(Session.objects.get().pk)
    assert (person.records, person.status(fold)) == ([], "queued")
    agent.step()
    assert (len(agent.summaries), agent.injection) == (1, "")


def test_a_record_stays_if_its_range_cannot_be_folded(agent, person, written):
    with pytest.raises(Refused, match="None of this record's messages"):
        person("DELETE", f"/records/{written['a']}?fold=true")
    assert len(person.records) == 4


def test_the_cap_removes_the_oldest_record_that_nobody_touched(agent, person):
    for name in "abcde":
        agent.turn(name)
    ids = {record["summary"]: record["id"] for record in person.records}
    person.set(max_records_per_session=5)
    person("POST", f"/records/{ids['a']}/move", {"before": ids["e"]})
    person("PATCH", f"/records/{ids['b']}", {"pinned": True})
    person("PATCH", f"/records/{ids['c']}", {"description": "Mine"})
    agent.turn("f")
    assert summaries(person) == list("afecb")


def test_a_long_history_gets_records_for_its_newest_turns(agent, person, wire):
    wire.api("PATCH", "/settings", {"max_records_per_session": 2})
    for name in "abcd":
        agent.history += CHAT.user(name) + CHAT.answer("Done.")
    agent.ask("e")
    assert summaries(person) == list("dc")


def test_an_equal_automatic_record_refreshes_the_earlier_one(agent, person):
    agent.turn("Same")
    agent.turn("Other")
    earlier = person.records[-1]
    agent.turn("Same")
    person.write("Other")
    assert summaries(person) == ["Other", "Other", "Same"]
    assert person.records[-1]["id"] == earlier["id"]
    assert Session.objects.get().records.latest("created", "id").summary == "Other"
    assert person.records[-1]["created"] > earlier["created"]


@pytest.mark.parametrize(
    ("named", "result"), [("dcba", "dcba"), ("cab", "cabd"), ("db", "adbc"), ("c", "cabd")]
)
def test_records_that_an_order_does_not_name_keep_theirs(person, written, named, result):
    person("PUT", "/records/order", {"ids": [written[name] for name in named]})
    assert summaries(person) == list(result)


def test_a_dragged_record_lands_beside_its_neighbour_and_new_ones_at_the_bottom(person, written):
    person("POST", f"/records/{written['a']}/move", {"after": written["c"]})
    person.write("e")
    assert summaries(person) == list("bcade")


def test_search_looks_in_both_fields_and_any_script(person, written):
    person.write("修复登录问题", description="100% Done")
    assert person("GET", "/records?search=%E7%99%BB%E5%BD%95+done")["count"] == 1
    assert person("GET", "/records?search=%25")["count"] == 1
    assert [r["summary"] for r in person.items("/records?offset=1&limit=2")] == ["b", "c"]


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "/records", {"summary": "x" * 401}, "422.*At most 400 characters; this has 401"),
        ("POST", "/records", {"summary": " "}, "422.*Write a summary"),
        ("POST", "/records", {"summary": "x", "global": True}, "422.*global"),
        ("PUT", "/records/order", {"ids": [10**30]}, "404.*no record"),
        ("PUT", "/records/order", {"ids": []}, "422.*at least one"),
        ("PATCH", f"/records/{10**30}", {"summary": "x"}, "404.*no record"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(person, written, method, path, body, cause):
    with pytest.raises(Refused, match=cause):
        person(method, path, body)
    assert summaries(person) == list("abcd")


def test_clearing_takes_pins_only_when_asked_and_touches_nothing_else(person, written, wire):
    Agent("other").turn("Elsewhere")
    other = Person(wire.api, "other")
    person("PATCH", f"/records/{written['a']}", {"pinned": True})
    person.inject("Custom")
    assert person("GET", "/records/counts") == {"records": 3, "pins": 1}
    assert person("DELETE", "/records") == {"records": 3, "pins": 0}
    assert (summaries(person), summaries(other)) == (["a"], ["Elsewhere"])
    assert wire.api("DELETE", "/records?pins=true") == {"records": 1, "pins": 1}
    assert person.records == other.records == []
    assert (person("GET", "/injection")["text"], len(person.rows)) == ("Custom", 2)


def test_a_stale_version_overwrites_nothing(agent, person):
    agent.turn("Hello")
    record = person.write("Mine", pinned=True)
    person("PATCH", f"/records/{record['id']}", {"summary": "New", "version": record["version"]})
    for path in (f"/sessions/s/records/{record['id']}", f"/pins/{record['id']}"):
        with pytest.raises(Refused, match=r"409.*changed elsewhere"):
            person.call("PATCH", path, {"summary": "Stale", "version": record["version"]})
    assert person.records[0]["summary"] == "New"


@pytest.mark.parametrize("fold", ["false", "true"])
def test_a_restored_record_has_its_rank_range_and_pin(agent, person, fold):
    for request in ("One", "Two", "Three"):
        agent.turn(request)
    first, second, third = (record["id"] for record in person.records)
    person("PUT", "/records/order", {"ids": [third, first, second]})
    person("PATCH", f"/records/{first}", {"pinned": True})
    before = person.records
    person("DELETE", f"/records/{first}?fold={fold}")
    person("POST", f"/records/{first}/restore")
    assert (person.records, person("GET", "/meter")["queued"]) == (before, 0)
    with pytest.raises(Refused, match="no longer be restored"):
        person("POST", f"/records/{first}/restore")
