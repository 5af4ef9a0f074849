"""What the client must know of messages to act without the server, in any of its formats."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from .connection import plain

Json = dict[str, Any]
Role = Literal["stays", "user", "reply", "result"]

ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer", "system-prompt", "compaction"), "stays"),
    **dict.fromkeys(("additional_tools", "configuration_update", "item_reference"), "stays"),
    **dict.fromkeys(("user", "human", "user-prompt"), "user"),
    **dict.fromkeys(("tool", "function", "tool_result", "tool-return", "retry-prompt"), "result"),
}
THINKING = ("thinking", "redacted_thinking")
THINKING_FIELDS = ("thinking_blocks", "reasoning_details")
# The server's `providers.binds_reasoning`, which a test holds this to.
BINDS = re.compile(
    r"^$|^arn:aws(?!.*claude)|fable-5[.-]\d(?!\d)|mythos-5[.-][2-9](?!\d)"
    r"|(?:opus|sonnet|haiku)-5[.-]\d(?!\d)|(?:opus|sonnet|haiku|fable|mythos)-[6-9]",
    re.IGNORECASE,
)
ENCODED = re.compile(r"\S{2000}")
# So priced, attachments reach a provider's limits in number and bytes no sooner than in tokens.
ATTACHMENT_TOKENS, BYTES_PER_TOKEN = 2000, 100


def as_json(message: Any) -> Json:
    if isinstance(message, dict):
        return message
    return plain(message) if hasattr(message, "model_dump") else {}


def blocks(message: Json) -> list[Json]:
    content = message.get("parts", message.get("content"))
    return list(map(as_json, content)) if isinstance(content, list) else []


def type_of(block: Json) -> str:
    return str(block.get("type") or block.get("part_kind") or "")


def role(message: Json) -> Role:
    inner = {ROLES.get(type_of(block)) for block in blocks(message)}
    name = str(message.get("role") or type_of(message))
    if "stays" in inner or message.keys() == {"id"}:
        return "stays"
    if "result" in inner or name.endswith(("_output", "_response")):
        return "result"
    return "user" if "user" in inner else ROLES.get(name, "reply")


def is_compaction(message: Json) -> bool:
    return "compaction" in map(type_of, [message, *blocks(message)])


def words(message: Json) -> str:
    return "\n".join(text for key, text in strings(message) if key in ("content", "text"))


def user_message(format: str, text: str) -> Json:
    if format == "pydantic-ai":
        part = {"part_kind": "user-prompt", "content": text, "timestamp": "1970-01-01T00:00:00Z"}
        return {"kind": "request", "parts": [part]}
    return (
        {"type": "human", "content": text}
        if format == "langchain"
        else {"role": "user", "content": text}
    )


def strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for inner in value:
            yield from strings(inner, key)
    else:
        for name, inner in as_json(value).items():
            yield from strings(inner, name)


def is_encoded(text: str) -> bool:
    return len(text) > 4 * ATTACHMENT_TOKENS and bool(ENCODED.match(text))


def tokens(value: Any) -> int:
    sizes = (
        max(ATTACHMENT_TOKENS, len(text) / BYTES_PER_TOKEN)
        if is_encoded(text)
        else len(text.encode(errors="replace")) / 4
        for _key, text in strings(value)
    )
    return int(sum(sizes)) + 4


def without_thinking(message: Any) -> Any:
    """The message itself if it has none."""
    fields = as_json(message)
    if any(map(fields.get, THINKING_FIELDS)):
        return {k: v for k, v in fields.items() if not k.startswith(("reasoning", "thinking"))}
    kept = [block for block in blocks(fields) if type_of(block) not in THINKING]
    if len(kept) == len(blocks(fields)):
        return message
    if "parts" in fields:
        return fields | {"parts": kept or [{"part_kind": "text", "content": "(no reply)"}]}
    return fields | {"content": kept or [{"type": "text", "text": "(no reply)"}]}
