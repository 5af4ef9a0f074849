"""Reading a reply from a copy of the provider's answer, which may be a stream and may be cut."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
DATA = re.compile(rb"^data: ?(\{.*\})\r?$", re.MULTILINE)
# With these a model does not hand the turn back to the person.
GOES_ON = ("tool_use", "pause_turn")


class Call(NamedTuple):
    id: str
    name: str
    arguments: Any


@dataclass
class Reply:
    messages: list[Json] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    usage: Json | None = None
    is_whole: bool = False
    ends_turn: bool = False
    error: str = ""  # one that came inside a stream


def events(answer: bytes) -> list[Json]:
    """An answer that is not streamed is one event."""
    found = []
    for text in [answer] if answer.lstrip().startswith(b"{") else DATA.findall(answer):
        with suppress(ValueError):
            found.append(json.loads(text))
    return found


def _parsed(arguments: str) -> Any:
    with suppress(ValueError):
        return json.loads(arguments or "{}")
    return arguments


def of_messages(events: list[Json]) -> Reply:
    reply, blocks, stop = Reply(), dict[int, Json](), None
    for event in events:
        match event:
            case {"type": "message", "content": content}:
                blocks, stop = dict(enumerate(content)), event.get("stop_reason")
                reply.usage = event.get("usage")
            case {"type": "message_start", "message": message}:
                reply.usage = message.get("usage")
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                _extend(blocks[index], delta)
            case {"type": "message_delta", "delta": delta}:
                counted = {k: v for k, v in (event.get("usage") or {}).items() if v}
                stop, reply.usage = delta.get("stop_reason"), (reply.usage or {}) | counted
            case {"type": "error"}:
                reply.error = json.dumps(event)
    return _with_blocks(reply, list(blocks.values()), stop)


def _with_blocks(reply: Reply, blocks: list[Json], stop: str | None) -> Reply:
    for block in blocks:
        if "partial_json" in block:
            block["input"] = _parsed(block.pop("partial_json"))
    reply.messages = [{"role": "assistant", "content": blocks}] if blocks else []
    reply.calls = [Call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
    reply.is_whole = bool(stop)
    reply.ends_turn = reply.is_whole and stop not in GOES_ON and not reply.calls
    return reply


def _extend(whole: Json, delta: Json) -> None:
    for key, more in delta.items():
        if key == "citation":
            whole["citations"] = [*(whole.get("citations") or ()), more]
        elif key != "type" and isinstance(more, str):
            whole[key] = (whole.get(key) or "") + more


def of_responses(events: list[Json]) -> Reply:
    reply = Reply()
    for event in events:
        response = event if event.get("object") == "response" else event.get("response") or {}
        if event.get("type") == "response.output_item.done":
            reply.messages.append(event["item"])
        elif event.get("type") == "error" or response.get("error"):
            reply.error = json.dumps(response.get("error") or event)
        elif event.get("type") == "response.completed" or response.get("usage"):
            reply.messages = reply.messages or response.get("output") or []
            reply.usage, reply.is_whole = response.get("usage"), True
    calls = (item for item in reply.messages if "call_id" in item)
    reply.calls = [Call(c["call_id"], c.get("name", ""), _arguments(c)) for c in calls]
    reply.ends_turn = reply.is_whole and not reply.calls
    return reply


def _arguments(call: Json) -> Any:
    given = call.get("arguments")
    return _parsed(given) if isinstance(given, str) else given


def of_completions(events: list[Json]) -> Reply:
    reply, said, calls = Reply(), Json(role="assistant"), dict[int, Json]()
    for event in events:
        reply.usage = event.get("usage") or reply.usage
        reply.error = json.dumps(event) if event.get("error") else reply.error
        for choice in (each for each in event.get("choices") or () if not each.get("index")):
            delta = choice.get("delta") or choice.get("message") or {}
            _extend(said, {"content": delta.get("content")})
            for at, call in enumerate(delta.get("tool_calls") or ()):
                whole = calls.setdefault(call.get("index", at), {"id": call.get("id", "")})
                _extend(whole, call.get("function") or {})
            reply.is_whole |= bool(choice.get("finish_reason"))
    reply.messages = [said] if said.get("content") else []
    reply.calls = [Call(c["id"], c.get("name", ""), _arguments(c)) for c in calls.values()]
    reply.ends_turn = reply.is_whole and not reply.calls
    return reply
