import html
import re

import pytest

from tests.harness import OUTPUT, Agent


def field(page, name):
    return re.search(rf'name="{name}" value="(\w+)"', page)[1]


def link(page, pattern):
    return html.unescape(re.search(rf'hx-get="([^"]*{pattern}[^"]*)"', page)[1])


def note(person, path):
    return person("GET", f"/notes/{path}")["text"]


@pytest.fixture
def handed_over(worked, dashboard):
    dashboard.change("memory/windows/new/")
    worked.ask("The fourth request")
    return worked


def test_a_note_is_created_listed_and_deleted(worked, dashboard, person):
    dashboard.change("memory/notes/new/", path="plans/a b.md", text="<b>Ship</b>")
    assert "&lt;b&gt;Ship" in dashboard.text("memory/")
    assert "Delete plans/a b.md?" in dashboard.text("memory/notes/delete/", path="plans/a b.md")
    dashboard.change("memory/notes/delete/", path="plans/a b.md")
    assert person.items("/notes") == []


@pytest.mark.parametrize(("path", "why"), [("../up", "relative path"), ("a.md", "already a note")])
def test_a_new_note_needs_a_free_and_valid_path(worked, dashboard, person, path, why):
    person("PUT", "/notes/a.md", {"text": "Old"})
    response = dashboard.post("memory/notes/new/", path=path, text="Typed")
    assert (response.status_code, note(person, "a.md")) == (422, "Old")
    assert re.search(f'note-path-error" class.*{why}.*Typed</textarea>', response.text, re.DOTALL)


def test_the_working_note_is_refused_past_its_limit_and_then_reaches_the_model(worked, dashboard):
    seen = field(dashboard.text("memory/notes/edit/", path="working.md"), "seen")
    refused = dashboard.post("memory/notes/edit/", path="working.md", text="x" * 8001, seen=seen)
    assert "this has 8,001" in refused.text
    assert "x" * 8001 in refused.text
    dashboard.change("memory/notes/edit/", path="working.md", text="Mind the gap", seen=seen)
    worked.ask("Next")
    assert "Mind the gap" in worked.text
    assert "<span>Note</span>" in dashboard.text("conversation/")
    assert re.search("Beside the injection.*Mind the gap", dashboard.text("injection/"))


def test_a_note_that_the_model_changed_meanwhile_is_shown_first(worked, dashboard, person):
    seen = field(dashboard.text("memory/notes/edit/", path="working.md"), "seen")
    worked.ctx.call_tool("update_notes", {"notes": "Theirs"})
    page = dashboard.post("memory/notes/edit/", path="working.md", text="Mine", seen=seen).text
    assert re.search("Mine</textarea>.*changed while.*Theirs", page, re.DOTALL)
    assert note(person, "working.md") == "Theirs"
    dashboard.change("memory/notes/edit/", path="working.md", text="Mine", seen=field(page, "seen"))
    assert note(person, "working.md") == "Mine"


def test_a_new_window_is_previewed_requested_and_withdrawn(worked, dashboard, person):
    freed = person("GET", "/windows/next")["tokens_freed"]
    assert re.search(f"{freed:,}.*Handoff to window 2", dashboard.text("memory/windows/new/"))
    dashboard.change("memory/windows/new/")
    assert 'id="requested"' in dashboard.text("memory/")
    dashboard.change("memory/windows/withdraw/")
    worked.ask("Next")
    assert worked.summaries == []


def test_a_session_too_short_for_a_handoff_says_so(agent, dashboard):
    agent.ask("Hello")
    assert "too little" in dashboard.text("memory/windows/new/")


def test_a_handoff_reads_the_same_in_the_chain_and_the_audit(handed_over, dashboard, person):
    [window] = person.items("/windows")
    sent = " ".join(html.escape(window["text"]).split())
    page = dashboard.text("memory/")
    assert re.search("Window 2</h3>.*You asked.*Window 1</h3>", page)
    assert sent in dashboard.text(link(page, r"windows/\d"))
    assert sent in dashboard.text(f"folds/{window['fold']}/")
    assert "<span>Handoff</span>" in dashboard.text("conversation/")


def test_a_receipt_names_what_was_clipped(agent, dashboard, person):
    agent.ctx.window = 4000
    agent.ask("Go")
    agent.ctx.call_tool("notes_write_file", {"path": "plan.md", "text": "Mind this. " * 150})
    for number in range(6):
        agent.turn(f"Request {number}.")
    title, kept, whole = person.items("/windows")[-1]["receipt"][0]
    page = dashboard.text(link(dashboard.text("memory/"), r"windows/\d"))
    assert re.search(f"{re.escape(title)}</dt>.*{kept:,} of {whole:,} characters kept", page)


def test_a_trimmed_result_is_marked_readable_and_undone(agent, dashboard, person):
    agent.ctx.window = 20_000
    agent.ask("Read it")
    agent.work(OUTPUT * 15 + "The middle" + OUTPUT * 15)
    [trim] = person.folds
    assert "Shortened" in dashboard.text("conversation/")
    original = dashboard.text(link(dashboard.text(f"folds/{trim['id']}/"), "parts"))
    assert "The middle" not in agent.text
    assert "The middle" in dashboard.text(link(original, "offset"))
    agent.ctx.window = 200_000
    dashboard.change(f"folds/{trim['id']}/undo/", force="true")
    agent.work()
    assert "The middle" in agent.text


def test_a_hit_is_highlighted_and_leads_to_the_row_that_took_it(handed_over, dashboard, person):
    page = dashboard.text("memory/hits/", q="SEC.ND ans", mode="regex")
    assert "The <mark>second ans</mark>wer" in page
    assert "Folded" in page
    assert "The second answer" in dashboard.text(link(page, "parts"))
    [at] = [row["position"] for row in person.rows if "Handoff to window" in row["text"]]
    shown = dashboard.get(link(page, "parts").removesuffix("parts/"))
    assert shown.url == f"/sessions/s/conversation/?at={at}&to={at}"


def test_the_search_covers_this_session_or_all(worked, dashboard):
    Agent("other").turn("A needle")
    assert "No message matches" in dashboard.text("memory/hits/", q="needle")
    assert "/other/" in dashboard.text("memory/hits/", q="needle", scope="all")
    assert "/other/" in dashboard.text(link(dashboard.text("/search/"), "hits"), q="needle")


def test_one_search_reaches_the_oldest_session_whatever_the_models_limit(worked, dashboard, wire):
    wire.api("PATCH", "/settings", {"search_max_scan_events": 1})
    Agent("newer").turn("Something else")
    assert "<mark>first request" in dashboard.text("/search/hits/", q="first request")
    assert wire.api("GET", "/search?query=first%20request")["items"][0]["session"] == "s"


def test_a_faulty_regex_is_explained(worked, dashboard):
    assert "not an RE2 regular expression" in dashboard.text("memory/hits/", q="(", mode="regex")


def test_the_meter_asks_for_an_unknown_window_and_shows_an_excess(worked, dashboard, person):
    worked.ctx.model = "unheard-of"
    worked.step()
    assert "Window size unknown" in dashboard.text("memory/")
    assert "whole number from 1,000" in dashboard.post("settings/window/", size="big").text
    dashboard.change("settings/window/", size="1,000")
    page = dashboard.text("memory/")
    assert "Window size unknown" not in page
    assert f"{person('GET', '/meter')['tokens'] - 900:,} over the limit" in page
