import pytest

from tests.dialects import ANTHROPIC
from tests.harness import OUTPUT, Agent


@pytest.fixture
def work(wire, person):
    """A step of a session of about 40,000 tokens. Gives the meter's figure."""
    agent = Agent(dialect=ANTHROPIC, model="claude-opus-5", window=200_000)
    agent.ask("Go")
    agent.work(OUTPUT * 60)

    def step(usage):
        call = f"call at {len(agent.history)}"
        agent.history += ANTHROPIC.calls(call) + ANTHROPIC.results({call: "ok"})
        agent.step(usage=usage)
        return person("GET", "/meter")["tokens"]

    return step


ROUNDS = [{"type": "message", "input_tokens": 40_000 + n * 300} for n in range(5)]


@pytest.mark.parametrize("known", [True, False], ids=["after a good one", "first"])
@pytest.mark.parametrize(
    "odd",
    [
        {"input_tokens": 190_000},
        {"input_tokens": 12},
        {"input_tokens": 40_100, "output_tokens": 150_000},
        "no usage",
        {"input_tokens": 203_000, "iterations": ROUNDS},
        {"input_tokens": 80_000, "server_tool_use": {"web_search_requests": 1}},
    ],
    ids=["high", "low", "output", "nonsense", "summed", "searched"],
)
def test_one_odd_figure_moves_nothing(work, person, odd, known):
    assert not known or work({"input_tokens": 40_000}) < 41_000
    assert 36_000 < work(odd) < 43_000
    assert 40_000 < work({"input_tokens": 40_300}) < 41_000
    assert person.folds == []


def test_a_surprise_counts_once_the_next_figure_bears_it_out(work):
    work({"input_tokens": 40_000})
    assert work({"input_tokens": 90_000}) < 41_000
    assert work({"input_tokens": 90_030}) > 90_000


def test_a_figure_that_the_history_contradicts_never_counts(work):
    assert min(work({"input_tokens": 500}) for _ in range(4)) > 36_000


def test_bedrock_counts_its_cache_beside_the_input(work):
    assert (
        work({"inputTokens": 10, "cacheReadInputTokens": 45_000, "cacheWriteInputTokens": 500})
        > 45_000
    )


@pytest.mark.parametrize(("model", "limit"), [("gpt-5.4-mini", 244_800), ("other", 360_000)])
def test_the_limit_is_under_openai_s_input_cap(wire, person, model, limit):
    Agent(model=model, window=400_000).ask("Go")
    assert person("GET", "/meter")["limit"] == limit
