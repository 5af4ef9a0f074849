"""DeepSeek Harness: the messages of its session log, as the plugin in clients/dsh sends them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sessions_app.engine import marks
from sessions_app.engine.bundles import Manners
from sessions_app.engine.parts import Content, Kind, Part

from . import base, voices
from .base import Format, Json

OURS = "contextui"
# The plugin gives its copies of the person's messages a kind of their own.
PERSON = ("user", "contextui-copy")
CHECKPOINT, SKILL_INVOCATION = "compact-checkpoint", "skill-invocation"
# DSH sends these again by itself once they are out of sight, so a summary would double them.
RESTORED = ("agent-instructions", "skill-catalog")


class Dsh(Format):
    def read(self, message: Json) -> Content:
        role, blocks = base.role_of(message), base.as_blocks(message.get("content"))
        if role == "tool":
            call_id, failed = message.get("toolCallId"), bool(message.get("isError"))
            result = voices.content_of(
                role, base.result_parts(blocks, call_id=call_id, failed=failed)
            )
            return replace(result, stands_in=bool(message.get("pruned")))
        content = voices.content_of(role, _parts(blocks))
        return _by_source(content, _source_kind(message)) if role == "user" else content

    def write(self, text: str) -> Json:
        return {"role": "user", "content": base.as_blocks(text), "source": {"kind": OURS}}

    def write_system(self, text: str) -> None:
        return None

    def manners(self, model: str) -> Manners:
        """DSH joins neighbours itself, and puts its own reminders after results."""
        return Manners()

    def shorten(self, message: Json, texts: Mapping[str, str]) -> Json:
        return message | {"content": base.as_blocks(next(iter(texts.values())))}

    def tool(self, name: str, description: str, parameters: Json) -> Json:
        return {"name": name, "description": description, "parameters": parameters}

    def fingerprint(self, message: Json) -> int:
        """A copy has another id and source, and DSH marks the images that it stops sending."""
        if "role" not in message:
            return super().fingerprint(message)
        blocks = [_unmarked(block) for block in base.as_blocks(message.get("content"))]
        call = message.get("toolCallId")
        return super().fingerprint({"role": message["role"], "content": blocks, "call": call})


def _parts(blocks: list[Any]) -> Iterator[Part]:
    for block in blocks:
        match base.block_type(block):
            case "tool-call":
                name, arguments = block.get("name"), block.get("arguments")
                yield base.call_part(call_id=block.get("id"), name=name, arguments=arguments)
            case "reasoning":
                yield base.reasoning_part(block.get("text"))
            case _:
                yield base.plain_part(block)


def _source_kind(message: Json) -> Any:
    source = message.get("source")
    return source.get("kind") if isinstance(source, dict) else "user"


def _by_source(content: Content, source: Any) -> Content:
    if source in PERSON:
        return content
    if source == CHECKPOINT:
        return replace(content, kind=Kind.SUMMARY, stands_in=True)
    if source == OURS:
        # The log may have been deleted since we wrote it, and an old injection must still go.
        summary = marks.without_heading(content.text) != content.text
        return replace(content, kind=Kind.SUMMARY if summary else Kind.INJECTION)
    return Content(content.role, Kind.CONTEXT, tuple(_added(p, source) for p in content.parts))


def _added(part: Part, source: Any) -> Part:
    if part.type not in ("text", "context") or (part.topic and source not in RESTORED):
        return part
    text = part.raw or part.text
    return voices.standing(text) if source == SKILL_INVOCATION else Part("context", text)


def _unmarked(block: Any) -> Any:
    return block | {"offloaded": None} if base.block_type(block) == "image" else block
