import copy
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent

KEY = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t"
CODE = "def parse_header(line):\n    return line.partition(':')[0].strip()"


@pytest.fixture(autouse=True)
def saver(wire):
    wire.api("PATCH", "/settings", {"autopilot": "saver", "inject_into_messages": False})


def run(agent, steps):
    """Returns at which steps the cached prefix was broken."""
    rewrites = []
    for number in range(steps):
        previous = copy.deepcopy(agent.request)
        request = agent.work(tool="sh", command=f"make test-{number}")
        assert agent.dialect.faults(request) == []
        rewrites += [number] * (request[: len(previous)] != previous)
    return rewrites


def test_it_edits_in_batches_and_the_bill_falls(wire, person, dialect):
    agent = Agent(dialect=dialect)
    agent.turn("First request", "First answer")
    agent.ask("Second request")
    rewrites = run(agent, 80)
    bill = person("GET", "/savings")
    assert min(later - earlier for earlier, later in pairwise(rewrites)) >= 8
    assert all(text in agent.text for text in ("First request", "First answer", "Second request"))
    assert bill["cost"] < bill["unmanaged_cost"] / 2


def test_a_cheap_cache_makes_it_wait_longer(wire):
    def first_rewrite(model):
        agent = Agent(model, model=model)
        agent.ask("Go")
        return run(agent, 60)[0]

    assert first_rewrite("deepseek-flash") > first_rewrite("claude-opus-5") + 10


def test_a_digest_keeps_paths_written_code_names_and_errors_but_no_secret(agent):
    agent.ask("Go")
    agent.work(
        "ok", tool="edit", path="/repo/src/http.py", old="gone\nfor good, replaced", new=CODE
    )
    agent.work(
        f"{OUTPUT}token = {KEY}\nretry_budget\nValueError: bad header",
        tool="sh",
        command="pytest -q",
    )
    run(agent, 25)
    digest = agent.summaries[0]
    assert f"\n/repo/src/http.py\n  edit (#4)\n```\n{CODE}\n```\npytest -q\n" in digest
    assert "ValueError: bad header (#6)\n  names: retry_budget" in digest
    assert "for good" not in digest
    assert KEY[8:] not in agent.text


def test_a_digest_keeps_a_one_line_edit(agent):
    agent.ask("Go")
    agent.work("ok", tool="edit", path="a.py", new_string="start = start.astimezone(zone)")
    run(agent, 25)
    assert "\nstart = start.astimezone(zone)\n" in agent.summaries[0]


def test_a_file_that_is_being_edited_stays_whole(agent):
    agent.ask("Go")
    agent.work(f"the source\n{OUTPUT}", path="src/http.py")
    for _ in range(28):
        agent.work(tool="edit", path="src/http.py")
    assert "the source" in agent.text
    run(agent, 25)
    assert "the source" not in agent.text


def test_instructions_and_what_the_person_restored_stay(agent, person):
    agent.ask("Go")
    agent.work(f"How to release\n{OUTPUT}", tool="Skill")
    run(agent, 20)
    restored = len(agent.history) - 20
    person.undo(person.folds[0])
    run(agent, 30)
    assert "How to release" in agent.text
    assert agent.request[:restored] == agent.history[:restored]
    assert agent.summaries


def test_the_savings_are_those_of_the_requests_that_were_sent(agent, person):
    person.call("PATCH", "/settings", {"autopilot": "manual"})
    agent.turn("First")
    agent.ask("Second")
    assert person("GET", "/savings")["saved"] == 0
    shown = person("POST", "/folds/preview", {"first": 2, "last": 5})
    person.fold(2, 5)
    agent.step()
    summary, request = (row["tokens"] for row in person.rows[1:])
    rewritten = 1.25 * (summary + request) - 0.1 * (summary + request + shown["tokens_freed"])
    assert person("GET", "/savings")["saved"] == pytest.approx(-rewritten, abs=1)
    assert agent.request[-1] == CHAT.user("Second")[0]


def steps(agent, count, **call):
    for _ in range(count):
        agent.work(
            f"{OUTPUT * 2}{agent.count}", **{"tool": "sh", "command": f"make {agent.count}"} | call
        )


def test_a_digest_keeps_what_the_model_concluded_and_later_drops_the_code(wire, person):
    agent, code = Agent(settings={"autopilot": "saver"}), "total = sum(line.price for line in cart)"
    agent.ask("Go")
    agent.history += CHAT.calls("w", tool="write", path="shop/cart.py", content=f"{code}\npass")
    agent.history[-1]["content"] = "The tax is added twice. Now let me fix it."
    agent.history += CHAT.results({"w": OUTPUT})
    steps(agent, 20)
    assert code in agent.summaries[0]
    assert "Assistant: The tax is added twice." in agent.summaries[0]
    assert "Now let me" not in agent.text
    for number in range(80):
        lines = "".join(f"print('line {at} of file {number} as written')\n" for at in range(20))
        agent.work(OUTPUT * 2, tool="write", path=f"shop/{number}.py", content=lines)
    assert code not in agent.text
    for kept in ("shop/cart.py\n", "Changed: cart.py", "The tax is added twice."):
        assert kept in agent.summaries[0]


def test_a_search_stays_while_the_model_changes_the_files_that_it_found(wire):
    agent, hit = Agent(settings={"autopilot": "saver"}), "shop/cart.py:12: return price * count\n"
    agent.ask("Go")
    agent.work(hit * 300, tool="grep", pattern="price")
    steps(agent, 20, tool="edit", path="shop/cart.py")
    assert agent.request[3]["content"] == hit * 300
    steps(agent, 20)
    assert "return price" not in agent.text


def test_a_cold_cache_is_edited_at_once(wire):
    agent, start = Agent(settings={"autopilot": "saver"}), datetime(2026, 1, 1, tzinfo=UTC)
    agent.history += CHAT.user("Go")
    for number in range(7):
        agent.history += CHAT.calls(f"c{number}", tool="sh") + CHAT.results(
            {f"c{number}": OUTPUT * 2}
        )
        size = 1400 * (number + 1)
        agent.step(at=start, usage={"prompt_tokens": size, "prompt_cache_hit_tokens": size - 1400})
    assert not agent.summaries
    agent.step(at=start + timedelta(minutes=6))
    assert agent.summaries


def test_the_guard_leaves_a_short_session_alone_and_digests_a_dear_one(wire, person):
    own = {"autopilot": "guard", "guard_saves_from_tokens": 60_000}
    agent = Agent(window=1_000_000, settings=own)
    agent.ask("Go")
    agent.work("The report of a subagent. " * 100, tool="Task")
    steps(agent, 25)
    assert agent.request == agent.history
    steps(agent, 25)
    assert agent.request[-20:] == agent.history[-20:]
    assert agent.request[:4] == agent.history[:4]
    assert {(fold["source"], fold["actor"]) for fold in person.folds} == {("saver", "guard")}
