import copy
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from contextui_client.connection import Refused
from sessions_app.models import Message, Session
from sessions_app.services import locks
from tests.dialects import ANTHROPIC, CHAT, blocks
from tests.harness import OUTPUT, Agent, Person


def logged(person):
    return [row["text"] for row in person.items("/messages") if row["kind"] == "person"]


def test_an_untouched_history_passes_through_as_the_same_objects(wire, dialect):
    agent = Agent(dialect=dialect)
    agent.ask("Fix it")
    request = agent.work("one", "two")
    assert request is not agent.history
    assert list(map(id, request)) == list(map(id, agent.history))


def test_a_step_sends_only_what_is_new(agent, wire):
    agent.turn("First")
    agent.ask("Second")
    assert wire.sent[-1]["messages"] == [[0, 5], {"role": "user", "content": "Second"}]


def test_an_answer_has_only_the_splices_that_are_new(agent, person, wire, monkeypatch):
    person.call("PATCH", "/settings", {"inject_into_messages": False})
    for request in ("First", "Second", "Third"):
        agent.turn(request)
    person.fold(3, 5, "The first was done.")
    agent.ask("Fourth")
    person.fold(5, 7, "The second was done.")
    answers, api = [], wire.api
    monkeypatch.setattr(wire, "api", lambda *call: answers.append(api(*call)) or answers[-1])
    agent.step()
    assert [(answer["kept"], len(answer["splices"])) for answer in answers] == [(1, 1), (2, 0)]
    assert len(agent.summaries) == 2


def test_a_step_makes_as_many_queries_in_a_long_history(agent, django_assert_max_num_queries):
    for number in range(30):
        agent.turn(f"Request {number}")
    agent.ask("Go on")
    with django_assert_max_num_queries(6 + 3 * locks.are_shared()):
        agent.work()


def test_a_harness_that_changes_its_system_prompt_resends_only_that(agent, person, wire):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5, "Done before.")
    agent.history[0] = {"role": "system", "content": "It is noon."}
    request = agent.step()
    assert wire.sent[-2]["messages"] == [agent.history[0], [1, 6]]
    assert request[0]["content"] == "It is noon."
    assert len(agent.summaries) == 1


def test_a_repeated_message_is_logged_again(agent, person):
    for _ in range(3):
        agent.turn("continue")
    agent.restart()
    agent.ask("continue")
    assert logged(person) == ["continue"] * 4


def test_a_fold_lies_dormant_after_a_rewind_and_wakes_when_its_messages_return(agent, person):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5)
    agent.step()
    full, agent.history = agent.history, agent.history[:4]
    assert agent.step()[1:] == full[1:4]
    agent.history = full
    agent.step()
    assert len(agent.summaries) == 1
    assert logged(person) == ["First", "Second"]


def test_a_fold_queued_for_messages_that_are_rewound_fails_with_the_reason(agent, person):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5)
    del agent.history[2:]
    agent.step()
    assert person.folds[0]["status"] == "failed"
    assert "no longer in the harness's history" in person.folds[0]["reason"]


def test_a_harness_that_compacts_by_itself_leaves_the_originals_in_the_log(agent, person):
    agent.turn("First")
    agent.ask("Second")
    agent.history[1:5] = CHAT.user("The harness's own summary")
    agent.step()
    assert "First" not in [row["text"] for row in person.rows]
    assert person.items("/messages?search=first")[0]["text"] == "First"


def test_the_person_may_quote_our_summary_to_the_letter(agent, person):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5, "Done before.")
    agent.step()
    [summary] = agent.summaries
    assert agent.ask(summary)[-1]["content"] == summary
    assert person.rows[-1]["kind"] == "person"


def test_a_request_carried_into_a_new_session_does_not_double_the_injection(agent, person, wire):
    agent.turn("First")
    person.write("Use tabs", pinned=True)
    person.fold(3, 5, "Done before.")
    fork = Agent("fork")
    fork.history = agent.ask("Second")
    fork.step()
    assert fork.text.count("Use tabs") == 1
    kinds = [row["kind"] for row in Person(wire.api, "fork").rows]
    assert kinds == ["system", "person", "summary", "injection", "person"]


def test_moving_cache_marks_are_sent_and_are_no_change(wire, person):
    agent, mark = Agent(dialect=ANTHROPIC), {"cache_control": {"type": "ephemeral"}}

    def step_with_mark(text):
        agent.history += ANTHROPIC.user(text)
        marked = {"role": "user", "content": [{"type": "text", "text": text, **mark}]}
        return agent.ctx.before_step([*agent.history[:-1], marked])

    step_with_mark("First")
    agent.history += ANTHROPIC.calls("a") + ANTHROPIC.results({"a": OUTPUT})
    request = step_with_mark("Second")
    assert str(request).count("cache_control") == 1
    assert request[-1]["content"][0]["cache_control"] == mark["cache_control"]
    assert logged(person) == ["First", "Second"]
    assert blocks(request[1], "thinking")


def signatures(request):
    return [block["signature"] for message in request for block in blocks(message, "thinking")]


def test_thinking_bound_to_the_old_prefix_is_dropped_once(wire, person):
    agent = Agent(dialect=ANTHROPIC, model="claude-opus-5-5")
    agent.turn("First")
    agent.ask("Second")
    agent.work()
    fold = person.fold(1, 4)
    folded = copy.deepcopy(agent.step())
    assert signatures(folded) == []
    assert agent.work()[: len(folded)] == folded
    assert signatures(agent.request) == ["call3"]
    person.undo(fold)
    assert signatures(agent.step()) == ["call1", "call2"]


def test_older_claude_models_keep_their_thinking(wire, person):
    agent = Agent(dialect=ANTHROPIC, model="claude-sonnet-4-5")
    agent.turn("First")
    agent.ask("Second")
    agent.work()
    person.fold(1, 4)
    assert signatures(agent.step()) == ["call2"]


def test_thinking_in_a_history_that_is_new_to_us_stays(wire):
    agent = Agent(dialect=ANTHROPIC)
    agent.history += ANTHROPIC.user("Go") + ANTHROPIC.calls("a") + ANTHROPIC.results({"a": "ok"})
    assert agent.step(system="Be brief.", tools=[{"name": "read"}]) == agent.history


def test_reasoning_content_of_a_kept_message_is_sent_back_unchanged(agent, person):
    agent.turn("First")
    agent.ask("Second")
    agent.work()
    person.fold(2, 5)
    assert agent.step()[-2] == CHAT.calls("call2")[0]


def test_the_system_prompt_and_tools_are_shown_and_counted_and_sent_once(wire, person):
    agent, apart = Agent(dialect=ANTHROPIC), {"system": "x" * 400, "tools": [{"name": "read"}]}
    agent.history += ANTHROPIC.user("Hi")
    agent.step(**apart)
    agent.step(**apart)
    shown = person("GET", "/conversation")
    assert [row["kind"] for row in shown["preamble"]] == ["tools", "system"]
    assert shown["total_tokens"] == sum(row["tokens"] for row in shown["items"] + shown["preamble"])
    assert "system" not in wire.sent[-1]


def test_reported_usage_corrects_the_meter(agent, person):
    agent.ask("Hello")
    agent.history += CHAT.answer("x" * 400) + CHAT.user("y" * 400)
    usage = {"prompt_tokens": 5000, "prompt_tokens_details": {"cached_tokens": 4000}}
    agent.step(usage=usage)
    added = sum(row["tokens"] for row in person.rows[2:])
    assert person("GET", "/meter")["tokens"] == 5000 + added
    assert person.items("/steps")[-1]["usage"]["cached"] == 4000


def test_a_second_client_displaces_the_first(wire, person, warnings):
    first = Agent()
    first.turn("First")
    person.inject("A rule")
    first.ask("Second")
    second = Agent()
    second.ask("Mine now")
    assert first.work() == first.history
    assert first.work() == first.history
    assert len(warnings()) == 1
    assert "taken over" in warnings()[0]
    assert person.rows[-1]["text"] == "Mine now"


def test_a_deleted_session_comes_back_with_the_next_step(agent, person):
    agent.turn("First")
    person("DELETE")
    assert not Message.objects.exists()
    agent.ask("Second")
    assert logged(person) == ["First", "Second"]


def test_broken_unicode_and_nul_come_back_exactly(agent, person):
    agent.turn("a\0b \ud83d", output="\udc80\0" + OUTPUT)
    before = copy.deepcopy(agent.ask("Next"))
    fold = person.fold(2, 5)
    agent.history = agent.step()
    person.undo(fold)
    assert agent.step() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "gemini"}, "the formats are openai-chat"),
        ({"messages": [{"content": "x"}]}, "Message 1 is not in the openai-chat format"),
        ({"messages": ANTHROPIC.calls("a")}, 'use format "anthropic"'),
        ({"messages": [{"role": "assistant", "tool_calls": [3]}]}, "not an object"),
        ({"messages": ["text"]}, "messages.0"),
        ({"messages": [[0, 3]]}, "lies outside"),
        ({"about": {"window": -1}}, "about.window"),
        ({"phase": "later"}, "phase"),
    ],
)
def test_a_bad_step_is_refused_with_its_cause_and_stores_nothing(person, change, cause):
    with pytest.raises(Refused, match=f"422.*{cause}"):
        person("POST", "/step", {"format": "openai-chat", "writer": "w", "messages": []} | change)
    assert not Session.objects.exists()


def test_a_session_keeps_its_format(agent, person):
    agent.ask("Hi")
    with pytest.raises(Refused, match=r"409.*in the openai-chat format"):
        person("POST", "/step", {"format": "anthropic", "writer": "w", "messages": []})


def test_switching_management_off_keeps_folds_and_holds_the_rest(agent, person):
    agent.turn("First")
    agent.turn("Second")
    agent.ask("Third")
    person.fold(2, 5)
    agent.step()
    held = person.fold(4, 7)
    person.set(enabled=False)
    agent.answer("Done.")
    agent.ask("Fourth")
    assert (len(agent.summaries), agent.injection, person.status(held)) == (1, "", "queued")
    assert person.rows[-1]["text"] == "Fourth"
    person.set(enabled=True)
    agent.step()
    assert (person.status(held), len(person.records)) == ("done", 2)


def test_a_new_session_looks_up_only_the_messages_that_it_brings(agent, person):
    agent.turn("First")
    agent.ask("Second")
    person.fold(2, 5, "Done before.")
    fork = Agent("fork")
    fork.history = agent.step()
    with CaptureQueriesContext(connection) as queries:
        fork.step()
    asked = [query["sql"] for query in queries if re.search('WHERE.*"written"', query["sql"])]
    assert asked
    assert all('"digest" IN' in statement for statement in asked)
    assert Person(person.call, "fork").rows[1]["kind"] == "summary"
