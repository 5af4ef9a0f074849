"""DeepSeek Harness logs of versions 0, 3 and 4, brought into the shape that its plugin sends."""

from collections.abc import Sequence
from dataclasses import replace

from sessions_app.engine.parts import Kind

from ..base import Json, as_blocks, block_type
from ..dsh import CHECKPOINT
from ..limits import shallow
from . import neutral
from .transcript import Item, JsonLine, Transcript, moment, usage_of, window_of

ROLES = {"user/message": "user", "assistant/message": "assistant", "tool/result": "tool"}


def recognises(record: Json) -> bool:
    is_header = record.get("type") == "session" and "version" in record
    return is_header or (record.get("type") in tuple(ROLES) and "data" in record)


def read(records: Sequence[JsonLine]) -> Transcript:
    reader = _Reader()
    return reader.transcript.fill(records, reader.take)


class _Reader:
    def __init__(self) -> None:
        self.transcript = Transcript("dsh", "dsh", "DeepSeek Harness")
        self.next_seq = 0
        # Events that are no item, such as the system prompt, may still bound a replaced range.
        self.seqs: list[int] = []
        self.surface: list[Item | None] = []

    def take(self, line: int, event: Json) -> None:
        name = event["type"]
        if name == "session":
            self._header(event)
            return
        seq, self.next_seq = event.get("seq", self.next_seq), self.next_seq + 1
        if name.endswith("-chunks"):
            # Where a log has no numbers, a packed row stands for one event per entry.
            self.next_seq += len(event["data"].get("texts") or event["data"]["args"]) - 1
        elif name in ROLES or name in ("system/message", "developer/message"):
            self._place(line, seq, event)
        elif "surfaceOp" in event:
            self.transcript.unknown(line, name)
        else:
            self._note(name, event.get("data") or {})

    def _header(self, header: Json) -> None:
        transcript = self.transcript
        transcript.describe(id=header.get("id"), project=header.get("cwd"))
        transcript.started = moment(header.get("createdAt"))
        # A fork has a parent session too, but it is nobody's subagent.
        if header.get("delegationDepth") or header.get("origin") == "subagent":
            transcript.describe(parent=header.get("parentSession"))

    def _note(self, name: str, data: Json) -> None:
        transcript = self.transcript
        if name == "session/title":
            transcript.describe(title=data["title"])
        elif name == "request/context":
            transcript.window = window_of(data.get("contextWindow"))
        elif name == "request/header":
            header = data["header"]
            transcript.describe(model=header["config"].get("model"), system=header.get("system"))
            if header.get("tools") != transcript.tools and isinstance(header.get("tools"), list):
                transcript.tools = shallow(header["tools"])

    def _place(self, line: int, seq: int, event: Json) -> None:
        span = self._span(event.get("surfaceOp"))
        replaced = [item for item in self.surface[span] if item]
        item = self._item(line, event)
        if item:
            item.replaces = replaced
        if isinstance(event.get("surfaceOp"), dict):
            self.transcript.abandon(line, [] if item else replaced)
        self.seqs[span], self.surface[span] = [seq], [item]

    def _span(self, operation: Json | str | None) -> slice:
        if not isinstance(operation, dict):
            return slice(len(self.seqs), None)
        suffix = "Seq" if "startSeq" in operation else ""
        first, last = operation[f"start{suffix}"], operation[f"end{suffix}"]
        # An end that was on a torn line still has its place among the numbers.
        start = self.seqs.index(first) if first in self.seqs else sum(s < first for s in self.seqs)
        stop = self.seqs.index(last) + 1 if last in self.seqs else sum(s < last for s in self.seqs)
        return slice(start, stop)

    def _item(self, line: int, event: Json) -> Item | None:
        name, data = event["type"], event["data"]
        logged = data.get("message", data)
        if name == "system/message":
            self.transcript.describe(system="".join(b["text"] for b in logged["content"]))
        if name not in ROLES or not (logged["content"] or name == "tool/result"):
            return None
        message = _result(logged) if name == "tool/result" else _spoken(logged, ROLES[name])
        item = self.transcript.add(line, message, at=event.get("time"))
        item.usage, item.model = usage_of(data.get("usage")), self.transcript.model
        if item.content.kind is Kind.INJECTION:
            # Our own plugin wrote it, but here it is part of what happened.
            item.content = replace(item.content, kind=Kind.CONTEXT)
        return item


def _spoken(logged: Json, role: str) -> Json:
    source = logged.get("source") or {"kind": "user" if role == "user" else "model"}
    if source.get("plugin") == "compact":
        source = {"kind": CHECKPOINT}
    return {"role": role, "content": logged["content"], "source": source}


def _result(logged: Json) -> Json:
    """Before version 4, a result is a block within a user message."""
    blocks = as_blocks(logged["content"])
    result = next((block for block in blocks if block_type(block) == "tool-result"), logged)
    call_id = result.get("toolCallId") or result["callId"]
    return neutral.result(call_id, as_blocks(result["content"]), failed=bool(result.get("isError")))
