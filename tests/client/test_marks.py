import copy

import pytest

from contextui_client.marks import marks_in
from tests import referees
from tests.dialects import ANTHROPIC, RESPONSES
from tests.harness import OUTPUT, Agent
from tests.referees.common import blocks, unmarked

MARK = {"type": "ephemeral", "ttl": "1h"}


def marked(messages):
    *earlier, last = messages
    *first, final = blocks(last)
    return [*earlier, last | {"content": [*first, final | {"cache_control": MARK}]}]


class Claude:
    """An agent that marks its newest message."""

    def __init__(self, style):
        self.style, self.referee, self.figures = style, referees.Anthropic(), None
        self.agent = Agent(dialect=ANTHROPIC, model="claude-opus-5")
        self.step(ANTHROPIC.user("Go"))

    def step(self, new):
        agent = self.agent
        given = marked(history := agent.history + new)
        before = copy.deepcopy(given)
        request = agent.ctx.before_step(given, usage=self.figures)
        assert given == before
        agent.history = unmarked(request) if self.style == "keeps the request" else history
        assert self.referee.faults(request) == []
        self.figures = self.referee.usage(request)
        return self.figures

    def work(self, output=OUTPUT):
        call = f"call{(self.figures['cache_read_input_tokens'])}-{len(self.referee.entries)}"
        return self.step(ANTHROPIC.calls(call) + ANTHROPIC.results({call: output}))


@pytest.mark.parametrize("edit", ["fold", "trim"])
@pytest.mark.parametrize("style", ["keeps its history", "keeps the request"])
def test_an_edit_costs_the_cache_what_its_preview_says(wire, person, style, edit):
    claude = Claude(style)
    for _ in range(40):
        claude.work()
    span = {"first": 42, "last": 45} if edit == "fold" else {"ids": [43]}
    preview = person("POST", f"/{edit}s/preview", span)
    person("POST", f"/{edit}s", span)
    figures = claude.work("ok")
    assert figures["cache_read_input_tokens"] > 20 * len(OUTPUT) // 4
    assert figures["cache_creation_input_tokens"] == pytest.approx(preview["cache_cost"], rel=0.05)
    assert claude.work("ok")["cache_creation_input_tokens"] < 100


def test_a_result_that_carries_our_text_keeps_its_mark(wire, person):
    claude = Claude("keeps its history")
    person.inject("A rule")
    assert claude.work()["input_tokens"] == 0


def test_openai_s_moving_mark_is_no_edit(wire, person):
    agent, previous = Agent(dialect=RESPONSES), []
    agent.ask("Go")
    for number in range(6):
        person.inject("A rule") if number == 2 else None
        agent.history += RESPONSES.calls(f"c{number}") + RESPONSES.results({f"c{number}": OUTPUT})
        output = [
            {"type": "input_text", "text": OUTPUT, "prompt_cache_breakpoint": {"mode": "explicit"}}
        ]
        request = agent.ctx.before_step(
            [*agent.history[:-1], agent.history[-1] | {"output": output}]
        )
        assert len(marks_in(request)) == len(marks_in(request[-1:])) == 1
        assert [row["id"] for row in person.rows][: len(previous)] == previous
        previous = [row["id"] for row in person.rows]
    assert len(person.items("/messages")) == len(previous)
