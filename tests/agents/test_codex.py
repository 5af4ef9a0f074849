from tests.agents.drivers import Codex, fold_read
from tests.referees.common import tokens


def test_a_provider_of_the_users_own_becomes_the_upstream(start, upstream):
    codex = start(Codex)
    provider = f'{{name="Mine", base_url="{upstream.url}/mine/v1", env_key="CODEX_API_KEY"}}'
    options = ["-c", f"model_providers.mine={provider}", "-c", "model_provider=mine"]
    assert codex.ask("Hello", options=options).path == "/mine/v1/responses"
    assert codex.sessions[0]["title"] == "Hello"


def test_a_compaction_gets_the_folded_view_and_is_audited(start, upstream):
    codex = start(Codex)
    codex.ask("Look around", codex.file("first"), "Seen.")
    fold_read(codex.person, "first")
    codex.ask("Go on")
    codex.person.write("Never push to main.", pinned=True)
    codex.person.set(autopilot="manual")
    last = codex.ask("And on", options=["-c", "model_auto_compact_token_limit=1000"])
    compaction = upstream.steps[-2]
    assert compaction.messages[-1]["type"] == "compaction_trigger"
    assert "first-content" not in compaction.text
    assert last.text.count("Never push to main.") == 1
    audited = codex.person.folds[0]
    assert (audited["source"], audited["status"]) == ("harness", "done")


def test_a_session_that_outgrew_the_window_can_be_compacted_for_use_without_us(start, upstream):
    codex = start(Codex)
    codex.ask("Hello")
    upstream.window = tokens(upstream.last.body) + 40_000
    codex.person.set(context_limit=upstream.window - 10_000)
    codex.ask("Read", *(codex.file(f"f{n}", 350) for n in range(9)))
    assert upstream.refusals == []
    assert codex.run(*codex.arguments("Now alone", ()), managed=False).returncode == 1
    upstream.refusals.clear()
    codex.ask("Compact", options=["-c", "model_auto_compact_token_limit=1000"])
    assert "Now alone again" in codex.ask("Now alone again", managed=False).text
