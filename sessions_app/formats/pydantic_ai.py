"""Pydantic AI requests and responses, as its `ModelMessagesTypeAdapter` dumps them."""

from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine.parts import Content, Part

from . import anthropic, base, media, providers, voices
from .base import Format, Json, UnreadableError

SPOKEN = ("user-prompt", "tool-return", "retry-prompt", "retry-feedback", "speech")
# Left out, it would be the time of loading, and our message would differ each time.
TIMELESS = "1970-01-01T00:00:00Z"


class PydanticAI(Format):
    def read(self, message: Json) -> Content:
        if message.get("role") == "system":  # the instructions, which travel apart
            return voices.content_of("system", base.plain_parts(message.get("content")))
        parts = base.objects(message, "parts")
        match message.get("kind"):
            case "response":
                content = voices.content_of("assistant", map(_reply_part, parts))
                content.lasting = content.restarts = any(_is(p, "compaction") for p in parts)
                return content
            case "request":
                return _request(parts)
        raise UnreadableError('its kind is neither "request" nor "response"')

    def write(self, text: str) -> Json:
        part = {"part_kind": "user-prompt", "content": text, "timestamp": TIMELESS}
        return {"kind": "request", "parts": [part]}

    def write_system(self, text: str) -> Json:
        part = {"part_kind": "system-prompt", "content": text, "timestamp": TIMELESS}
        return {"kind": "request", "parts": [part]}

    def write_reply(self, text: str) -> Json:
        parts = [{"part_kind": "text", "content": text}]
        return {"kind": "response", "parts": parts, "timestamp": TIMELESS}

    def without_media(self, message: Json, note: str) -> Json:
        return media.replaced(message, lambda _: note)

    def joined(self, first: Json, second: Json) -> Json | None:
        (*earlier, last), (next_, *later) = first["parts"], second["parts"]
        if not _is(last, next_.get("part_kind")):
            return None
        both = next_ | {"content": _both(last.get("content"), next_.get("content"))}
        return first | second | {"parts": [*earlier, both, *later]}

    def carrying(self, result: Json, text: str) -> Json | None:
        *earlier, last = result["parts"]
        if last.get("tool_kind") or not (_is(last, "tool-return") or _is(last, "user-prompt")):
            return None
        has_media = any(item.type == "image" for item in _items(last.get("content"), spoken=False))
        content = last.get("content") if has_media else base.as_text(last.get("content"))
        return result | {"parts": [*earlier, last | {"content": _both(content, text)}]}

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
        if kept == parts or not providers.is_claude(message.get("model_name")):
            return None
        return message | {"parts": kept or [{"part_kind": "text", "content": anthropic.NO_REPLY}]}

    def fingerprint(self, message: Json) -> int:
        """Only the parts count: the rest changes when Pydantic AI joins two requests."""
        try:
            parts = [part | {"timestamp": None} for part in message["parts"]]
        except KeyError, TypeError:
            return super().fingerprint(message)
        return super().fingerprint({"kind": message.get("kind"), "content": parts})


def _is(part: Json, kind: Any) -> bool:
    return part.get("part_kind") == kind


def _both(first: Any, second: Any) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [
        item for each in (first, second) for item in (each if isinstance(each, list) else [each])
    ]


def _is_result(part: Json) -> bool:
    name = part.get("part_kind")
    return name == "tool-return" or (name == "retry-prompt" and bool(part.get("tool_name")))


def _reply_part(part: Json) -> Part:
    match part.get("part_kind"):
        case "text":
            return Part("text", base.as_text(part.get("content")))
        case "thinking":
            return base.reasoning_part(part.get("content"), sealed=part.get("signature"))
        case "builtin-tool-return":
            text, _attached = base.with_media_apart(part.get("content"))
            return Part("result", text, call_id=base.as_text(part.get("tool_call_id")))
        case "tool-call" | "builtin-tool-call":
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
    if _is_result(part):
        failed = part["part_kind"] == "retry-prompt" or part.get("outcome", "success") != "success"
        yield from base.result_of(items, call_id=part.get("tool_call_id"), failed=failed)
        return
    person = part.get("part_kind") == "user-prompt" and not answers
    text = "\n".join(item.text for item in items if item.type != "image")
    yield Part("text" if person else "context", text)
    yield from (item for item in items if item.type == "image")


def _items(content: Any, *, spoken: bool) -> list[Part]:
    """A tool's list is one JSON value, unless there are files in it."""
    if not isinstance(content, list):
        return [_item(content)]
    items = [_item(item) for item in content if _kind(item) != "cache-point"]
    return items if spoken or any(item.type == "image" for item in items) else [_item(content)]


def _item(item: Any) -> Part:
    if _kind(item) in media.TYPES:
        return media.part(item, item["kind"])
    wrapped = _kind(item) in ("text-content", "structured-content")
    return Part("text", base.as_text(item.get("content") if wrapped else item))


def _kind(item: Any) -> Any:
    return item.get("kind") if isinstance(item, dict) else None
