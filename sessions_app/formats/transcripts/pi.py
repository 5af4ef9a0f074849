"""pi: a tree of entries, or in its first version a list."""

from collections.abc import Iterator, Sequence

from sessions_app.engine.tokens import Usage

from ..base import Json, as_blocks, as_text, field
from ..limits import shallow
from . import neutral
from .transcript import Item, JsonLine, SideUsage, Transcript, moment, usage_of

# Each stands before a summary in the request.
COMPACTED = "The conversation history before this point was compacted into the following summary:"
BRANCHED = "The following is a summary of a branch that this conversation came back from:"
UNSENT = ("error", "aborted")


def recognises(record: Json) -> bool:
    is_header = record.get("type") == "session" and "timestamp" in record and "cwd" in record
    return is_header or (
        record.get("type") == "message" and "stopReason" in field(record, "message")
    )


class _Prompt:
    """Each system message patches the prompt's sections and the tools."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.sections: dict[str, str | None] = {}
        self.tools: dict[str, Json] = {}

    def patch(self, logged: Json) -> None:
        self.texts += [block["text"] for block in as_blocks(logged["content"])]
        self.sections |= field(logged, "sections")
        for tool in logged.get("toolsRemoved", ()):
            self.tools.pop(tool["name"], None)
        self.tools |= {tool["name"]: tool for tool in logged.get("toolsAdded", ())}

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [*self.texts, *self.sections.values()]))


def read(records: Sequence[JsonLine]) -> Transcript:
    reader = _Reader(records)
    return reader.transcript.fill(records, reader.take)


class _Reader:
    def __init__(self, records: Sequence[JsonLine]) -> None:
        self.transcript = Transcript("pi", neutral.FORMAT, "pi")
        self.records, self.view = records, list[Item]()
        self.lines = {as_text(entry.get("id")): line for line, entry in records}
        self.path = self._path()
        self.prompt = _Prompt()
        self.edited: dict[Item, int] = {}  # the line of the message that each stands in for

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
            case "context_edit" if line in self.path:
                self._edit(line, entry)
            case "custom" | "compaction":
                pass
            case _:
                transcript.pass_over(line, entry)
        if (usage := _usage(entry)) and transcript.items:
            last = transcript.items[-1]
            last.side = [*last.side, SideUsage(usage, as_text(entry.get("model")))]

    def _message(self, line: int, entry: Json, logged: Json) -> None:
        match logged["role"]:
            case "system":
                self._instruct(line, logged)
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

    def _instruct(self, line: int, logged: Json) -> None:
        transcript = self.transcript
        transcript.look_back(line)
        # The end of a file has only a part of the prompt.
        if line in self.path and self.records[0].value.get("type") == "session":
            self.prompt.patch(shallow(logged))
            transcript.system, transcript.tools = self.prompt.text, list(self.prompt.tools.values())

    def _edit(self, line: int, entry: Json) -> None:
        """An extension has changed an earlier message, or left it out."""
        transcript, target = self.transcript, self.lines.get(entry["targetId"])
        transcript.look_back(line)
        old = next((item for item in self.view if self._line_of(item) == target), None)
        if old and entry["replacement"] is None:
            transcript.abandon(line, [old])
            self.view.remove(old)
        elif old:
            message = old.message | {"content": list(_blocks(entry["replacement"]))}
            new = transcript.derive(line, message, at=entry.get("timestamp"))
            new.replaces, self.edited[new] = [old], self._line_of(old)
            self.view[self.view.index(old)] = new

    def _line_of(self, item: Item) -> int:
        """0 for a summary."""
        return self.edited.get(item, 0) if item.derived else item.line

    def _reply(self, line: int, entry: Json, logged: Json) -> None:
        """One that failed or was stopped is paid for, and is not sent again."""
        is_sent = logged.get("stopReason") not in UNSENT and bool(logged["content"])
        item = self._add(line, entry, neutral.reply(_blocks(logged)), is_sent=is_sent)
        self.transcript.describe(model=logged.get("model"))
        item.usage, item.model = _usage(logged), self.transcript.model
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
        kept = (at for at, item in enumerate(self.view) if self._line_of(item) >= first)
        self.view = self.transcript.fold(summary, self.view, next(kept, len(self.view)))


def _usage(logged: Json) -> Usage | None:
    if not (spent := field(logged, "usage")):
        return None
    cache = {"read": spent.get("cacheRead"), "written": spent.get("cacheWrite")}
    return usage_of(neutral.usage(fresh=spent.get("input"), output=spent.get("output"), **cache))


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
