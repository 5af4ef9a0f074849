"""LangChain messages, each as the JSON of its fields. Content blocks are the provider's own."""

from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine.parts import Content, Kind, Part

from . import anthropic, base, providers, voices
from .base import Format, Json, UnreadableError

ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool", "function": "tool"}
REASONING = (*anthropic.THINKING, "reasoning", "reasoning_content")
CALLS = ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call")
# No model sees these, and a history that is rebuilt gets new ids.
BOOKKEEPING = ("id", "response_metadata", "usage_metadata")


class LangChain(Format):
    def read(self, message: Json) -> Content:
        role, content = _role(message), message.get("content")
        if role == "tool":
            call_id, failed = _answered(message), message.get("status") == "error"
            parts = base.result_parts(content, call_id=call_id, failed=failed)
            return anthropic.with_traits(voices.content_of(role, parts), content)
        if base.field(message, "additional_kwargs").get("lc_source") == "summarization":
            return Content(role, Kind.SUMMARY, tuple(base.plain_parts(content)), stands_in=True)
        return anthropic.with_traits(voices.content_of(role, _parts(message)), content)

    def write(self, text: str) -> Json:
        return {"type": "human", "content": text}

    def write_system(self, text: str) -> Json:
        return {"type": "system", "content": text}

    def write_reply(self, text: str) -> Json:
        return {"type": "ai", "content": text}

    def carrying(self, result: Json, text: str) -> Json | None:
        is_plain = _role(result) == "tool" and not self.read(result).lasting
        return super().carrying(result, text) if is_plain else None

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        if self.read(message).lasting:
            return message
        if _role(message) == "tool":
            return message | {"content": texts.get(_answered(message), message.get("content"))}
        if not isinstance(content := message.get("content"), list):
            return message
        return message | {"content": [_shortened(block, texts) for block in content]}

    def without_reasoning(self, message: Json) -> Json | None:
        about = base.field(message, "response_metadata")
        blocks = base.as_blocks(message.get("content"))
        kept = [block for block in blocks if base.block_type(_unwrapped(block)) not in REASONING]
        if kept == blocks or not providers.is_claude(about.get("model_name") or about.get("model")):
            return None
        return message | {"content": kept or ([] if _calls(message) else anthropic.NO_REPLY)}

    def fingerprint(self, message: Json) -> int:
        extras = {k: v for k, v in base.field(message, "additional_kwargs").items() if v}
        fields = (message | {"additional_kwargs": extras}).items()
        return super().fingerprint({k: v for k, v in fields if v and k not in BOOKKEEPING})


def _role(message: Json) -> str:
    name = base.block_type(message).lower().removesuffix("messagechunk")
    if name in ROLES:
        return ROLES[name]
    # A ChatMessage has a role of its own, as has the system prompt that travels apart.
    role = base.role_of(message)
    if message.get("tool_calls") or (role == "tool" and name != "chat"):
        raise UnreadableError('it has OpenAI tool calls; use format "openai-chat"')
    return ROLES.get(role, role)


def _answered(message: Json) -> str:
    return base.as_text(message.get("tool_call_id") or message.get("name"))


def _calls(message: Json) -> list[Json]:
    return [*base.objects(message, "tool_calls"), *base.objects(message, "invalid_tool_calls")]


def _parts(message: Json) -> Iterator[Part]:
    calls = _calls(message)
    if reasoning := base.field(message, "additional_kwargs").get("reasoning_content"):
        yield base.reasoning_part(reasoning)
    for block in map(_unwrapped, base.as_blocks(message.get("content") or None)):
        if base.block_type(block) in ("reasoning", "reasoning_content"):
            yield _reasoning(block)
        # Providers repeat the calls among the blocks.
        elif not (calls and base.block_type(block) in CALLS):
            yield from anthropic.block_parts(block)
    for call in calls:
        name, arguments = call.get("name"), call.get("args")
        yield base.call_part(call_id=call.get("id"), name=name, arguments=arguments)


def _unwrapped(block: Any) -> Any:
    return block.get("value") if base.block_type(block) == "non_standard" else block


def _reasoning(block: Json) -> Part:
    """In LangChain's standard form, Bedrock's or OpenAI's."""
    summary = "\n".join(part.text for part in base.plain_parts(block.get("summary")))
    text = block.get("reasoning") or base.field(block, "reasoning_content").get("text") or summary
    return base.reasoning_part(text, sealed=block.get("encrypted_content"))


def _shortened(block: Any, texts: Mapping[str, str]) -> Any:
    if base.block_type(block) == "tool_result" and block.get("tool_use_id") in texts:
        return block | {"content": texts[block["tool_use_id"]]}
    return block
