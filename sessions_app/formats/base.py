"""What the formats have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from sessions_app.engine import tokens
from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.engine.text import storable

Json = dict[str, Any]

TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
MEDIA_BLOCKS = (
    *("image", "image_url", "input_image", "computer_screenshot"),
    *("document", "file", "input_file", "input_audio", "audio", "video"),
)


class UnreadableError(ValueError):
    """The message is not in the format that the session was opened with."""


class Format(ABC):
    @abstractmethod
    def read(self, message: Json) -> Content: ...

    def write(self, text: str) -> Json:
        """A message of our own: a summary or an injection."""
        return {"role": "user", "content": text}

    def write_system(self, text: str) -> Json | None:
        """The same as a system message, unless the system prompt can only travel apart."""
        return {"role": "system", "content": text}

    @abstractmethod
    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        """The message with the results of these call ids replaced by these texts."""

    def tool(self, name: str, description: str, parameters: Json) -> Json:
        """A model tool's definition."""
        function = {"name": name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}

    def without_reasoning(self, message: Json) -> Json | None:
        """The reply without the reasoning that is bound to its prefix, if it has any."""
        return None

    def binds_reasoning(self, model: str) -> bool:
        return False

    def fingerprint(self, message: Json) -> int:
        """Equal for messages that differ only in cache marks, nulls or how text is wrapped."""
        canonical = json.dumps(_canonical(message), sort_keys=True, separators=(",", ":"))
        hashed = hashlib.blake2b(canonical.encode(), digest_size=8)
        return int.from_bytes(hashed.digest(), signed=True)


def _canonical(value: Any) -> Any:
    if isinstance(value, list):
        return [_canonical(block) for block in value]
    if not isinstance(value, dict):
        return value
    kept = {key: v for key, v in value.items() if v is not None and key != "cache_control"}
    if "content" in kept:
        kept["content"] = _canonical(as_blocks(kept["content"]))
    return kept


def unmarked(value: Any) -> Any:
    """Without cache marks: a stored one is stale, and providers allow only four."""
    if isinstance(value, list):
        return [unmarked(block) for block in value]
    if not isinstance(value, dict):
        return value
    kept = {key: inner for key, inner in value.items() if key != "cache_control"}
    return kept | {"content": unmarked(kept["content"])} if "content" in kept else kept


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def as_blocks(content: Any) -> list[Any]:
    if content is None:
        return []
    blocks = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]


def field(message: Json, name: str) -> Json:
    """An inner object, which may be absent."""
    value = message.get(name)
    return value if isinstance(value, dict) else {}


def objects(message: Json, name: str) -> list[Json]:
    values = message.get(name) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise UnreadableError(f"its {name} are not a list of objects")
    return values


def block_type(block: Any) -> str:
    return as_text(block.get("type")) if isinstance(block, dict) else ""


def plain_part(block: Any) -> Part:
    """Text, media, or a block that we do not know and show as it is."""
    name = block_type(block)
    if name in TEXT_BLOCKS:
        return Part("text", as_text(block.get("text")))
    if name in MEDIA_BLOCKS:
        return Part("image", f"[{name}]", opaque_tokens=tokens.IMAGE_TOKENS)
    return Part("other", as_text(block))


def plain_parts(content: Any) -> list[Part]:
    return [plain_part(block) for block in as_blocks(content)]


def call_part(*, call_id: Any, name: Any, arguments: Any) -> Part:
    return Part("call", as_text(arguments), name=as_text(name), call_id=as_text(call_id))


def result_parts(content: Any, *, call_id: Any, failed: bool = False) -> Iterator[Part]:
    parts = plain_parts(content)
    text = "\n".join(part.text for part in parts if part.type != "image")
    text = text or " ".join(part.text for part in parts)
    yield Part("result", text, call_id=as_text(call_id), failed=failed)
    yield from (part for part in parts if part.type == "image")


def reasoning_part(text: Any, *, sealed: Any = None) -> Part:
    """`sealed` is the encrypted form, which is all that some providers give."""
    readable = as_text(text)
    hidden = 0 if readable else len(as_text(sealed)) // 8
    return Part("reasoning", readable, opaque_tokens=hidden)


def role_of(message: Json) -> str:
    role = message.get("role")
    if not isinstance(role, str) or not 0 < len(role) <= 40:
        raise UnreadableError("it has no role")
    return storable(role)


def opaque(message: Json, why: str) -> Content:
    """A message that its format cannot read. It is shown, counted and folded whole."""
    kind = Kind.SYSTEM if message.get("role") in ("system", "developer") else Kind.CONTEXT
    return Content("unknown", kind, (Part("other", as_text(message)),), joins=True, unreadable=why)
