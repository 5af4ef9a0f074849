import pytest

from tests.dialects import ANTHROPIC, CHAT
from tests.harness import OUTPUT
from tests.transcripts import SAMPLES, Claude, text

TARGETS = pytest.mark.parametrize("target", [CHAT, ANTHROPIC], ids=lambda dialect: dialect.name)


def export(session, target):
    return session("GET", f"/conversation/export?format={target.name}")


def document(wire, session, name):
    return wire.send("GET", f"{session.root}/conversation/export?format={name}").text


@TARGETS
@pytest.mark.parametrize("source", SAMPLES)
def test_any_session_exports_as_a_valid_request(bring, source, target):
    body = export(bring(SAMPLES[source]), target)
    assert target.faults(body["messages"] + target.user("Go on")) == []
    again = bring(body)
    assert (again.report["format"], again.report["tool_calls"]) == (target.name, 1)
    assert {"修复购物车", OUTPUT, "Done."} <= set(again.texts)


@TARGETS
def test_open_calls_and_stray_results_are_made_valid(bring, target):
    log = Claude()
    log.result("lost", "From before the file")
    log.call("a", reply="both")
    log.call("b", reply="both")
    log.user("A reminder", isMeta=True)
    log.result("b")
    messages = export(bring(log), target)["messages"]
    assert target.faults(messages) == []
    assert "From before the file" in str(messages[0])
    assert "This call got no result" in str(messages[2])


def test_a_live_view_exports_in_its_own_format_unchanged(agent, person):
    agent.turn("Apple")
    agent.ask("Banana")
    person.fold(2, 5)
    assert agent.step() == export(person, CHAT)["messages"]


def test_reused_call_ids_are_made_unique_for_anthropic(bring):
    step = CHAT.calls("functions.read:0") + CHAT.results({"functions.read:0": "ok"})
    messages = export(bring({"messages": CHAT.user("Go") + step * 2}), ANTHROPIC)["messages"]
    calls = [message["content"][-1]["id"] for message in messages[1::2]]
    assert calls == ["functions_read_0", "functions_read_0_2"]


def test_images_travel_both_ways(bring):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "QQ=="},
    }
    asked = [{"role": "user", "content": [text("Look"), image]}]
    there = export(bring({"messages": asked}), CHAT)
    assert there["messages"][0]["content"][1]["image_url"]["url"] == "data:image/png;base64,QQ=="
    assert export(bring(there), ANTHROPIC)["messages"] == asked


def test_markdown_has_the_view_and_keeps_output_inside_its_fence(bring, wire):
    log = Claude().turn("Apple").compact("Fruit.")
    log.call("a")
    log.result("a", "```\n# not a heading")
    markdown = document(wire, bring(log), "md")
    assert "## Summary of earlier messages\n\nFruit." in markdown
    assert "````\n```\n# not a heading\n````" in markdown
    assert "source file" not in markdown


def test_a_handoff_has_the_newest_request_and_no_secret(bring, wire):
    session = bring(Claude().turn("Apple").turn("Use sk-Abc123Abc123Abc123Abc", "Nearly there."))
    handoff = document(wire, session, "handoff")
    assert all(said in handoff for said in ("Apple", "Use [redacted]", "Nearly there."))
    assert "search_history" not in handoff
    assert session.folds == []
