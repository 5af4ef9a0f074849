"""Anthropic Messages."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine.parts import Content, Part

from . import base, voices
from .base import Format, Json, UnreadableError

THINKING = ("thinking", "redacted_thinking")
NO_REPLY = "(no reply)"
# These accept their thinking under any prefix, and need it back within a tool loop.
UNBOUND_MODELS = re.compile(r"claude-(?:3|(?:opus|sonnet|haiku)-4)")


class CarriesThinking(Format):
    """A format in which Claude's signed thinking can travel."""

    def binds_reasoning(self, model: str) -> bool:
        return not UNBOUND_MODELS.search(model)


class Anthropic(CarriesThinking):
    def read(self, message: Json) -> Content:
        role = base.role_of(message)
        if role == "tool" or message.get("tool_calls"):
            raise UnreadableError('it has OpenAI tool calls; use format "openai-chat"')
        parts = [
            part for block in base.as_blocks(message.get("content")) for part in block_parts(block)
        ]
        # The API merges neighbours of one role, so they are one reply.
        return voices.content_of(role, parts, joins=True)

    def write_system(self, text: str) -> None:
        return None

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        def shortened(block: Any) -> Any:
            call_id = base.block_type(block) == "tool_result" and block.get("tool_use_id")
            return block | {"content": texts[str(call_id)]} if str(call_id) in texts else block

        return message | {"content": [shortened(block) for block in message["content"]]}

    def tool(self, name: str, description: str, parameters: Json) -> Json:
        return {"name": name, "description": description, "input_schema": parameters}

    def without_reasoning(self, message: Json) -> Json | None:
        blocks = base.as_blocks(message.get("content"))
        kept = [block for block in blocks if base.block_type(block) not in THINKING]
        if len(kept) == len(blocks):
            return None
        # The API refuses a message with no content.
        return message | {"content": kept or [{"type": "text", "text": NO_REPLY}]}


def is_claude(model: Any) -> bool:
    """For the formats that carry many providers' reasoning, of which only Claude's is bound."""
    return "claude" in base.as_text(model).lower()


def block_parts(block: Any) -> Iterator[Part]:
    match base.block_type(block):
        case "tool_use":
            name, arguments = block.get("name"), block.get("input")
            yield base.call_part(call_id=block.get("id"), name=name, arguments=arguments)
        case "tool_result":
            call_id, failed = block.get("tool_use_id"), bool(block.get("is_error"))
            yield from base.result_parts(block.get("content"), call_id=call_id, failed=failed)
        case "thinking" | "redacted_thinking":
            sealed = block.get("signature") or block.get("data")
            yield base.reasoning_part(block.get("thinking"), sealed=sealed)
        case _:
            yield base.plain_part(block)
