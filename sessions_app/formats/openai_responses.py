"""OpenAI Responses input items. One reply is a run of reasoning, message and call items."""

from collections.abc import Mapping

from sessions_app.engine.parts import Content, Kind, Part

from . import anthropic, base, voices
from .base import Json, UnreadableError


class OpenAIResponses(anthropic.CarriesThinking):
    def read(self, message: Json) -> Content:
        name = base.block_type(message) or "message"
        if name == "message":
            return _message(message)
        if name.endswith(("_output", "_response")):
            call_id = message.get("call_id") or message.get("approval_request_id")
            output = message.get("output", message.get("tools"))
            return voices.content_of("tool", base.result_parts(output, call_id=call_id))
        if name == "agent_message":
            return _from_agent(message)
        if name == "compaction":
            part = base.reasoning_part("", sealed=message.get("encrypted_content"))
            return Content("user", Kind.CONTEXT, (part,))
        return voices.content_of("assistant", [_reply_part(name, message)], joins=True)

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        # Other kinds of output have a shape that plain text would break.
        plain = message.get("type") in ("function_call_output", "custom_tool_call_output")
        return message | {"output": next(iter(texts.values()))} if plain else message

    def tool(self, name: str, description: str, parameters: Json) -> Json:
        # Strict mode, the default here, would make every optional argument required.
        function = super().tool(name, description, parameters)["function"]
        return {"type": "function", **function, "strict": False}

    def without_reasoning(self, message: Json) -> Json | None:
        """The Agents SDK keeps Claude's thinking in a reasoning item, and sends no empty one."""
        model = base.field(message, "provider_data").get("model")
        if base.block_type(message) != "reasoning" or not anthropic.is_claude(model):
            return None
        empty: Json = {"type": "reasoning", "id": message.get("id"), "summary": []}
        return empty | {"provider_data": {"model": model}}


def _message(item: Json) -> Content:
    role = base.role_of(item)
    if role == "tool" or item.get("tool_calls"):
        raise UnreadableError('it has Chat Completions tool calls; use format "openai-chat"')
    return voices.content_of(role, base.plain_parts(item.get("content")), joins=True)


def _from_agent(item: Json) -> Content:
    """Codex names agents by path. What a parent tells its subagent is that one's request."""
    parts = base.plain_parts(item.get("content"))
    if base.as_text(item.get("recipient")).startswith(f"{item.get('author')}/"):
        return Content("user", Kind.PERSON, tuple(parts))
    return Content("user", Kind.CONTEXT, tuple(Part("context", part.text) for part in parts))


def _reply_part(name: str, item: Json) -> Part:
    if name == "reasoning":
        parts = base.plain_parts(item.get("content") or item.get("summary"))
        text = "\n".join(part.text for part in parts)
        return base.reasoning_part(text, sealed=item.get("encrypted_content"))
    if name.endswith(("_call", "_request")):
        return base.call_part(
            call_id=item.get("call_id") or item.get("id"),
            name=item.get("name") or name.removesuffix("_call"),
            arguments=item.get("arguments") or item.get("input") or item.get("action"),
        )
    return base.plain_part(item)
