"""The server's formats, on what the frameworks really dump and load."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from pydantic_ai import ModelRequest, ToolReturnPart

from contextui_client import langchain, pydantic_ai
from sessions_app.formats import FORMATS, UnreadableError
from tests.dialects import ANTHROPIC, CHAT


def request(**outputs):
    parts = [ToolReturnPart("read", output, call_id) for call_id, output in outputs.items()]
    return ModelRequest(parts)


@pytest.mark.parametrize(
    ("name", "message", "results"),
    [
        ("langchain", ToolMessage("long", tool_call_id="a"), ["short"]),
        ("langchain", ToolMessage("long", tool_call_id="b"), ["long"]),
        ("langchain", HumanMessage(**ANTHROPIC.results({"a": "x", "b": "y"})[0]), ["short", "y"]),
        ("pydantic-ai", request(a={"rows": [1]}, b=[1, 2]), ["short", "[1, 2]"]),
    ],
)
def test_a_shortened_result_loads_and_its_neighbours_stay(name, message, results):
    form = FORMATS[name]
    codec = (langchain if name == "langchain" else pydantic_ai).Messages()
    [loaded] = codec.load([form.shorten(codec.dump(message), {"a": "short"})])
    assert [part.text for part in form.read(codec.dump(loaded)).of("result")] == results


@pytest.mark.parametrize(
    ("model", "block", "bound"),
    [
        ("claude-opus-5-5", {"type": "reasoning", "reasoning": "Hm"}, True),
        ("claude-opus-5-5", {"type": "non_standard", "value": {"type": "redacted_thinking"}}, True),
        ("us.anthropic.claude-opus-5-5", {"type": "reasoning_content"}, True),
        ("gpt-6", {"type": "reasoning", "encrypted_content": "x"}, False),
        ("gemini-3-pro", {"type": "thinking", "thinking": "Hm", "signature": "x"}, False),
    ],
)
def test_only_claude_s_reasoning_is_bound(model, block, bound):
    reply = AIMessage([block, "Hello"], response_metadata={"model_name": model})
    form, dumped = FORMATS["langchain"], langchain.Messages().dump(reply)
    assert [part.type for part in form.read(dumped).parts] == ["reasoning", "text"]
    assert (form.without_reasoning(dumped) is not None) == bound


@pytest.mark.parametrize("name", ["langchain", "pydantic-ai"])
@pytest.mark.parametrize(
    "message",
    [{}, *CHAT.calls("a"), {"type": "ai", "kind": "request", "parts": 1, "tool_calls": 1}],
)
def test_a_message_in_another_format_is_refused(name, message):
    with pytest.raises(UnreadableError):
        FORMATS[name].read(message)
