import pytest

from sessions_app.engine import tokens
from sessions_app.engine.nodes import Entry, Node
from sessions_app.engine.summaries import extract
from sessions_app.formats import FORMATS
from tests.dialects import CHAT
from tests.harness import OUTPUT


def entries(messages, dialect=CHAT):
    contents = map(FORMATS[dialect.name].read, messages)
    return [
        Entry(Node(item, content.kind, tokens.of_message(content.parts), 0), content)
        for item, content in enumerate(contents, 1)
    ]


def step(number, output=OUTPUT, dialect=CHAT, **call):
    return dialect.calls(f"c{number}", **call) + dialect.results({f"c{number}": output})


def test_it_keeps_requests_conclusions_calls_errors_and_ids():
    failing = f"{OUTPUT}FAILED tests/test_a.py::test_b\nProcess exited with code 1"
    messages = (
        CHAT.user("Fix it,\n  exactly so") + step(1) + step(2, failing, tool="sh", cmd="pytest")
    )
    assert extract.of_range(entries(messages + CHAT.answer("One test still fails."))) == (
        "User (#1): Fix it,\n  exactly so\n"
        "- read a.py → 80 lines (#3)\n"
        "- sh pytest → exit 1; FAILED tests/test_a.py::test_b (#5)\n"
        "Assistant (#6): One test still fails."
    )


def test_it_reads_every_format(dialect):
    text = extract.of_range(entries(dialect.user("Go") + step(1, dialect=dialect), dialect))
    assert text.startswith("User (#1): Go\n- read a.py → 80 lines")


def test_a_long_range_counts_its_older_calls_and_keeps_every_request():
    messages = []
    for turn in range(40):
        messages += CHAT.user(f"Request {turn}")
        messages += [message for n in range(50) for message in step(n, "short output " * 9)]
    listed = entries(messages)
    text = extract.of_range(listed)
    assert all(f": Request {turn}\n" in text for turn in range(40))
    assert "tool calls: read x" in text
    assert tokens.of_text(text) < sum(entry.node.tokens for entry in listed) / 10


def test_a_pasted_log_is_clipped_when_nothing_else_would_save_tokens():
    assert len(extract.of_range(entries(CHAT.user(OUTPUT * 9)))) < 1100


@pytest.mark.parametrize("arguments", ["{broken", "[1]", "", '{"cmd": ["ls", "-l"]}'])
def test_odd_arguments_still_get_a_line(arguments):
    messages = step(1)
    messages[0]["tool_calls"][0]["function"]["arguments"] = arguments
    assert extract.of_range(entries(messages)).startswith("- read")
