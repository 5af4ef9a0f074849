"""Pydantic AI requests and responses, as its `ModelMessagesTypeAdapter` dumps them."""

from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine import tokens
from sessions_app.engine.parts import Content, Part

from . import anthropic, base, voices
from .base import Json, UnreadableError

MEDIA = ("binary", "image-url", "audio-url", "video-url", "document-url", "uploaded-file")
SPOKEN = ("user-prompt", "tool-return", "retry-prompt", "retry-feedback", "speech")
# Left out, it would be the time of loading, and our message would differ each time.
TIMELESS = "1970-01-01T00:00:00Z"


class PydanticAI(anthropic.CarriesThinking):
    def read(self, message: Json) -> Content:
        if message.get("role") == "system":  # the instructions, which travel apart
            return voices.content_of("system", base.plain_parts(message.get("content")))
        parts = base.objects(message, "parts")
        match message.get("kind"):
            case "response":
                return voices.content_of("assistant", map(_reply_part, parts))
            case "request":
                return _request(parts)
        raise UnreadableError('its kind is neither "request" nor "response"')

    def write(self, text: str) -> Json:
        part = {"part_kind": "user-prompt", "content": text, "timestamp": TIMELESS}
        return {"kind": "request", "parts": [part]}

    def write_system(self, text: str) -> Json:
        part = {"part_kind": "system-prompt", "content": text, "timestamp": TIMELESS}
        return {"kind": "request", "parts": [part]}

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        def shortened(part: Json) -> Json:
            if not _is_result(part) or part.get("tool_call_id") not in texts:
                return part
            # A result of a typed kind would not load with plain text in it.
            untyped = {key: value for key, value in part.items() if key != "tool_kind"}
            return untyped | {"content": texts[part["tool_call_id"]]}

        return message | {"parts": [shortened(part) for part in base.objects(message, "parts")]}

    def without_reasoning(self, message: Json) -> Json | None:
        parts = base.objects(message, "parts")
        kept = [part for part in parts if part.get("part_kind") != "thinking"]
        if kept == parts or not anthropic.is_claude(message.get("model_name")):
            return None
        return message | {"parts": kept or [{"part_kind": "text", "content": anthropic.NO_REPLY}]}

    def fingerprint(self, message: Json) -> int:
        """Only the parts count: the rest changes when Pydantic AI joins two requests."""
        try:
            parts = [part | {"timestamp": None} for part in message["parts"]]
        except (KeyError, TypeError):
            return super().fingerprint(message)
        return super().fingerprint({"kind": message.get("kind"), "content": parts})


def _is_result(part: Json) -> bool:
    name = part.get("part_kind")
    return name == "tool-return" or (name == "retry-prompt" and bool(part.get("tool_name")))


def _reply_part(part: Json) -> Part:
    match part.get("part_kind"):
        case "text":
            return Part("text", base.as_text(part.get("content")))
        case "thinking":
            return base.reasoning_part(part.get("content"), sealed=part.get("signature"))
        case "tool-call":
            name, arguments = part.get("tool_name"), part.get("args")
            return base.call_part(call_id=part.get("tool_call_id"), name=name, arguments=arguments)
        case "file":
            return _item(part.get("content"))
    return Part("other", base.as_text(part))


def _request(parts: list[Json]) -> Content:
    # Besides system prompts, these record the instructions and tools in force: none may be folded.
    if any(p.get("part_kind") not in SPOKEN and p.get("scope") != "request" for p in parts):
        texts = (base.as_text(part.get("content", part.get("part_kind"))) for part in parts)
        return voices.content_of("system", (Part("text", text) for text in texts))
    answers = any(map(_is_result, parts))
    read = [each for part in parts for each in _request_parts(part, answers=answers)]
    return voices.content_of("tool" if answers else "user", read)


def _request_parts(part: Json, *, answers: bool) -> Iterator[Part]:
    """Beside results, a user prompt is what a tool attached to its own."""
    items = _items(part.get("content"), spoken=not _is_result(part))
    text = "\n".join(item.text for item in items if item.type != "image")
    if _is_result(part):
        failed = part["part_kind"] == "retry-prompt" or part.get("outcome", "success") != "success"
        yield Part("result", text, call_id=base.as_text(part.get("tool_call_id")), failed=failed)
    else:
        person = part.get("part_kind") == "user-prompt" and not answers
        yield Part("text" if person else "context", text)
    yield from (item for item in items if item.type == "image")


def _items(content: Any, *, spoken: bool) -> list[Part]:
    """A tool's list is one JSON value, unless there are files in it."""
    if not isinstance(content, list):
        return [_item(content)]
    items = [_item(item) for item in content if _kind(item) != "cache-point"]
    return items if spoken or any(item.type == "image" for item in items) else [_item(content)]


def _item(item: Any) -> Part:
    if _kind(item) in MEDIA:
        return Part("image", f"[{item['kind']}]", opaque_tokens=tokens.IMAGE_TOKENS)
    wrapped = _kind(item) in ("text-content", "structured-content")
    return Part("text", base.as_text(item.get("content") if wrapped else item))


def _kind(item: Any) -> Any:
    return item.get("kind") if isinstance(item, dict) else None
