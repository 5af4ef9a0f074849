"""pi: a tree of entries, or in its first version a list."""

from collections.abc import Iterator, Sequence

from ..base import Json, as_blocks, as_text, field
from . import neutral
from .transcript import Item, JsonLine, Transcript, moment, usage_of

# Each stands before a summary in the request.
COMPACTED = "The conversation history before this point was compacted into the following summary:"
BRANCHED = "The following is a summary of a branch that this conversation came back from:"
UNSENT = ("error", "aborted")


def recognises(record: Json) -> bool:
    is_header = record.get("type") == "session" and "timestamp" in record and "cwd" in record
    return is_header or (
        record.get("type") == "message" and "stopReason" in field(record, "message")
    )


def read(records: Sequence[JsonLine]) -> Transcript:
    reader = _Reader(records)
    return reader.transcript.fill(records, reader.take)


class _Reader:
    def __init__(self, records: Sequence[JsonLine]) -> None:
        self.transcript = Transcript("pi", neutral.FORMAT, "pi")
        self.records, self.view = records, list[Item]()
        self.lines = {as_text(entry.get("id")): line for line, entry in records}
        self.path = self._path()

    def _path(self) -> set[int]:
        """The lines that lead to the last. A parent that the file lacks is the line before."""
        parents, before = {}, 0
        for line, entry in self.records:
            parent = self.lines.get(as_text(entry["parentId"]), 0) if entry.get("parentId") else 0
            is_root = "parentId" in entry and not entry["parentId"]
            parents[line] = parent if is_root or 0 < parent < line else before
            if "parentId" in entry and parent != before:
                self.transcript.looks_back = line
            before = line
        path = set()
        while before:
            path.add(before)
            before = parents[before]
        return path

    def take(self, line: int, entry: Json) -> None:
        transcript = self.transcript
        match entry.get("type"):
            case "session":
                transcript.describe(id=entry.get("id"), project=entry.get("cwd"))
                transcript.started = moment(entry.get("timestamp"))
            case "session_info":
                transcript.describe(title=entry.get("name"))
            case "message":
                self._message(line, entry, entry["message"])
            case "custom_message":
                self._add(line, entry, neutral.said(_blocks(entry), by="extension"))
            case "branch_summary":
                words = _wrapped(BRANCHED, entry["summary"])
                self._add(line, entry, neutral.said([neutral.text(words)], by="branch"))
            case "compaction" if line in self.path:
                self._compact(line, entry)
            case _:
                transcript.pass_over(line, entry if entry.get("type") != "custom" else {})

    def _message(self, line: int, entry: Json, logged: Json) -> None:
        match logged["role"]:
            case "user":
                self._add(line, entry, neutral.said(_blocks(logged)))
            case "assistant":
                self._reply(line, entry, logged)
            case "toolResult":
                failed = bool(logged.get("isError"))
                result = neutral.result(logged["toolCallId"], _blocks(logged), failed=failed)
                self._add(line, entry, result)
            case "bashExecution":
                if not logged.get("excludeFromContext"):
                    self._add(line, entry, neutral.said([_command(logged)], by="shell"))
            case "custom" | "hookMessage":
                self._add(line, entry, neutral.said(_blocks(logged), by="extension"))
            case role:
                self.transcript.unknown(line, role)

    def _reply(self, line: int, entry: Json, logged: Json) -> None:
        """One that failed or was stopped is paid for, and is not sent again."""
        is_sent = logged.get("stopReason") not in UNSENT and bool(logged["content"])
        item = self._add(line, entry, neutral.reply(_blocks(logged)), is_sent=is_sent)
        spent = field(logged, "usage")
        cache = {"read": spent.get("cacheRead"), "written": spent.get("cacheWrite")}
        figures = neutral.usage(fresh=spent.get("input"), output=spent.get("output"), **cache)
        self.transcript.describe(model=logged.get("model"))
        item.usage, item.model = usage_of(figures), self.transcript.model
        item.ref = as_text(logged.get("responseId"))

    def _add(self, line: int, entry: Json, message: Json, *, is_sent: bool = True) -> Item:
        item = self.transcript.add(line, message, at=entry.get("timestamp"))
        item.abandoned = not (is_sent and line in self.path)
        self.view += [] if item.abandoned else [item]
        return item

    def _compact(self, line: int, entry: Json) -> None:
        message = neutral.summary(_wrapped(COMPACTED, entry["summary"]))
        summary = self.transcript.derive(line, message, at=entry.get("timestamp"))
        if "firstKeptEntryIndex" in entry:
            first = self.records[0].line + entry["firstKeptEntryIndex"]
        else:
            first = self.lines.get(entry["firstKeptEntryId"], line)
        kept = (at for at, item in enumerate(self.view) if item.line >= first and not item.derived)
        self.view = self.transcript.fold(summary, self.view, next(kept, len(self.view)))


def _wrapped(heading: str, summary: str) -> str:
    return f"{heading}\n\n<summary>\n{summary}\n</summary>"


def _command(run: Json) -> Json:
    output = f"```\n{run['output']}\n```" if run.get("output") else "(no output)"
    status = f"\n\nCommand exited with code {run['exitCode']}" if run.get("exitCode") else ""
    return neutral.text(f"Ran `{run['command']}`\n{output}{status}")


def _blocks(logged: Json) -> Iterator[Json]:
    for block in as_blocks(logged["content"]):
        match block["type"]:
            case "text":
                yield neutral.text(block["text"])
            case "thinking":
                yield neutral.reasoning(block["thinking"])
            case "toolCall":
                yield neutral.call(block["id"], block["name"], block.get("arguments"))
            case "image":
                yield neutral.attachment(block["mimeType"], block["data"])
            case _:
                yield block
