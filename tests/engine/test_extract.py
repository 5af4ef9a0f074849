import pytest

from sessions_app.engine.text import clip_middle
from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent


def step(number, output=OUTPUT, dialect=CHAT, **call):
    return dialect.calls(f"c{number}", **call) + dialect.results({f"c{number}": output})


@pytest.fixture
def extract(wire, person):
    """Gives the extract that a fold of these messages would get."""

    def of(messages, dialect=CHAT):
        Agent(dialect=dialect).ctx.before_step(messages + dialect.user("Next"))
        return person("POST", "/folds/preview", {"first": 1, "last": len(messages)})["summary"]

    return of


def test_it_keeps_requests_conclusions_calls_errors_and_ids(extract):
    failing = f"{OUTPUT}\x1b[31mFAILED tests/test_a.py::test_b\x1b[0m\nProcess exited with code 1"
    messages = (
        CHAT.user("Fix it,\n  exactly so") + step(1) + step(2, failing, tool="sh", cmd="pytest")
    )
    assert extract(messages + CHAT.answer("One test in [a.py](/src/a.py) still fails.")) == (
        "User (#1): Fix it,\n  exactly so\n\n"
        "- read a.py → 80 lines (#3)\n"
        "- sh pytest → exit 1; FAILED tests/test_a.py::test_b (#5)\n"
        "Assistant (#6): One test in a.py still fails."
    )


def test_it_reads_every_format(extract, dialect):
    text = extract(dialect.user("Go") + step(1, dialect=dialect), dialect)
    assert text.startswith("User (#1): Go\n- read a.py → 80 lines")


def test_an_edit_is_told_by_its_change_and_names_its_path_once(extract):
    edit = {"tool": "Edit", "file_path": "/src/a.py", "old_string": "x = 1", "new_string": "x = 2"}
    text = extract(step(1) + step(2, "The file /src/a.py has been updated.", **edit))
    assert "\n- Edit /src/a.py → wrote `x = 2` (#4)\n" in text


def test_a_long_range_keeps_every_request_in_a_tenth_of_its_size(extract):
    messages = []
    for turn in range(40):
        messages += CHAT.user(f"Request {turn}")
        messages += [message for n in range(50) for message in step(n, "short output " * 9)]
    text = extract(messages)
    assert all(f": Request {turn}\n" in text for turn in range(40))
    assert len(text) < len("short output ") * 9 * 2000 / 10


def test_a_pasted_log_is_clipped_when_nothing_else_would_save_tokens(extract):
    assert len(extract(CHAT.user(OUTPUT * 9))) < 1100


def test_a_clip_ends_between_words_and_is_not_made_for_a_few_characters():
    assert clip_middle("word " * 50, head=100, tail=100, item=1) == "word " * 50
    start, _gap, end = clip_middle("word " * 500, head=102, tail=102, item=1).split("\n")
    assert set(f"{start} {end}".split()) == {"word"}


@pytest.mark.parametrize("arguments", ["{broken", "[1]", "", '{"cmd": ["ls", "-l"]}'])
def test_odd_arguments_still_get_a_line(extract, arguments):
    messages = step(1)
    messages[0]["tool_calls"][0]["function"]["arguments"] = arguments
    assert extract(messages).startswith("- read")
