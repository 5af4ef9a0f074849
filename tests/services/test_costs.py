"""What was charged, for live sessions. Sonnet 4.5 costs $3 in, $15 out, and $0.30, $3.75 and $6
to read its cache, to write it, and to write it for an hour."""

import csv
from datetime import UTC, datetime, timedelta

import pytest
from pytest import approx  # noqa: PT013

from sessions_app.services.replay import reviews
from tests.dialects import ANTHROPIC
from tests.harness import OUTPUT, Agent

SONNET, NOON = "claude-sonnet-4-5", datetime(2026, 3, 2, 12, tzinfo=UTC)


class Billed(Agent):
    """Each request is answered with a call, and its usage goes with the next step."""

    def __init__(self, key="s", **options):
        super().__init__(key, ANTHROPIC, **{"model": SONNET} | options)
        self.now, self.usage, self.apart = NOON, None, {}
        self.history += ANTHROPIC.user("Go")

    def step(self):
        return super().step(at=self.now, usage=self.usage, **self.apart)

    def request_of(self, *, read=0, written=0, hour=0, after=5, tool="read"):
        self.now += timedelta(seconds=after)
        self.step()
        self.usage = {"input_tokens": 10, "cache_read_input_tokens": read, "output_tokens": 100}
        self.usage["cache_creation_input_tokens"] = written + hour
        self.usage["cache_creation"] = {"ephemeral_1h_input_tokens": hour}
        call = f"c{len(self.history)}"
        self.history += ANTHROPIC.calls(call, tool=tool) + ANTHROPIC.results({call: OUTPUT})
        return self


def costs(wire, query=""):
    return wire.api("GET", f"/costs?{query}")


def test_each_request_is_counted_once_at_its_own_models_price(wire):
    agent = Billed().request_of(written=10_000).request_of(read=10_000, hour=1000)
    agent.ctx.model = "claude-haiku-4-5"
    agent.request_of(written=12_000).answer("Done.", usage=agent.usage)
    agent.ask("The same usage comes again")
    found = costs(wire, "by=model")
    figures = {
        name: found["total"][name] for name in ("input", "cache_read", "cache_write", "output")
    }
    assert figures == {"input": 30, "cache_read": 10_000, "cache_write": 23_000, "output": 300}
    sonnet = (20 * 3 + 10_000 * 3.75 + 10_000 * 0.3 + 1000 * 6 + 200 * 15) / 1e6
    haiku = (10 * 1 + 12_000 * 1.25 + 100 * 5) / 1e6
    assert [line["usd"] for line in found["items"]] == approx([sonnet, haiku])
    assert sum(found["parts"].values()) == approx(found["total"]["usd"])


def test_a_long_prompt_has_the_price_of_its_tier(wire):
    Billed().request_of(written=100_000).request_of(written=300_000).step()
    tiers = (10 * 3 + 100_000 * 3.75 + 100 * 15) + (10 * 6 + 300_000 * 7.5 + 100 * 22.5)
    assert costs(wire)["total"]["usd"] == approx(tiers / 1e6)


def test_an_unknown_model_is_unpriced_until_the_user_prices_it(wire):
    Billed(model="my-model").request_of(written=1000).step()
    found = costs(wire)
    assert (found["total"]["usd"], found["total"]["unpriced"]) == (None, 1)
    assert found["unpriced_models"] == ["my-model"]
    wire.api("PATCH", "/settings", {"model_prices": "my-* = 2/10"})
    assert costs(wire)["total"]["usd"] == approx((1010 * 2 + 100 * 10) / 1e6)


def test_days_are_the_users_and_both_ends_are_included(wire):
    Billed().request_of().request_of(after=86_400).request_of(after=86_400).step()
    days = [line["name"] for line in costs(wire)["items"]]
    assert len(days) == 3
    assert costs(wire, f"since={days[1]}&until={days[1]}")["total"]["requests"] == 1


def fold(agent, person):
    person.fold(2, 3, "Read.")


def rewrite(agent, _person):
    agent.history[0] = ANTHROPIC.user("Go elsewhere")[0]


CAUSES = {
    "edit": fold,
    "history": rewrite,
    "model": lambda agent, _: setattr(agent.ctx, "model", "claude-haiku-4-5"),
    "system": lambda agent, _: agent.apart.update(system="Be brief."),
    "tools": lambda agent, _: agent.apart.update(tools=[{"name": "read"}]),
    "idle": lambda agent, _: setattr(agent, "now", agent.now + timedelta(minutes=10)),
    "unexplained": lambda *_: None,
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_break_has_its_true_cause_and_its_price(wire, person, cause):
    agent = Billed().request_of(written=20_000).request_of(read=20_000, written=700)
    CAUSES[cause](agent, person)
    agent.request_of(written=21_400).request_of(read=21_400, written=700).step()
    [broken] = person.items("/cache-breaks")
    assert (broken["request"], broken["cause"], broken["tokens"]) == (3, cause, 20_710)
    each = 1.25 - 0.1 if cause == "model" else 3.75 - 0.3
    assert broken["usd"] == approx(20_710 * each / 1e6, rel=0.001)


def test_an_hours_cache_does_not_expire_in_ten_minutes(wire, person):
    Billed().request_of(hour=20_000).request_of(hour=20_700, after=600).step()
    assert [each["cause"] for each in person.items("/cache-breaks")] == ["unexplained"]


def test_a_provider_without_a_cache_has_no_breaks(agent, person):
    agent.ask("Go")
    for size in (20_000, 21_000):
        agent.answer("Done.", usage={"prompt_tokens": size})
        agent.ask("Go on")
    assert (person.items("/cache-breaks"), person("GET", "/meter")["cost"]["requests"]) == ([], 2)


def test_only_our_edits_count_as_saved_and_a_preview_says_when_one_pays(wire, person):
    agent = Billed().request_of(written=1000)
    for size in range(1000, 4000, 700):
        agent.request_of(read=size, written=700)
    assert person("GET", "/savings")["saved_usd"] == 0
    rows = person.rows
    preview = person("POST", "/folds/preview", {"first": rows[1]["id"], "last": rows[4]["id"]})
    assert preview["cache_usd"] == approx(preview["cache_cost"] * (3.75 - 0.3) / 1e6, rel=0.01)
    assert (preview["pays_after"] - 1) * preview["saved_usd"] < preview["cache_usd"]
    assert preview["pays_after"] * preview["saved_usd"] >= preview["cache_usd"]


def test_a_model_that_we_know_has_a_window_under_its_input_cap(wire, person):
    Agent(model="gpt-5.2").ask("Go")
    assert person("GET", "/meter")["window"] == 272_000


def test_a_session_takes_its_settings_once(wire, person, warnings):
    agent = Agent(settings={"autopilot": "saver", "tools": "none"})
    assert agent.ctx.tools == []
    agent.ask("Go")
    assert person("GET", "/settings")["autopilot"] == "saver"
    person.set(autopilot="manual")
    agent.restart()
    agent.step()
    assert person("GET", "/settings")["autopilot"] == "manual"
    Agent("other", settings={"autopilot": "fast"}).ask("Go")
    assert "autopilot" in warnings()[0]


def test_advice_ranks_unused_tools_outputs_and_breaks(wire, owner):
    agent = Billed()
    agent.apart["tools"] = [{"name": "read"}, {"name": "paint", "description": "Long. " * 4000}]
    agent.request_of(written=7000).request_of(written=7700).request_of(
        read=7700, written=700
    ).step()
    list(reviews.catch_up(owner, saver=False))
    found = wire.api("GET", "/costs/advice")
    assert [(each["kind"], each["names"]) for each in found["items"]] == [
        ("unused", ["paint"]),
        ("breaks", ["unexplained"]),
        ("output", ["read"]),
    ]
    assert (found["unreviewed"], found["unreplayed"]) == (0, 1)


def test_a_title_stays_text_in_the_export(wire):
    Billed(title="=1+1, “中”").request_of().step()
    text = wire.send("GET", "/costs/export?by=session", None).content.decode("utf-8-sig")
    [line] = csv.DictReader(text.splitlines())
    assert (line["title"], line["usd"]) == ("'=1+1, “中”", "0.001530")


def test_a_price_without_the_caches_keeps_their_ratios(wire):
    Billed().request_of(written=100_000).request_of(read=100_000).step()
    listed = costs(wire)["total"]["usd"]
    wire.api("PATCH", "/settings", {"model_prices": "claude-sonnet-* = 1.5/7.5"})
    assert costs(wire)["total"]["usd"] == approx(listed / 2)


def test_without_a_cache_an_edit_pays_at_once(person):
    agent = Billed()

    def request():
        agent.request_of()
        agent.usage["input_tokens"] = 3000 + len(agent.text) // 4

    for _ in range(8):
        request()
    ends = {"first": person.rows[1]["id"], "last": person.rows[6]["id"]}
    preview = person("POST", "/folds/preview", ends)
    assert (preview["cache_usd"], preview["pays_after"]) == (0, 0)
    assert preview["saved_usd"] == approx(preview["tokens_freed"] * 3e-6)
    person("POST", "/folds", ends)
    request()
    request()
    saved = person("GET", "/savings")
    assert saved["cost"] < saved["unmanaged_cost"]
