"""Lists of messages, bare or in a request body: OpenAI chat, Anthropic and OpenAI Responses."""

from collections.abc import Sequence
from typing import Any

from ..base import Json, as_blocks, as_text, block_type, field
from ..limits import shallow
from .transcript import JsonLine, Transcript, moment, usage_of

HOLDERS = ("messages", "history", "traj", "input")
ROLES = ("system", "developer", "user", "assistant", "tool", "function")
ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document")
RESPONSES_BLOCKS = ("input_text", "output_text", "input_image", "input_file")
RESPONSES_ITEMS = ("reasoning", "compaction")
# What agent frameworks note beside a message, and the model never gets.
HARNESS_KEYS = (
    *("extra", "thought", "action", "agent", "message_type", "is_demo", "tool_call_ids"),
    *("provider_specific_fields", "usage"),
)


def recognises(record: Json) -> bool:
    return _is_message(record) or any(map(_is_message, _held(record)))


def read(records: Sequence[JsonLine]) -> Transcript:
    """Of several request bodies in one file, the last holds the most of the conversation."""
    bodies = [record for record in records if any(map(_is_message, _held(record.value)))]
    body = bodies[-1].value if bodies else {}
    entries = list(enumerate(_held(body) + _replies(body), 1)) if body else records
    name = _format(body, [message for _, message in entries if isinstance(message, dict)])
    transcript = Transcript(name, name)
    for line, _ in records if body else ():
        if line != bodies[-1].line:
            transcript.unknown(line, None)
    with transcript.reading(1):
        _describe(transcript, body)
    for number, message in entries:
        with transcript.reading(number):
            role = message.get("role", "assistant" if _may_be_item(message, name) else None)
            if role in ROLES:
                _add(transcript, number, message)
            elif role != "exit":  # how mini-swe-agent notes the end of a run
                transcript.unknown(number, role)
    return transcript


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    said = value.get("role") in ROLES and ("content" in value or "tool_calls" in value)
    return said or _is_responses_item(value)


def _is_responses_item(value: Json) -> bool:
    """By its fields too, since other programs' events have such types."""
    name = block_type(value)
    if name in RESPONSES_ITEMS:
        return isinstance(value.get("summary"), list) or "encrypted_content" in value
    return name.endswith(("_call", "_output")) and ("call_id" in value or "status" in value)


def _may_be_item(value: Json, form: str) -> bool:
    """An item of a type that we do not know. Another program's event has a time."""
    return form == "openai-responses" and "timestamp" not in value


def _held(body: Json) -> list[Any]:
    if isinstance(body.get("input"), str) and "model" in body:
        return [{"role": "user", "content": body["input"]}]
    return next((body[name] for name in HOLDERS if isinstance(body.get(name), list)), [])


def _replies(body: Json) -> list[Json]:
    """A stored completion keeps its last reply apart."""
    match body.get("choices"):
        case [{"message": dict(message)}, *_]:
            return [message | {"usage": body.get("usage")}]
    return []


def _format(body: Json, messages: Sequence[Json]) -> str:
    blocks = {block_type(b) for message in messages for b in as_blocks(message.get("content"))}
    if any(m.get("role") == "tool" or m.get("tool_calls") for m in messages):
        return "openai-chat"
    if "system" in body or blocks.intersection(ANTHROPIC_BLOCKS):
        return "anthropic"
    if (
        "input" in body
        or blocks.intersection(RESPONSES_BLOCKS)
        or any(map(_is_responses_item, messages))
    ):
        return "openai-responses"
    return "anthropic" if str(body.get("model")).startswith("claude") else "openai-chat"


def _describe(transcript: Transcript, body: Json) -> None:
    transcript.describe(model=body.get("model"))
    transcript.system = shallow(body.get("system") or body.get("instructions"))
    transcript.tools = shallow(body.get("tools"))


def _add(transcript: Transcript, number: int, logged: Json) -> None:
    message = {key: value for key, value in logged.items() if key not in HARNESS_KEYS}
    if logged.get("tool_call_ids"):
        message.setdefault("tool_call_id", logged["tool_call_ids"][0])
    item = transcript.add(number, message)
    response = field(field(logged, "extra"), "response")
    item.usage = usage_of(response.get("usage") or logged.get("usage"))
    transcript.describe(model=response.get("model"))
    item.model, item.ref = transcript.model, as_text(response.get("id"))
    if isinstance(seconds := response.get("created"), int | float):
        item.at = moment(seconds * 1000)
