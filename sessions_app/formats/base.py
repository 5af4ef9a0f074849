"""What the formats have in common."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sessions_app.engine.bundles import Manners
from sessions_app.engine.parts import Content, Kind, Part, PartType
from sessions_app.engine.text import storable

from . import media, providers

Json = dict[str, Any]

TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text", "reasoning_text")
MARKS = ("cache_control", "prompt_cache_breakpoint")
# Making an encoder takes longer than using it on a short value.
_sorted_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_readable_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


class UnreadableError(ValueError):
    """The message is not in the format that the session was opened with."""


class Format(ABC):
    text_type = "text"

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

    def without_media(self, message: Json, note: str) -> Json:
        """The message with this note in place of each attachment."""
        return media.replaced(message, lambda _: {"type": self.text_type, "text": note})

    def manners(self, model: str) -> Manners:
        return Manners(carries=True, alternates=not providers.is_lenient(model))

    def joined(self, first: Json, second: Json) -> Json | None:
        """Two messages of one role as one, if they can be."""
        if self.read(first).role != self.read(second).role:
            return None
        return first | second | {"content": self._both(first.get("content"), second.get("content"))}

    def carrying(self, result: Json, text: str) -> Json | None:
        """A message of results with this text at the end of the last, if it can hold text."""
        return result | {"content": self._both(result.get("content") or "", text)}

    def write_reply(self, text: str) -> Json:
        return {"role": "assistant", "content": text}

    def _both(self, first: Any, second: Any) -> Any:
        if isinstance(first, str) and isinstance(second, str):
            return f"{first}\n\n{second}" if first else second
        listed = (each if isinstance(each, list) else [each] for each in (first, second) if each)
        blocks = [block for each in listed for block in each]
        return [{"type": self.text_type, "text": b} if isinstance(b, str) else b for b in blocks]

    def fingerprint(self, message: Json) -> int:
        """Equal for messages that differ only in cache marks, nulls or how text is wrapped."""
        hashed = hashlib.blake2b(_sorted_json(_canonical(message)).encode(), digest_size=8)
        return int.from_bytes(hashed.digest(), signed=True)


def _canonical(value: Any) -> Any:
    if isinstance(value, list):
        return [_canonical(block) for block in value]
    if not isinstance(value, dict):
        return value
    kept = {key: v for key, v in value.items() if v is not None and key not in MARKS}
    if "content" in kept:
        kept["content"] = _canonical(as_blocks(kept["content"]))
    if isinstance(output := kept.get("output"), list):
        blocks = _canonical(output)
        is_text = len(blocks) == 1 and block_type(blocks[0]) == "input_text"
        kept["output"] = blocks[0].get("text") if is_text else blocks
    return kept


def unmarked(value: Any) -> Any:
    """Without cache marks: a stored one is stale, and providers allow only four."""
    if isinstance(value, list):
        return [unmarked(block) for block in value]
    if not isinstance(value, dict):
        return value
    kept = {key: inner for key, inner in value.items() if key not in MARKS}
    return kept | {key: unmarked(kept[key]) for key in ("content", "output") if key in kept}


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return storable(value if isinstance(value, str) else _readable_json(value))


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
    if name in media.TYPES:
        return media.part(block, name)
    return Part("other", as_text(block))


def unknown_parts(block: Any) -> list[Part]:
    """Text, media, or a block of a new type, which may be or name a call."""
    name = block_type(block)
    if not name or name in TEXT_BLOCKS or name in media.TYPES:
        return [plain_part(block)]
    text, attached = with_media_apart(block)
    call_id = as_text(block.get("id"))
    kind: PartType = "call" if call_id else "other"
    named = name if call_id else ""
    return [Part(kind, text, name=named, call_id=call_id, needs=referred_to(block)), *attached]


def with_media_apart(value: Any) -> tuple[str, list[Part]]:
    """A value of any shape as text, and the attachments inside it."""
    found: list[Part] = []

    def take(block: Json) -> str:
        found.append(media.part(block, media.type_of(block)))
        return f"[{media.type_of(block)}]"

    return as_text(media.replaced(value, take)), found


def referred_to(block: Json) -> str:
    """The id of an earlier call that a block or item of any type names."""
    named = (block | field(block, "caller")).items()
    return next((v for key, v in named if key.endswith("_id") and v and isinstance(v, str)), "")


def plain_parts(content: Any) -> list[Part]:
    return [plain_part(block) for block in as_blocks(content)]


def call_part(*, call_id: Any, name: Any, arguments: Any) -> Part:
    return Part("call", as_text(arguments), name=as_text(name), call_id=as_text(call_id))


def result_parts(content: Any, *, call_id: Any, failed: bool = False) -> Iterator[Part]:
    return result_of(plain_parts(content), call_id=call_id, failed=failed)


def result_of(parts: list[Part], *, call_id: Any, failed: bool = False) -> Iterator[Part]:
    attached = tuple(replace(p, call_id=as_text(call_id)) for p in parts if p.type == "image")
    text = "\n".join(part.text for part in parts if part.type != "image")
    text = text or " ".join(part.text.partition("\n")[0] for part in attached)
    yield Part("result", text, call_id=as_text(call_id), failed=failed, media=attached)
    yield from attached


def reasoning_part(text: Any, *, sealed: Any = None) -> Part:
    """`sealed` is the encrypted form, which is all that some providers give."""
    readable = as_text(text)
    hidden = len(as_text(sealed)) // 8
    return Part("reasoning", readable, opaque_tokens=hidden if hidden > len(readable) // 2 else 0)


def role_of(message: Json) -> str:
    role = message.get("role")
    if not isinstance(role, str) or not 0 < len(role) <= 40:
        raise UnreadableError("it has no role")
    return storable(role)


def opaque(message: Json, why: str) -> Content:
    """A message that its format cannot read. It is shown, counted and folded whole."""
    kind = Kind.SYSTEM if message.get("role") in ("system", "developer") else Kind.CONTEXT
    return Content("unknown", kind, (Part("other", as_text(message)),), joins=True, unreadable=why)
