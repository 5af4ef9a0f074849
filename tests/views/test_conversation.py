import pytest

from tests.dialects import CHAT
from tests.harness import Agent


def positions(response):
    return [line.row.position for line in response.context["lines"]]


@pytest.fixture
def long(agent):
    for number in range(300):
        agent.history += CHAT.user(f"Question {number}") + CHAT.answer("A long answer. " * 20)
    agent.ask("The last question")
    return agent


def test_rows_are_the_request_in_every_format(dashboard, dialect, person):
    agent = Agent(dialect=dialect)
    agent.turn("Read it")
    agent.ask("Again")
    agent.work("one output", "another output")
    response = dashboard.get("conversation/")
    assert [line.row.message for line in response.context["lines"]] == agent.request
    assert "another output" in response.text


def test_system_prompt_and_tools_sent_apart_can_be_opened(dashboard, agent):
    agent.history = CHAT.user("Hello")
    agent.step(system="Be brief.", tools=[{"name": "search_the_web"}])
    tools, system = dashboard.get("conversation/").context["preamble"]
    assert "search_the_web" in dashboard.text("message/", id=tools.id)
    assert "Be brief." in dashboard.text("message/", id=system.id)


@pytest.mark.parametrize("at", [1, 300, 602])
def test_any_position_comes_in_a_bounded_stretch(dashboard, long, at):
    shown = positions(dashboard.get("conversation/", at=at))
    assert at in shown
    assert len(shown) == 70


def test_stretch_follows_its_top_message_when_a_fold_moves_it(dashboard, long, person):
    top = person.rows[499]["id"]
    person.fold(2, 401, "Small talk.")
    long.step()
    assert dashboard.get("conversation/", at=500, top=top).context["stretch"].at == 101


@pytest.mark.parametrize("typed", ["x", "-1", "9" * 30])
def test_bad_position_is_named(dashboard, worked, typed):
    response = dashboard.get("conversation/", at=typed)
    assert response.status_code == 422
    assert "“at” must be a whole number." in response.text


def test_huge_message_is_readable_whole_in_chunks(dashboard, agent):
    output = "".join(f"line {number}\n" for number in range(100_000))
    agent.ask("Dump it")
    agent.work(output)
    chunks = [dashboard.get("message/", id=4).context["chunks"][0]]
    while chunks[-1]["left"]:
        chunks.append(
            dashboard.get("message/4/parts/0/", offset=chunks[-1]["stop"]).context["chunk"]
        )
    assert len(chunks) > 2
    assert "".join(chunk["text"] for chunk in chunks) == output


def test_call_shows_its_reasoning_and_arguments(dashboard, agent):
    agent.ask("Look")
    agent.work("ok", tool="grep", pattern="TODO", items=3)
    pane = dashboard.text("message/", id=3)
    assert "Let me look." in pane
    assert '<dt>pattern</dt><dd class="verbatim">TODO</dd>' in pane
    assert dashboard.get("message/3.json").json() == agent.history[2]


def test_broken_unicode_does_not_break_a_page(dashboard, agent):
    agent.ask("Half \ud83d an emoji")
    agent.work("\udc00 out", tool="t\ud83d", path="\ud83d")
    assert "an emoji" in dashboard.text("conversation/")
    assert [dashboard.get("message/", id=item).status_code for item in (2, 3, 4)] == [200] * 3
