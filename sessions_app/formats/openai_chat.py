"""OpenAI Chat Completions, as DeepSeek and most local servers speak it too."""

from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine.parts import Content, Part

from . import anthropic, base, voices
from .base import Format, Json, UnreadableError

REASONING = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")


class OpenAIChat(Format):
    def read(self, message: Json) -> Content:
        role = base.role_of(message)
        blocks = base.as_blocks(message.get("content"))
        # Read as plain blocks, these calls could be parted from their results.
        if any(base.block_type(block) in ("tool_use", "tool_result") for block in blocks):
            raise UnreadableError('it has Anthropic tool blocks; use format "anthropic"')
        if role in ("tool", "function"):
            call_id = message.get("tool_call_id") or message.get("name")
            return voices.content_of(role, base.result_parts(blocks, call_id=call_id))
        return voices.content_of(role, _parts(message, blocks))

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        return message | {"content": next(iter(texts.values()))}

    def without_reasoning(self, message: Json) -> Json | None:
        """LiteLLM and OpenRouter carry Claude's signed thinking in fields of their own."""
        details = base.as_blocks(message.get("reasoning_details"))
        formats = (base.as_text(each.get("format")) for each in details if isinstance(each, dict))
        if not (message.get("thinking_blocks") or any("claude" in name for name in formats)):
            return None
        bare = {key: value for key, value in message.items() if key not in REASONING}
        if extras := base.field(bare, "provider_specific_fields"):
            bare["provider_specific_fields"] = {
                k: v for k, v in extras.items() if k not in REASONING
            }
        is_empty = not (bare.get("content") or bare.get("tool_calls"))
        return bare | {"content": anthropic.NO_REPLY} if is_empty else bare


def _parts(message: Json, blocks: list[Any]) -> Iterator[Part]:
    if reasoning := next(filter(None, map(message.get, REASONING)), None):
        yield base.reasoning_part(reasoning)
    yield from base.plain_parts(blocks)
    yield from base.plain_parts(message.get("refusal"))
    for call in base.as_blocks(message.get("tool_calls")):
        if not isinstance(call, dict):
            raise UnreadableError("a tool call is not an object")
        yield _call(call.get("function") or call.get("custom"), call.get("id"))
    if function := message.get("function_call"):
        yield _call(function, None)


def _call(function: Any, call_id: Any) -> Part:
    if not isinstance(function, dict):
        raise UnreadableError("a tool call names no function")
    name, arguments = function.get("name"), function.get("arguments", function.get("input"))
    return base.call_part(call_id=call_id or name, name=name, arguments=arguments)
