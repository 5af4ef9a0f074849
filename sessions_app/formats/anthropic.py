"""Anthropic Messages."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sessions_app.engine.bundles import Manners
from sessions_app.engine.parts import Content, Part

from . import base, providers, voices
from .base import Format, Json, UnreadableError

THINKING = ("thinking", "redacted_thinking")
NO_REPLY = "(no reply)"
# The calls of tools that the provider runs. A result may come only with the next reply.
SERVER_CALL, SERVER_RESULT = "_tool_use", "_tool_result"


class Anthropic(Format):
    def read(self, message: Json) -> Content:
        role = base.role_of(message)
        if role == "tool" or message.get("tool_calls"):
            raise UnreadableError('it has OpenAI tool calls; use format "openai-chat"')
        parts = [
            part for block in base.as_blocks(message.get("content")) for part in block_parts(block)
        ]
        # The API merges neighbours of one role, so they are one reply.
        return with_traits(voices.content_of(role, parts, joins=True), message.get("content"))

    def manners(self, model: str) -> Manners:
        alternates = bool(model) and not providers.is_lenient(model)
        return Manners(carries=True, alternates=alternates, defers_system=True)

    def carrying(self, result: Json, text: str) -> Json | None:
        *earlier, last = base.as_blocks(result.get("content"))
        if base.block_type(last) != "tool_result":
            return super().carrying(result, text)
        carried = None if loads_tools(last) else super().carrying(last, text)
        return carried and result | {"content": [*earlier, carried]}

    def write_system(self, text: str) -> None:
        return None

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        def shortened(block: Any) -> Any:
            call_id = base.block_type(block) == "tool_result" and block.get("tool_use_id")
            stays = str(call_id) not in texts or loads_tools(block)
            return block if stays else block | {"content": texts[str(call_id)]}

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


def loads_tools(block: Any) -> bool:
    """A deferred tool is known to the model only while its reference is in the request."""
    if base.block_type(block) != "tool_result":
        return base.block_type(block) in ("tool_search_tool_result", "tool_reference")
    return isinstance(inner := block.get("content"), list) and any(map(loads_tools, inner))


def with_traits(content: Content, blocks: Any) -> Content:
    if isinstance(blocks, list):
        content.restarts = any(base.block_type(block) == "compaction" for block in blocks)
        content.lasting = content.restarts or any(map(loads_tools, blocks))
    return content


def block_parts(block: Any) -> Iterator[Part]:
    match name := base.block_type(block):
        case _ if name == "tool_use" or name.endswith(SERVER_CALL):
            tool, arguments = block.get("name"), block.get("input")
            call = base.call_part(call_id=block.get("id"), name=tool, arguments=arguments)
            yield replace(call, needs=base.referred_to(base.field(block, "caller")))
        case "tool_result":
            call_id, failed = block.get("tool_use_id"), bool(block.get("is_error"))
            yield from base.result_parts(block.get("content"), call_id=call_id, failed=failed)
        case "thinking" | "redacted_thinking":
            sealed = block.get("signature") or block.get("data")
            yield base.reasoning_part(block.get("thinking"), sealed=sealed)
        case _ if name.endswith(SERVER_RESULT):
            text, attached = base.with_media_apart(block.get("content"))
            parts = [Part("text", text), *attached]
            yield from base.result_of(parts, call_id=base.referred_to(block))
        case _:
            yield from base.unknown_parts(block)
