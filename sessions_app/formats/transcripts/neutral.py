"""Messages for logs that hold no provider's own. They take DSH's shape, which serves any model."""

from collections.abc import Iterable
from typing import Any

from ..base import Json, as_text
from ..dsh import CHECKPOINT

FORMAT = "dsh"


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def reasoning(words: str) -> Json:
    return {"type": "reasoning", "text": words}


def call(call_id: str, name: str, arguments: Any) -> Json:
    return {"type": "tool-call", "id": call_id, "name": name, "arguments": as_text(arguments)}


def attachment(media_type: str, data: str) -> Json:
    source = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image" if media_type.startswith("image/") else "document", "source": source}


def said(blocks: Iterable[Json], *, by: str = "user") -> Json:
    """`by`: "user" for the person, and any other word for the harness."""
    return {"role": "user", "content": list(blocks), "source": {"kind": by}}


def summary(words: str) -> Json:
    return said([text(words)], by=CHECKPOINT)


def reply(blocks: Iterable[Json]) -> Json:
    return {"role": "assistant", "content": list(blocks)}


def result(call_id: str, blocks: Iterable[Json], *, failed: bool) -> Json:
    return {"role": "tool", "toolCallId": call_id, "content": list(blocks), "isError": failed}


def usage(*, fresh: Any, read: Any, written: Any, output: Any) -> Json:
    """`fresh` is the input that was neither read from the cache nor written to it."""
    cache = {"cacheReadTokens": read, "cacheWriteTokens": written}
    return {"inputTokens": fresh, "outputTokens": output, **cache}
