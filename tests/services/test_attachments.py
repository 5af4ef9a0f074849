import base64

import pytest

from tests import referees
from tests.dialects import ANTHROPIC, CHAT, RESPONSES
from tests.harness import OUTPUT, Agent
from tests.referees.shapes import SHELL, image, png

PAGE = (
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>"
)
PDF = (
    "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
    f"2 0 obj<</Type/Pages/Kids[3 0 R 3 0 R]/Count 2>>endobj\n3 0 obj{PAGE}endobj\n"
    "4 0 obj<</Length 38>>stream\nBT /F 12 Tf 9 9 Td (Quarterly yams) Tj ET\nendstream endobj\n"
    "5 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj\ntrailer<</Root 1 0 R>>"
)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def agent(agent):
    agent = Agent(dialect=ANTHROPIC, window=1_000_000)
    agent.history += [{"role": "user", "content": [{"type": "text", "text": "Like this"}, image()]}]
    agent.step()
    return agent


@pytest.mark.parametrize(("count", "size"), [(130, 0), (34, 750_000)])
def test_a_request_is_bounded_in_images_and_in_bytes(agent, person, count, size):
    for _ in range(count):
        request = agent.work([image(size=size)])
    assert referees.Anthropic().faults(request) == []
    assert (request[0], request[-1]) == (agent.history[0], agent.history[-1])
    assert agent.text.count('"image"') + agent.text.count("[Left out: an image") == count + 1


def test_an_image_can_be_trimmed_by_hand_and_the_model_is_told(agent, person):
    agent.work([{"type": "text", "text": OUTPUT}, image()])
    person("POST", "/trims", {"ids": [1, 3]})
    agent.work()
    assert '"image"' not in agent.text
    assert [f"which message #{item} holds" in agent.text for item in (1, 3)] == [True, True]
    assert person.rows[0]["kind"] == "person"


def test_old_images_go_stale_and_unlike_ones_are_no_repeats(wire, person):
    agent = Agent()
    agent.ask("Look")
    person.set(reserve_turns=1, steps_per_turn=1, stale_output_turns=2, min_savings_tokens=100)
    for _ in range(3):
        agent.work([image(width=900, height=900)])
        shot = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png(900, 900)}"}}
        agent.history.append({"role": "user", "content": [shot]})
    agent.work()
    found = person("POST", "/triage", {"dry_run": False})["items"]
    agent.step()
    assert [(item["id"], item["reason"]) for item in found] == [
        (4, "stale_output"),
        (5, "stale_output"),
    ]
    assert [row["kind"] for row in person.rows].count("person") == 1


@pytest.mark.parametrize(
    ("block", "least", "most", "holds"),
    [
        (image(width=2576, height=1449), 4700, 4800, ""),
        (image(width=100, height=100), 10, 30, ""),
        (
            {"type": "document", "source": {"type": "text", "data": "yams " * 8000}},
            10_000,
            10_100,
            "yams",
        ),
        (
            {"type": "document", "source": {"type": "base64", "data": encoded(PDF)}},
            3200,
            3300,
            "yams",
        ),
        (
            {"type": "file", "file": {"file_data": f"data:text/csv;base64,{encoded('yams')}"}},
            1,
            9,
            "yams",
        ),
        (
            {"type": "document", "source": {"type": "base64", "data": "JVBERi0xbroken"}},
            1200,
            1210,
            "",
        ),
        (
            {"type": "video_url", "video_url": {"url": "data:video/mp4;base64," + "A" * 2_000_000}},
            3000,
            9000,
            "",
        ),
    ],
    ids=["large", "small", "text", "PDF", "CSV", "damaged", "video"],
)
def test_an_attachment_is_counted_and_searched_by_what_it_holds(
    wire, person, block, least, most, holds
):
    Agent().ctx.before_step([{"role": "user", "content": [block]}])
    assert least <= person.rows[0]["tokens"] <= most
    assert len(person.items("/messages?search=yams")) == bool(holds)


@pytest.mark.parametrize(
    "item",
    [
        {"type": "apply_patch_call", "call_id": "c", "operation": {"diff": OUTPUT}},
        {"type": "mcp_call", "id": "c", "name": "x", "arguments": "{}", "output": OUTPUT},
        {"type": "code_interpreter_call", "id": "c", "code": "1", "outputs": [{"logs": OUTPUT}]},
        {"type": "file_search_call", "id": "c", "queries": ["q"], "results": [{"text": OUTPUT}]},
        {"type": "program_output", "call_id": "c", "result": OUTPUT},
        {"type": "novelty", "id": "c", "payload": OUTPUT},
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": "79: a line"}],
            "encrypted_content": OUTPUT * 2,
        },
    ],
    ids=lambda item: item["type"],
)
def test_a_responses_item_is_counted_and_searched_whole(wire, person, item):
    Agent(dialect=RESPONSES).ctx.before_step([*CHAT.user("Go"), item])
    assert person.rows[1]["tokens"] >= len(OUTPUT) // 4
    assert len(person.items("/messages?search=79: a line")) == 1


def test_a_shell_s_output_is_clipped_after_an_overflow(wire):
    agent = Agent(dialect=RESPONSES)
    call = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    agent.history += [
        *CHAT.user("Go"),
        call,
        {"type": "shell_call_output", "call_id": "c", "output": SHELL * 99},
    ]
    agent.step()
    shorter = agent.ctx.on_overflow(agent.history)
    assert len(str(shorter)) < len(agent.text) * 0.8
    assert RESPONSES.faults(shorter) == []
