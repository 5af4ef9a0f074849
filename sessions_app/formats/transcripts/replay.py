"""The replay format: one flat event a line, simple enough to write by hand."""

from collections.abc import Sequence

from ..base import Json, as_blocks
from . import neutral
from .transcript import JsonLine, Transcript, usage_of

TYPES = ("system/message", "user/message", "assistant/message", "tool/result")


def recognises(record: Json) -> bool:
    return record.get("type") in TYPES and "data" not in record


def read(records: Sequence[JsonLine]) -> Transcript:
    transcript = Transcript("replay", neutral.FORMAT)
    for line, event in records:
        with transcript.reading(line):
            if event.get("type") in TYPES:
                transcript.add(line, _message(event)).usage = usage_of(event.get("usage"))
            else:
                transcript.unknown(line, event.get("type"))
    return transcript


def _message(event: Json) -> Json:
    role, text = event["type"].partition("/")[0], as_blocks(event.get("text") or None)
    if role == "tool":
        return neutral.result(event["callId"], text, failed=bool(event.get("isError")))
    reasoning = [neutral.reasoning(event["reasoning"])] if event.get("reasoning") else []
    calls = [call | {"type": "tool-call"} for call in event.get("calls") or ()]
    return {"role": role, "content": [*reasoning, *text, *calls]}
