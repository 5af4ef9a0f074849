"""Long memory in DSH: the model's tools, notices, and each way into a new window."""

import json
from itertools import pairwise

from sessions_app.services.memory.toolsets import CORE, FULL
from tests.harness import Person
from tests.harnesses.dsh import scenes
from tests.harnesses.dsh.dsh import blocks, eventually
from tests.harnesses.dsh.model import OVERFLOW, Refusal, call, say
from tests.harnesses.dsh.scenes import audit, starting, summaries, texts

NOTICE = "[Context notice"
TODOS = [
    {"content": "Write the reader", "status": "completed"},
    {"content": "Ship it", "status": "pending"},
]


def read():
    return [call("read", file_path="notes.txt")]


def handoff(request):
    [text] = [text for text in summaries(request) if text.startswith("Handoff to window")]
    return text


def results(request):
    return [json.dumps(block) for _, block in request if block["type"] == "tool_result"]


def triggers(person):
    return [window["trigger"] for window in person.items("/windows") if window["number"]]


def our_tools(model):
    return {tool["name"] for tool in model.requests[-1]["tools"]} & set(FULL)


def test_model_opens_a_window_and_finds_its_way_back(dsh, person, server, model):
    server.api("PATCH", "/settings", {"summarization_model": "deepseek-v4-pro"})
    dsh.rows = [{"id": "goal-round-driver", "disabled": True}]
    plan = [call("create_goal", objective="Import every file"), call("todo_write", todos=TODOS)]
    request = dsh.ask("Build the importer", plan, read(), read())
    assert not any('"is_error": true' in result for result in results(request))
    model.summary = "## Next Step\nThe model's own words."
    notes = [call("update_notes", notes="The bug is in parse()")]
    request = dsh.ask("Now the tests", notes, [call("new_context")])
    for expected in ("Import every file", "- [pending] Ship it", "The model's own words."):
        assert expected in handoff(request)
    assert "Write the reader" not in handoff(request)
    assert "search_history" in handoff(request)
    assert "Now the tests" in texts(request)
    assert dsh.text.count("The bug is in parse()") == 1
    assert "line 42 of" not in dsh.text
    assert {job["model"] for job in model.summaries} == {"deepseek-v4-pro"}
    scenes.assert_dashboard_is_true(dsh, person)
    assert triggers(person) == ["model"]

    item = person.items("/search?query=line+42+of")[0]["item"]
    search = [call("search_history", query="line 42 of")]
    *_, found, whole = results(dsh.ask("Look", search, [call("history_read_item", item_id=item)]))
    assert str(item) in found
    assert "line 42 of the notes" in found
    assert "line 59 of the notes" in whole

    dsh.drive("fork", child="branch")
    dsh.known.add("branch")
    dsh.reopen()
    dsh.ask("Another way", key="branch")
    assert dsh.text.count("The bug is in parse()") == 1
    dsh.ask("Note it", [call("update_notes", notes="Mine")], key="branch")
    assert person("GET", "/notes/working.md")["text"] == "The bug is in parse()"
    assert Person(server.api, "branch")("GET", "/notes/working.md")["text"] == "Mine"


def test_guard_gives_notice_and_acts_before_dsh_would_compact(dsh, person, server, model):
    """DSH's default window is a million tokens, and it compacts at 678,464."""
    server.api("PATCH", "/settings", {"summarize": False, "max_injected": 0})
    dsh.ask("Hello")
    thousands = (170, 160, 160, 143, 45)
    request = dsh.ask("Read on", *([say("one " * 1000 * n), *read()] for n in thousands))
    full = [blocks(each) for each in model.requests[:-1]]
    assert all(new[: len(old)] == old for old, new in pairwise(full))
    marks = [text.split("Window 1 is ")[1][:3] for text in starting(full[-1], NOTICE)]
    assert marks == ["25%", "50%", "75%", "nea"]
    assert "Hello" in json.dumps(request)
    assert "Read on" in texts(request)
    scenes.assert_dashboard_is_true(dsh, person)
    assert triggers(person) == ["limit"]
    assert max(edit["tokens_before"] for edit in person.folds) > 678_464
    assert person("GET", "/meter")["tokens"] < 60_000
    assert "harness" not in {source for source, *_ in audit(person)}
    dsh.reopen()


def test_overflow_and_compact_each_open_a_window(dsh, person, server, model):
    dsh.work("Read the notes")
    request = dsh.ask("Read them twice", read(), read(), OVERFLOW)
    assert len(results(blocks(model.requests[-2]))) == 3
    assert len(results(request)) == 1
    assert handoff(request).startswith("Handoff to window 2")
    assert "Read them twice" in texts(request)
    scenes.assert_dashboard_is_true(dsh, person)

    dsh.ask("And again", read(), read())
    assert "new window" in dsh.command("/compact")
    request = dsh.ask("Go on")
    assert handoff(request).startswith("Handoff to window 3")
    assert results(request) == []
    scenes.assert_dashboard_is_true(dsh, person)
    assert triggers(person) == ["overflow", "person"]
    dsh.reopen()

    dsh.ask("Too much", read(), read(), OVERFLOW, OVERFLOW, [say("DSH's own words")])
    assert "DSH's own words" in dsh.text
    dsh.work("Once more")
    server.kill()
    assert "Compacted" in dsh.command("/compact")


def test_goal_that_the_person_set_by_command_outlasts_a_handoff(dsh, person, model):
    dsh.work("Look around")
    scenes.settled(person, "Finished: Look around")
    model.script += [read(), read(), [call("new_context")], Refusal("Out of credit")]
    dsh.command("/goal Import every file")
    eventually(lambda: not model.script)
    assert "Import every file" in handoff(dsh.request).split("## ")[1]
    dsh.command("/goal clear")
    dsh.reopen()


def test_sliding_window_clips_a_result_that_fills_it(dsh, person, server):
    server.api("PATCH", "/settings", {"autopilot": "sliding", "target_active_tokens": 2500})
    for turn in range(7):
        request = dsh.work(f"Turn {turn}")
    assert "search_history" in handoff(request)
    assert "Turn 0" not in texts(request)
    (dsh.workspace / "notes.txt").write_text("".join(f"{n} {'word ' * 20}\n" for n in range(300)))
    clipped = results(dsh.work("Read the long one"))[-1]
    assert ["0 word" in clipped, "150 word" in clipped, "299 word" in clipped] == [
        True,
        False,
        True,
    ]
    scenes.settled(person, "Finished: Read the long one")
    assert ("clip", "trim", "done") in audit(person)
    assert set(triggers(person)) == {"sliding"}
    person.set(autopilot="manual")
    dsh.reopen()


def test_each_session_keeps_the_tools_that_it_began_with(dsh, server, model):
    sets = {"core": set(CORE), "full": set(FULL), "none": set()}
    for name, tools in sets.items():
        server.api("PATCH", "/settings", {"tools": name})
        dsh.work("Read the notes", key=name)
        assert our_tools(model) == tools
    dsh.command("/compact", key="none")
    assert "search_history" not in handoff(dsh.ask("Go on", key="none"))
    dsh.ask("Go on", key="core")
    assert our_tools(model) == sets["core"]

    dsh.stop()
    server.kill()
    for name, tools in sets.items():
        dsh.ask("Are you still there?", key=name)
        assert our_tools(model) == tools


def test_a_handoff_is_asked_behind_the_conversation_and_keeps_agents_md(dsh, model, person):
    (dsh.workspace / "AGENTS.md").write_text("Indent with three spaces.")
    dsh.work("Use MySQL")
    dsh.work("Use PostgreSQL instead")
    last = model.requests[-1]
    person("POST", "/windows")
    dsh.ask("Go on")
    [asked] = [request for request in model.summaries if "tools" in request]
    assert blocks(asked)[: len(blocks(last))] == blocks(last)
    assert [asked[name] for name in ("system", "tools")] == [last["system"], last["tools"]]
    assert dsh.text.index("Use MySQL") < dsh.text.index("Use PostgreSQL instead")
    assert "Noted by the model" in dsh.text
    assert dsh.text.count("Indent with three spaces.") == 1


def test_summaries_go_to_the_chosen_provider(dsh, person):
    dsh.work("First")
    person.set(summarization_provider="nowhere", summarization_model="small")
    dsh.work("Second")
    assert "nowhere" in eventually(lambda: person.records[0]["reason"])


def test_the_injection_can_end_the_system_prompt(dsh, model, person):
    dsh.ask("Hello")
    person.set(injection_place="system")
    person.inject("Keep {{ braces }}.")
    dsh.work("Go on")
    dsh.work("And on")
    assert all("Keep {{ braces }}." in json.dumps(request) for request in model.requests[1:])
    request = model.requests[-1]
    assert json.dumps(request).count("Keep {{ braces }}.") == 1
    assert "Keep {{ braces }}." not in json.dumps([b for role, b in dsh.request if role == "user"])


def test_a_refusal_that_dsh_does_not_know_counts_as_an_overflow(dsh, person):
    dsh.work("First")
    dsh.ask("Second", Refusal("Invalid request: exceeded model token limit: 262144"))
    assert person.items("/windows")[0]["trigger"] == "overflow"
