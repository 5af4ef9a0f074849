"""On the real server, since the jobs run in its background."""

import asyncio
import copy
import threading
import uuid

import pytest

from contextui_client import AsyncContext, Summary
from tests.dialects import CHAT
from tests.harness import OUTPUT, Agent, Person
from tests.model import Model
from tests.server import Server

KEY = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Model() as model:
        env = {
            "CONTEXTUI_SUMMARY_URL": model.url,
            "CONTEXTUI_SUMMARY_MODEL": "scripted",
            "OPENAI_API_KEY": "meant-for-somebody-else",
            "OPENAI_ORG_ID": "somebody-else",
            "OPENAI_CUSTOM_HEADERS": "Authorization: somebody-else",
        }
        with Server(tmp_path_factory.mktemp("home"), env) as server:
            yield server, model, model.reply


class Scene:
    """A session with a finished turn at positions 2-5, made before summaries are switched on."""

    def __init__(self, server, model=None, **options):
        key = uuid.uuid4().hex
        self.server, self.model = server, model
        self.agent = Agent(key, url=server.url, token=server.token, **options)
        self.person = Person(server.api, key)
        self.agent.step()
        self.person.set(summarize=False)
        self.agent.turn("Task A", output=f"START {KEY}\n{OUTPUT * 3}END")
        self.agent.ask("Task B")
        self.person.set(summarize=True)

    def record(self):
        self.server.wait_until(lambda: not self.person.records[0]["summarizing"])
        return self.person.records[0]


@pytest.fixture
def scene(running):
    server, model, model.reply = running
    model.requests.clear()
    yield Scene(server, model)
    model.open.set()
    model.flowing.set()


def test_a_model_writes_the_record_within_its_limits_and_the_cost_shows(scene):
    scene.agent.work(OUTPUT * 9)
    scene.agent.answer("B is done.")
    record = scene.record()
    [request] = scene.model.requests
    assert (record["summary"], record["description"]) == ("Noted by the model", "In detail")
    assert request["max_tokens"] == 300
    assert len(scene.model.prompts[0]) <= 6000
    assert "Task B" in scene.model.prompts[0]
    assert "B is done." in scene.model.prompts[0]
    assert scene.person("GET", "/meter")["summary_tokens"] == 110
    assert "somebody-else" not in str(scene.model.headers)


def test_a_fold_is_summarized_whole_in_chunks_without_its_secrets(scene):
    scene.person.set(summarize_chunk_chars=2000)
    scene.model.reply = lambda body: "It ended." if "END" in str(body) else "It went on."
    scene.person.fold(2, 5)
    scene.agent.step()
    read = "".join(scene.model.prompts)
    assert scene.agent.summaries[0].endswith("It went on.\n\nIt ended.")
    assert len(read) > len(OUTPUT * 3)
    assert "START" in read
    assert KEY not in read
    assert scene.person.folds[0]["summary_tokens"] == 110 * len(scene.model.prompts)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((429, "Slow down"), "429"),
        ("", "returned nothing"),
        ("<think>Let me see.</think>", "returned nothing"),
        ({"content": "The user said never to", "finish_reason": "length"}, "cut off"),
        ({"content": "I cannot", "finish_reason": "content_filter"}, "filtered"),
        (OUTPUT * 9, "no shorter"),
        (None, "did not answer"),
    ],
    ids=["busy", "empty", "thinking", "cut off", "filtered", "long", "silent"],
)
def test_a_failing_model_leaves_the_extract_and_the_reason(scene, reply, reason):
    scene.model.reply = lambda body: copy.copy(reply)
    if reply is None:
        scene.person.set(summarize_timeout_ms=200)
        scene.model.open.clear()
    scene.person.fold(2, 5)
    scene.agent.step()
    [fold] = scene.person.folds
    assert (fold["status"], fold["writer"]) == ("done", "extract")
    assert reason in fold["reason"] or "timed out" in fold["reason"]
    assert "User (#2): Task A" in scene.agent.summaries[0]
    assert "Slow down" not in scene.agent.text


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ((429, "Slow down"), {"max_tokens": 2000}),
        ((400, "Use 'max_completion_tokens' instead."), {"max_completion_tokens": 2000}),
        ({"content": "<think>Let me", "finish_reason": "length"}, {"max_tokens": 6000}),
    ],
    ids=["busy", "reasoning model", "only thinking"],
)
def test_an_endpoint_is_asked_again_as_it_wants(scene, first, then):
    chunks = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Hm.</think>Read."}]
    replies = [first, {"content": chunks}]
    scene.model.reply = lambda body: replies.pop(0)
    scene.person.set(summarization_model=scene.agent.key)
    scene.person.fold(2, 5)
    scene.agent.step()
    assert scene.agent.summaries[0].endswith("Task A\n\nRead.")
    assert scene.model.requests[-1].items() >= then.items()


def test_deepseek_is_told_not_to_think(scene):
    scene.person.set(summarization_model="deepseek-flash")
    scene.agent.answer("B is done.")
    scene.record()
    assert scene.model.requests[-1]["thinking"] == {"type": "disabled"}


def test_endpoints_that_trickle_block_no_later_summary(scene):
    scene.person.set(summarize_timeout_ms=500)
    scene.model.flowing.clear()
    for number in range(5):
        scene.agent.turn(f"Task {number}")
    scene.server.wait_until(lambda: len(scene.model.requests) >= 5)
    assert "did not answer" in scene.record()["reason"]


def test_the_persons_own_summary_needs_no_model(scene):
    scene.person.fold(2, 5, "Mine.")
    scene.agent.step()
    assert (scene.person.folds[0]["writer"], scene.model.requests) == ("person", [])


def test_a_step_does_not_wait_for_a_record_and_the_persons_edit_wins(scene):
    scene.model.open.clear()
    scene.agent.answer("B is done.")
    scene.agent.ask("Task C")
    record = scene.person.records[0]
    assert record["summarizing"]
    scene.server.wait_until(lambda: scene.model.requests)
    scene.person("PATCH", f"/records/{record['id']}", {"summary": "Mine"})
    scene.model.open.set()
    scene.server.wait_until(lambda: scene.person("GET", "/meter")["summary_tokens"])
    assert scene.record()["summary"] == "Mine"


def test_a_summary_is_resumed_after_a_crash(scene):
    scene.model.open.clear()
    scene.person.fold(2, 5)
    scene.server.wait_until(lambda: scene.model.requests)
    scene.server.kill()
    scene.model.open.set()
    scene.server.start()
    scene.agent.step()
    assert "Noted by the model" in scene.agent.summaries[0]


@pytest.mark.parametrize("autopilot", ["guard", "sliding"])
def test_a_summary_model_reads_the_whole_window_in_chunks(scene, autopilot):
    scene.model.reply = lambda body: "## Next Step\nRun the tests."
    scene.person.set(autopilot=autopilot, context_window=8000, summarization_model="cheap")
    count = 0
    while not scene.agent.summaries:
        scene.agent.work(f"Output {count}.\n{OUTPUT}")
        count += 1
    read = "".join(scene.model.prompts)
    assert {request["model"] for request in scene.model.requests} == {"cheap"}
    assert len(scene.model.requests) > 1
    assert KEY not in read
    gone = [number for number in range(count) if f"Output {number}." not in scene.agent.text]
    assert gone
    assert all(f"Output {number}." in read for number in gone)
    assert scene.agent.text.count("Task A") == 1
    assert "Run the tests." in scene.agent.text


def test_a_lent_model_writes_the_handoff_behind_the_last_request(server):
    jobs = []
    scene = Scene(server, window=20_000, summarizer=lambda job: jobs.append(job) or "Go on.")
    while not scene.agent.summaries:
        last = scene.agent.request
        scene.agent.work()
    [job] = [job for job in jobs if job.messages]
    assert job.messages[:-1] == last
    assert "Write the handoff" in job.messages[-1]["content"]
    assert "Go on." in scene.agent.text


def test_the_hook_lends_its_model(server):
    answer = threading.Event()

    def summarize(job):
        answer.wait()
        return Summary("Lent words", {"input_tokens": 40, "output_tokens": 2})

    scene = Scene(server, summarizer=summarize)
    scene.agent.answer("B is done.")
    assert scene.person.records[0]["summarizing"]
    answer.set()
    assert (scene.record()["summary"], scene.record()["writer"]) == ("Lent words", "lent")
    scene.person.fold(2, 5)
    scene.agent.step()
    assert scene.agent.summaries[0].endswith("Lent words")
    assert scene.person("GET", "/meter")["summary_tokens"] == 84


def test_a_lent_model_that_fails_or_vanishes_leaves_the_extract(server):
    scene = Scene(server, summarizer=lambda job: 1 / 0)
    scene.agent.answer("B is done.")
    assert "division by zero" in scene.record()["reason"]
    scene = Scene(server, summarizer=lambda job: threading.Event().wait(5))
    scene.person.set(summarize_timeout_ms=100)
    scene.agent.answer("B is done.")
    assert "did not answer within 0.1 s" in scene.record()["reason"]
    assert scene.record()["summary"] == "Task B"


def test_the_async_client_lends_a_coroutine(server):
    async def summarize(job):
        await asyncio.sleep(0)
        return "Async words"

    async def run():
        ctx = AsyncContext("s", format="openai-chat", summarizer=summarize)
        history = CHAT.user("A") + CHAT.answer(OUTPUT)
        await ctx.after_turn(history)
        await ctx.before_step(history := history + CHAT.user("B"))
        Person(server.api).fold(1, 2)
        return await ctx.before_step(history), await ctx.call_tool(
            "history_read_item", {"item_id": 1}
        )

    request, original = asyncio.run(run())
    assert request[0]["content"].endswith("Async words\n\nB")
    assert original.endswith("\nA")
