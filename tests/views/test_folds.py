import pytest

from tests.dialects import CHAT
from tests.harness import Agent

FIRST_TURN = {"first": 2, "last": 5}


def test_preview_shows_the_snapped_range_and_queues_nothing(dashboard, agent, person):
    agent.ask("Read both")
    agent.work("a\n" * 900, "b\n" * 900)
    pane = dashboard.text("folds/preview/", first=3, last=4)
    assert "Messages 3–5" in pane
    assert "Widened to whole steps" in pane
    assert person.folds == []


def test_range_that_cannot_be_folded_says_why(dashboard, worked):
    assert "are never folded" in dashboard.text("folds/preview/", first=1, last=1)


@pytest.mark.parametrize(("added", "writer"), [("\r\n", "extract"), (" And more.", "person")])
def test_summary_is_the_persons_only_if_they_changed_it(dashboard, worked, person, added, writer):
    proposed = dashboard.get("folds/preview/", **FIRST_TURN).context["preview"].summary
    dashboard.change("folds/", **FIRST_TURN, proposed=proposed, summary=proposed + added)
    assert person.folds[0]["writer"] == writer


def test_summary_that_saves_nothing_is_refused(dashboard, worked, person):
    response = dashboard.post("folds/", **FIRST_TURN, summary="word " * 2000)
    assert response.status_code == 422
    assert "nothing is saved" in response.text
    assert person.folds == []


def test_audit_follows_a_fold_from_queued_to_undone(dashboard, worked, person):
    dashboard.change("folds/", **FIRST_TURN)
    assert "Applies at the next step" in dashboard.text("conversation/")
    worked.ask("Go on")
    [fold] = person.folds
    figures = f"{fold['tokens_before']:,} → <strong>{fold['tokens_after']:,}</strong>"
    assert figures in dashboard.text("conversation/")
    dashboard.change(f"folds/{fold['id']}/undo/")
    assert "Restores at the next step" in dashboard.text("conversation/")
    worked.step()
    assert "Undone" in dashboard.text("conversation/")


def test_audit_gives_the_reason_for_a_failure(dashboard, worked):
    dashboard.change("folds/", **FIRST_TURN)
    del worked.history[1:]
    worked.ask("Start again")
    assert "no longer in the harness" in dashboard.text("conversation/")


def test_cancelling_twice_is_explained(dashboard, worked, person):
    path = f"folds/{person.fold(2, 5)['id']}/cancel/"
    dashboard.change(path)
    again = dashboard.post(path)
    assert (again.status_code, again["Content-Type"]) == (409, "text/plain; charset=utf-8")
    assert "no longer in the queue" in again.text


def test_undo_past_the_window_warns_first(dashboard, person):
    person.call("PATCH", "/settings", {"autopilot": "manual"})
    agent = Agent(window=1000)
    agent.turn("Read it", output="line\n" * 2000)
    fold = person.fold(3, 4)
    agent.ask("Go on")
    assert "Undo anyway" in dashboard.post(f"folds/{fold['id']}/undo/").text
    assert person.status(fold) == "done"
    dashboard.change(f"folds/{fold['id']}/undo/", force="true")
    assert person.status(fold) == "undone"


def test_originals_come_a_hundred_at_a_time(dashboard, agent, person):
    for number in range(60):
        agent.history += CHAT.user(f"Question {number}") + CHAT.answer("A long answer. " * 20)
    agent.ask("The last question")
    path = f"folds/{person.fold(2, 121, 'Small talk.')['id']}/"
    assert "originals/?offset=100" in dashboard.text(path)
    rest = dashboard.text(f"{path}originals/", offset=100)
    assert "Question 59" in rest
    assert "?offset=" not in rest
