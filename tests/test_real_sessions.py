"""Real sessions from beside the checkout, replayed step by step in a small window."""

import gzip
import json
import random
import re

import pytest

from tests.dialects import CHAT
from tests.harness import Agent
from tests.server import CHECKOUT

SESSIONS = sorted((CHECKOUT.parent / "shared" / "long-sessions").glob("*.json.gz"))
WINDOW = 32_000


def replay(agent, messages):
    """Yields before each reply, once the request for it has been made."""
    for position, message in enumerate(messages):
        if message["role"] == "assistant":
            agent.history = messages[:position]
            yield agent.step()


def find(agent, text):
    arguments = {"query": text, "limit": 50}
    answer = json.loads(agent.ctx.call_tool("search_history", arguments))
    return any(text.lower() in hit["text"].lower() for hit in answer["items"])


@pytest.mark.parametrize("autopilot", ["guard", "sliding"])
@pytest.mark.parametrize("path", SESSIONS, ids=lambda path: path.name.split(".")[0])
def test_it_fits_the_window_and_nothing_is_out_of_reach(wire, person, warnings, path, autopilot):
    wire.api("PATCH", "/settings", {"autopilot": autopilot})
    messages, agent = json.loads(gzip.decompress(path.read_bytes())), Agent(window=WINDOW)
    for request in replay(agent, messages):
        assert CHAT.faults(request) == []
        assert [m for m in agent.history if m["role"] == "user"][-1] in request
    assert max(step["tokens"] for step in person.items("/steps")) < WINDOW
    folded = [m["content"] for m in agent.history if m not in request and m["content"]]
    strings = [found for text in folded for found in re.findall(r"\S.{8,40}", text)]
    assert [text for text in random.Random(1).sample(strings, 20) if not find(agent, text)] == []
    assert warnings() == []
