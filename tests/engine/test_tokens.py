import pytest

from sessions_app.engine import tokens
from sessions_app.engine.meter import Meter
from sessions_app.engine.tokens import Usage
from sessions_app.formats import FORMATS, usage


def test_the_meter_learns_overhead_and_scale():
    meter = Meter()
    for step in range(1, 20):
        meter = meter.measure(
            Usage(9000 + step * 1300), reply=step, estimated=step * 1000, answered=50
        )
    assert meter.correct(25_000) == pytest.approx(9000 + 25 * 1300, rel=0.005)
    assert meter.correct(1000) == pytest.approx(9000 + 1300, rel=0.02)


@pytest.mark.parametrize("carried", [True, False])
def test_the_meter_learns_whether_hidden_reasoning_stays_in_the_prompt(carried):
    meter, prompt = Meter(), 5000
    for step, hidden in enumerate([900, 50, 2000, 300, 4000], 1):
        reported = Usage(prompt, output=100 + hidden)
        meter = meter.measure(reported, reply=step, estimated=step * 1000, answered=100)
        prompt += 1000 + hidden * carried
    assert meter.correct(6000) == pytest.approx(prompt, rel=0.005)


def test_a_cut_keeps_the_overhead_that_the_first_request_showed():
    meter = Meter()
    # The harness dropped something unseen before the last request.
    for step, (estimated, prompt) in enumerate([(100, 20_000), (50_100, 95_000), (60_100, 80_000)]):
        meter = meter.measure(Usage(prompt), reply=step, estimated=estimated, answered=10)
    assert meter.correct(2100) == pytest.approx(22_000, rel=0.05)


def test_an_image_is_not_priced_by_its_bytes():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 10**6}}
    content = FORMATS["openai-chat"].read({"role": "user", "content": [image]})
    assert tokens.of_message(content.parts) < 2100


@pytest.mark.parametrize(
    ("known", "limit"),
    [
        ((None, None, None), None),
        ((None, 200_000, None), 180_000),
        ((None, 1_000_000, 678_464), 644_540),
        ((50_000, 200_000, None), 50_000),
    ],
)
def test_the_limit_is_the_lowest_bound(known, limit):
    setting, window, compacts_at = known
    assert tokens.limit(setting=setting, window=window, compacts_at=compacts_at) == limit


@pytest.mark.parametrize(
    "reported",
    [
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70}},
        {"prompt_tokens": 100, "prompt_cache_hit_tokens": 70},
        {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 70}},
        {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20},
    ],
)
def test_each_providers_usage_reads_the_same(reported):
    assert usage.read(reported).sizes == {"prompt": 100, "cached": 70, "output": 0}


@pytest.mark.parametrize(
    "reported",
    [
        {"input_tokens": 80, "cache_creation_input_tokens": 20},
        {"inputTokens": 80, "cacheWriteTokens": 20},
        {"input_tokens": 100, "input_tokens_details": {"cache_write_tokens": 20}},
        {"input_tokens": 100, "input_token_details": {"cache_creation": 20}},
        {"input_tokens": 100, "cache_write_tokens": 20},
    ],
)
def test_so_do_their_cache_writes(reported):
    assert usage.read(reported) == Usage(prompt=100, written=20)
