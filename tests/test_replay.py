"""`contextui replay`. Most of it runs in this process; the command itself runs once."""

import json
import os
import subprocess
import sys

import pytest

from contextui import replaying
from contextui.errors import CommandError
from sessions_app.engine import evidence
from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.formats.transcripts import stored
from sessions_app.services import settings
from tests.dialects import CHAT
from tests.server import CHECKOUT
from tests.transcripts import Claude, saved

LINE = "total = subtotal + shipping - discount"


def history(dialect=CHAT, steps=24):
    messages = dialect.system("Be brief.") + dialect.user("Go")
    for n in range(steps):
        output = f"output {n}: nothing much to see on this line\n" * 120
        messages += dialect.calls(f"c{n}", tool="shell", command=f"make {n}") + dialect.results(
            {f"c{n}": output}
        )
    return messages + dialect.answer("Done.")


@pytest.fixture
def replay(owner, tmp_path):
    def run(data, *, config=None, autopilot="manual", window=None):
        file, settings_file = tmp_path / "session.json", tmp_path / "config.json"
        file.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
        settings_file.write_text(config if isinstance(config, str) else json.dumps(config or {}))
        replaying.configure(settings_file, window)
        return replaying.run(file, autopilot=autopilot)

    return run


def said(text):
    return evidence.shown_by(Content("tool", Kind.RESULT, (Part("result", text),)))


@pytest.mark.parametrize(
    ("held", "shown", "argument", "loss"),
    [
        ("see parse_config", "", "grep parse_config", (True, False)),
        ("see parse_config", "parse_config()", "grep parse_config", (False, False)),
        ("", "", "grep parse_config", (False, False)),
        ("plain words", "", "grep words", (False, False)),
        (f"  12→    {LINE}", "", f"{LINE}\nreturn", (False, True)),
        (f"  12→    {LINE}", f"cart.py:12:{LINE}", f"-{LINE}\n+pass", (False, False)),
        ("return None", "", "return None", (False, False)),
    ],
)
def test_evidence_is_lost_if_it_was_held_is_used_and_is_not_shown(held, shown, argument, loss):
    so_far, call = evidence.History(), Part("call", json.dumps({"text": argument}))
    so_far.add(said(held))
    used = evidence.used_by([Content("assistant", Kind.ASSISTANT, (call,))])
    assert so_far.loss(used, [said(shown)]) == loss


def test_only_manual_overflows_and_the_saver_costs_less(replay):
    found = replay(history(), autopilot=None, window=30_000).comparison
    modes = {outcome.autopilot: outcome for outcome in found.outcomes}
    assert [name for name, outcome in modes.items() if outcome.over_window] == ["manual"]
    assert len(modes) == 4
    assert modes["saver"].cost_share < min(0.9, modes["guard"].cost_share)


def test_a_name_that_slid_out_of_the_window_is_lost(replay):
    messages = history()[:-1] + CHAT.calls("last")
    messages[3]["content"] += "rare_name\n" + messages[3]["content"]
    messages[-1]["tool_calls"][0]["function"]["arguments"] = '{"pattern": "rare_name"}'
    [outcome] = replay(messages, autopilot="sliding", window=8000).comparison.outcomes
    assert (outcome.names_lost, outcome.lines_lost) == (1 / 25, 0)


def test_a_stored_history_replays_in_its_own_format(replay, dialect):
    data = stored.write(history(dialect, steps=2), format=dialect.name, window=9000)
    found = replay(data).comparison
    assert (found.requests, found.window, found.window_assumed) == (3, 9000, False)


def test_the_plugins_nested_config_is_understood(replay, owner, capsys):
    screeners = {"staleOutput": {"turns": 0}, "staleReasoning": {"maxBlockChars": 9}}
    config = {"enabled": False, "reserve": {"turns": 1}, "screeners": screeners}
    assert len(replay(history(), config=config).triage.items) == 15
    assert (settings.of_owner(owner).enabled, settings.of_owner(owner).triage_enabled) == (
        True,
        False,
    )
    assert "maxBlockChars is ignored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "config", "why"),
    [
        (history(), {"budget": {"softRate": 1}}, "config.json: budget.softRate: There is no such"),
        (history(), {"soft_ratio": 7}, "soft_ratio: Enter a number from"),
        (history(), "{", "config.json: It is not JSON"),
        (history(), "[]", "one JSON object"),
        (b"hello", None, "session.json: This is not a transcript"),
        (CHAT.user("Hi"), None, "no step to replay"),
    ],
    ids=range(6),
)
def test_bad_input_is_named(replay, data, config, why):
    with pytest.raises(CommandError, match=why):
        replay(data, config=config)


def test_the_command_prints_the_figures_and_leaves_nothing_behind(tmp_path):
    own = {"CONTEXTUI_HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "contextui",
            "replay",
            "-",
            "--autopilot=saver",
            "--show-transcript",
        ],
        input=json.dumps(history() + CHAT.user("Thanks\x1b[2J")),
        env=os.environ | own,
        cwd=CHECKOUT,
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    for text in ("25 requests", "\nsaver ", "\nTriage: ", "[Summary of earlier", "Thanks?[2J"):
        assert text in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_one_request_is_counted_in_the_singular(replay):
    text = replaying.as_text(replay(history(steps=0)), with_view=False)
    assert text.startswith("3 messages, 1 request.")


def test_a_replay_has_the_reported_sizes_and_what_was_charged(replay, tmp_path):
    log = Claude()
    log.user("Go")
    for number in range(30):
        log.call(f"t{number}", prompt=150_000 + 2500 * number)
        log.result(f"t{number}")
    found = replay(saved(log), autopilot=None, window=200_000).comparison
    manual, guard, *_ = found.outcomes
    assert manual.request_tokens == [150_000 + 2500 * number for number in range(30)]
    assert (manual.over_window, guard.over_window) == (9, 0)
    assert manual.usd == pytest.approx(found.unmanaged_usd)
    (tmp_path / "copy.jsonl").write_bytes(saved(log))
    *_, total = replaying.run_folder(tmp_path, autopilot="manual", as_json=False)
    assert total.split()[0] == f"${2 * found.unmanaged_usd:,.2f}"
