"""A request is counted once, however many logs repeat it."""

from datetime import UTC, datetime

from tests.dialects import ANTHROPIC
from tests.harness import Agent
from tests.transcripts import Claude, text


def requests(wire):
    return wire.api("GET", "/costs")["total"]["requests"]


def test_importing_again_or_an_older_copy_adds_nothing(wire, bring):
    log = Claude().turn("First")
    older = list(log)
    for lines in (older, log.turn("Second"), log, older):
        bring(list(lines))
    assert requests(wire) == 4


def test_a_fork_counts_what_is_its_own_and_the_rest_once_its_parent_is_deleted(wire, bring):
    parent = bring(Claude("a").turn("First"))
    bring(Claude("b").turn("First").turn("Second"))
    bring(Claude("c").turn("First"))
    assert requests(wire) == 4
    parent("DELETE")
    assert requests(wire) == 4


def test_equal_figures_of_another_reply_are_another_request(wire, bring):
    for name in "ab":
        (log := Claude(name)).user("Hi")
        log.reply(text("Hello."), reply=f"reply {name}")
        bring(log)
    assert requests(wire) == 2


def test_a_live_session_and_its_log_are_one(wire, bring):
    agent = Agent("c1", ANTHROPIC, model="claude-fable-5")
    agent.history += ANTHROPIC.user("Hi")
    agent.step(at=datetime(2026, 3, 1, 10, tzinfo=UTC))
    agent.answer("Hello.", usage={"input_tokens": 10, "cache_read_input_tokens": 990})
    (log := Claude()).user("Hi")
    log.reply(text("Hello."))
    log.user("And without contextui")
    log.reply(text("Hello again."), prompt=1100)
    bring(log)
    [line] = wire.api("GET", "/costs?by=session")["items"]
    assert (line["name"], line["requests"]) == ("c1", 2)
    assert [session["id"] for session in wire.api("GET", "/sessions")["items"]] == ["c1"]
    wire.api("DELETE", "/sessions/c1")
    assert wire.api("GET", "/sessions")["items"] == []


def test_a_rewound_reply_was_paid_for_and_a_compaction_saves_us_nothing(wire, bring):
    log = Claude().turn("First")
    log.user("Wrong")
    log.reply(text("Taken back."), prompt=2100)
    log.user("Right", under="u4")
    log.reply(text("Kept."), prompt=2200)
    session = bring(log.compact("We did things.").turn("Third"))
    assert requests(wire) == 6
    assert session("GET", "/savings")["saved_usd"] == 0
