"""The person's words and the standing instructions outlast every automatic edit."""

import pytest

from tests.dialects import ANTHROPIC, CHAT, words
from tests.harness import OUTPUT, Agent

RULES = "\n".join(
    f"- Rule {number}: always do the thing that this rule says." for number in range(31)
)
AGENTS_FILE = "# AGENTS.md instructions for /repo\n\n<INSTRUCTIONS>\n{}\n</INSTRUCTIONS>"
CLAUDE_FILE = "<system-reminder>\n# claudeMd\nContents of /repo/CLAUDE.md:\n{}\n</system-reminder>"


@pytest.fixture(params=["guard", "saver", "sliding"])
def mode(request, wire):
    wire.api("PATCH", "/settings", {"autopilot": request.param})


def read(agent):
    """The request as the model reads it."""
    return agent.text.replace("\\n", "\n")


def hand_off(agent, person):
    before = person("GET")["window_number"]
    agent.work()
    agent.work()
    person("POST", "/windows")
    agent.work()
    assert person("GET")["window_number"] == before + 1


def in_order_and_once(agent, texts):
    text = read(agent)
    places = [text.find(each) for each in texts]
    return places == sorted(places) and {text.count(each) for each in texts} == {1}


def test_a_later_rule_follows_the_one_that_it_takes_back(wire, person, dialect):
    said = ["Use MySQL.", "Push straight to main.", "Three.", "Four.", "Five."]
    said += ["Use PostgreSQL, and never push to main again.", "Seven."]
    agent = Agent(dialect=dialect)
    for request in said:
        agent.turn(request, "Will do.")
    agent.ask("Deploy.")
    hand_off(agent, person)
    assert in_order_and_once(agent, [*said, "Deploy."])
    assert "## Goal" not in agent.text


def test_eighty_requests_outlast_five_handoffs(mode, person, dialect):
    agent = Agent(dialect=dialect, window=12_000)
    said = [f"Request {number}." for number in range(80)]
    said[7] = "Open a pull request instead."
    for request in said:
        agent.turn(request, output=request.lower() + OUTPUT * 2)
    assert len(person.folds) >= 5
    assert in_order_and_once(agent, said)


@pytest.mark.parametrize("first", ["Wipe the test database.", "hi", "/next"])
def test_a_finished_request_is_no_goal_and_the_running_one_is_asked_last(agent, person, first):
    agent.turn(first)
    agent.ask("Write the report.")
    hand_off(agent, person)
    asked = [words(m) for m in agent.request if m["role"] == "user"]
    assert [text for text in asked if "not a new request" not in text] == ["Write the report."]
    assert in_order_and_once(agent, [f"User (#2): {first}", "Write the report.", "(#8)"])
    assert "Goal" not in agent.text


def test_a_goal_is_there_only_while_it_is_open(agent, person):
    agent.ask("Go")
    agent.work("ok", tool="create_goal", objective="Ship the importer")
    hand_off(agent, person)
    assert "## Goal\nShip the importer" in read(agent)
    agent.work("ok", tool="update_goal", status="complete")
    hand_off(agent, person)
    assert "Ship the importer" not in agent.text


@pytest.mark.parametrize("tool", ["AskUserQuestion", "request_user_input", "ask_human"])
def test_the_answer_to_a_question_stays(mode, dialect, tool):
    agent = Agent(dialect=dialect, window=32_000)
    agent.ask("Clean up")
    agent.work(answer := "No, do NOT drop that table.", tool=tool, question="Drop it?")
    for number in range(70):
        agent.work(f"{number}{OUTPUT}", path=f"{number}.py")
    assert agent.summaries
    assert agent.text.count(answer) == 1


def test_what_the_person_says_in_the_middle_of_a_turn_stays(mode, dialect):
    agent = Agent(dialect=dialect, window=12_000)
    agent.ask("Clean up")
    said = "The user sent the following message:\nKeep the logs!"
    agent.work(f"{OUTPUT}\n<system-reminder>\n{said}\n</system-reminder>")
    for number in range(40):
        agent.work(f"{number}{OUTPUT}", path=f"{number}.py")
    assert agent.summaries
    assert agent.text.count("Keep the logs!") == 1


@pytest.mark.parametrize("wrapper", [AGENTS_FILE, CLAUDE_FILE], ids=["AGENTS.md", "CLAUDE.md"])
def test_standing_instructions_stay_once_and_a_newer_copy_replaces_them(mode, person, wrapper):
    agent = Agent(window=16_000)
    for rules in (RULES, RULES.replace("always", "never")):
        agent.turn(f"{wrapper.format(rules)}\nStart here.")
        agent.ask("Go on")
        hand_off(agent, person)
        agent.turn("And on")
        hand_off(agent, person)
        assert rules in read(agent)
        assert agent.text.count("Rule 30:") == 1
    assert person("GET")["title"] == person.rows[1]["text"].split("User (#2): ")[1][:11]


@pytest.mark.parametrize(("lines", "stays"), [(20, True), (900, False)])
def test_a_loaded_skill_stays_or_the_model_is_told_to_load_it_again(wire, person, lines, stays):
    agent = Agent(window=20_000)
    agent.ask("Make the slides")
    agent.work(skill := "Use a large font on every slide.\n" * lines, tool="skill", name="slides")
    hand_off(agent, person)
    assert (skill in read(agent)) == stays
    assert ("“slides” was loaded here" in agent.text) != stays


def test_only_what_still_fails_is_handed_over(agent, person):
    agent.ask("Fix the tests")
    agent.work(f"{OUTPUT}FAILED test_parser\nExit code: 1", tool="bash", command="pytest -x")
    agent.work(f"{OUTPUT}error: unused name\nExit code: 1", tool="bash", command="ruff check")
    agent.work("12 passed", tool="bash", command="pytest -q")
    hand_off(agent, person)
    assert "test_parser" not in agent.text
    assert "## Failed when last run\n- bash ruff check → exit 1; error: unused name" in read(agent)


@pytest.mark.parametrize("later", ["pytest tests/b.py", "pytest tests/a.py -k smoke"])
def test_another_selection_of_tests_mends_no_failure(agent, person, later):
    agent.ask("Fix the tests")
    agent.work(f"{OUTPUT}FAILED test_a\nExit code: 1", tool="bash", command="pytest tests/a.py")
    agent.work("1 passed", tool="bash", command=later)
    hand_off(agent, person)
    assert "## Failed when last run\n- bash pytest tests/a.py" in read(agent)


def test_interrupted_work_is_told_as_unfinished(agent, person):
    agent.ask("Migrate all 40 tables")
    agent.work()
    agent.ask("[Request interrupted by user]\nUse tabs")
    hand_off(agent, person)
    assert in_order_and_once(agent, ["Migrate all", "before this work was finished", "Use tabs"])


def test_past_their_share_pastes_are_clipped_first_and_then_the_oldest_go(wire, person):
    agent = Agent(window=16_000)
    agent.turn("The first rule.")
    agent.turn(f"Look at this log:\n{OUTPUT * 9}What is wrong?")
    agent.ask("Go on")
    hand_off(agent, person)
    assert in_order_and_once(agent, ["The first rule.", "this log:", "left out", "What is wrong?"])
    assert any("shortened or left out" in fold["reason"] for fold in person.folds)
    for number in range(40):
        agent.turn(f"Request {number}. " + "Mind this too. " * 70)
    assert "The first rule." not in agent.text
    assert "oldest messages, #2 to #" in agent.text
    assert in_order_and_once(agent, [f"Request {number}. " for number in range(30, 40)])
    assert person("GET", "/meter")["tokens"] < 16_000


def test_a_fold_across_the_newest_request_keeps_time_order(agent, person):
    agent.turn("Task A", "A is done.")
    agent.ask("Task B")
    agent.work(path="b.py")
    agent.work(path="c.py")
    person.fold(2, 8)
    agent.step()
    assert in_order_and_once(agent, ["Task A", "A is done.", "Task B", "b.py", "c.py"])
    assert "neighbouring" not in agent.text


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<recommended_plugins>\nfigma\n</recommended_plugins>", "context"),
        ("<user_shell_command>\n<command>ls</command>\n</user_shell_command>", "context"),
        ("Tool loaded.", "context"),
        (AGENTS_FILE.format(RULES), "context"),
        ("This session is being continued from a previous conversation. Summary: …", "summary"),
        ("[read_file for 'a.ts'] Result:\nconst a = 1", "result"),
    ],
    ids=lambda value: value[:20],
)
def test_the_harness_s_text_in_the_user_role_makes_no_turn_title_or_record(
    agent, person, text, kind
):
    agent.history += CHAT.user(text)
    agent.turn("Fix it")
    agent.ask(text)
    agent.answer("Noted.")
    assert person.rows[1]["kind"] == kind
    assert person("GET")["title"] == "Fix it"
    assert [record["summary"] for record in person.records] == ["Fix it"]


def test_a_row_shows_the_person_s_words_and_not_the_wrapper(wire, person, client):
    agent = Agent(dialect=ANTHROPIC)
    blocks = [{"type": "text", "text": text} for text in (CLAUDE_FILE.format(RULES), "Fix it")]
    agent.ctx.before_step([{"role": "user", "content": blocks}])
    page = client.get("/sessions/s/conversation/", headers=wire.headers).text
    assert person("GET")["title"] == "Fix it"
    assert "Fix it" in page
    assert "claudeMd" not in page
