"""Whatever comes in is taken or refused in words. `--hypothesis-profile long` tries much more."""

import json
import subprocess
import sys
import uuid
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from contextui_client.connection import Refused
from sessions_app.services.errors import RefusedError
from sessions_app.services.imports import files
from tests.dialects import ALL_DIALECTS
from tests.faults import stored
from tests.harness import OUTPUT, Person
from tests.transcripts import SAMPLES, saved

LONG = settings.get_current_profile_name() == "long"
thoroughly = settings(
    max_examples=settings().max_examples * 5,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
WORDS = ("", "\0", "\ud83d", "user", "assistant", "tool", "system", "text", "tool_result")
KEYS = ("type", "role", "content", "id", "text", "parts", "kind", "tools", "tool_calls", "source")
values = st.recursive(
    st.sampled_from([None, True, 0, -1, 2**70, 1e99, float("nan"), *WORDS]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=4,
)


def _places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from _places(inner)


@st.composite
def mutated(draw, original):
    content = json.loads(json.dumps(original))
    for _ in range(draw(st.integers(1, 3))):
        holder, key = draw(st.sampled_from(list(_places(content))))
        if isinstance(holder, dict):
            key = draw(st.just(key) | st.sampled_from(KEYS))
        holder[key] = draw(values)
    return content


def use(wire, key):
    """All that reads a session's messages. The test client raises a fault of the server."""
    person = Person(wire.api, key)
    for target in ("openai-chat", "anthropic", "md", "handoff"):
        assert wire.send("GET", f"{person.root}/conversation/export?format={target}").content
    person.set(reserve_turns=1, stale_output_turns=1, min_savings_tokens=100)
    person("POST", "/triage", {"dry_run": False})
    with suppress(Refused):
        person("GET", "/windows/next")
    assert person.rows


@thoroughly
@given(dialect=st.sampled_from(ALL_DIALECTS), data=st.data())
def test_misshapen_messages(wire, dialect, data):
    turn = dialect.user("Hi") + dialect.calls("a") + dialect.results({"a": OUTPUT})
    messages = data.draw(mutated(turn + dialect.answer("Done."))) + dialect.user("Next") * 2
    usage = data.draw(mutated({"prompt_tokens": 900, "completion_tokens": 9}))
    step = {"format": dialect.name, "writer": "w", "messages": messages, "usage": usage}
    path = f"/sessions/{(key := uuid.uuid4().hex)}/step"
    if wire.send("POST", path, json.dumps(step)).status_code == 200:
        use(wire, key)
        assert wire.api("POST", path, step)["revision"]


@thoroughly
@given(source=st.sampled_from(list(SAMPLES)), data=st.data())
def test_misshapen_transcripts(wire, owner, source, data):
    content = data.draw(mutated(SAMPLES[source]))
    lines = content if isinstance(content, list) else [content]
    with suppress(RefusedError):
        use(wire, files.import_file(owner, "\n".join(map(json.dumps, lines)).encode())[0].id)


@thoroughly
@given(source=st.sampled_from(list(SAMPLES)), noise=st.binary(max_size=6), data=st.data())
def test_damaged_files(source, noise, data):
    content = saved(SAMPLES[source])
    start = data.draw(st.integers(0, len(content)))
    stop = start + data.draw(st.sampled_from([0, 1, 40, len(content)]))
    with suppress(RefusedError):
        assert files.parse(files.unpack(content[:start] + noise + content[stop:])).history


@pytest.mark.parametrize("aim", ['"path.key" = "s"', *[""] * LONG], ids=lambda aim: aim[1:9])
def test_no_request_that_the_specification_suggests_is_a_fault(server, tmp_path, aim):
    stored.fill(server)
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{aim}\n")
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {server.token}", "--checks", "not_a_server_error"),
        *("--phases", "coverage,fuzzing" if LONG else "fuzzing", "--request-timeout", "30"),
        *("--max-examples", "30" if LONG else "2", "--seed", "1", "--no-shrink", "--no-color"),
        *("--suppress-health-check", "all", "--generation-database", "none"),
        *("--exclude-name", "DELETE /api/v1/sessions/{key}") * bool(aim),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    print(done.stdout[-600:])
    assert "Traceback" not in server.output
    assert (done.returncode, "generated" in done.stdout) == (0, True), done.stdout + done.stderr
