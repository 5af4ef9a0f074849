"""Claude Code: a tree of lines, with each reply spread over several."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sessions_app.engine.parts import Kind

from .. import FORMATS
from ..base import Json, as_blocks, as_text
from ..limits import shallow
from . import claude_attachments
from .transcript import Item, JsonLine, Transcript, moment, usage_of

TREE = ("user", "assistant", "system", "attachment", "progress")
# From the weakest to the strongest.
TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
BOOKKEEPING = (
    *("file-history-snapshot", "queue-operation", "last-prompt", "mode", "permission-mode"),
    *("agent-name", "agent-color", "agent-setting", "pr-link", "tag", "worktree-state"),
)
CLEARED = "[Old tool result content cleared]"


def recognises(record: Json) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def read(records: Sequence[JsonLine]) -> Transcript:
    main, *others = _contexts(records)
    transcript = _Reader(main).read()
    transcript.subagents = [t for t in (_Reader(lines).read() for lines in others) if t.history]
    transcript.skipped += [line for subagent in transcript.subagents for line in subagent.skipped]
    return transcript


def _contexts(records: Sequence[JsonLine]) -> list[list[JsonLine]]:
    """Early versions logged their subagents in the parent's file, each as a tree of its own."""
    if all(r.value.get("isSidechain") for r in records if recognises(r.value)):
        return [list(records)]
    contexts: defaultdict[str, list[JsonLine]] = defaultdict(list, {"": []})
    roots: dict[str, str] = {}
    for record in records:
        value, root = record.value, ""
        if value.get("isSidechain"):
            uuid = as_text(value.get("uuid"))
            root = roots[uuid] = roots.get(as_text(value.get("parentUuid")), uuid)
        contexts[root].append(record)
    return list(contexts.values())


class _Reader:
    def __init__(self, records: Sequence[JsonLine]) -> None:
        self.records = records
        self.transcript = Transcript("claude-code", "anthropic", "Claude Code")
        self.titles: dict[str, Any] = {}
        self.lines: dict[str, int] = {}  # by uuid
        self.parents: dict[int, int] = {}  # by line; 0 for a root
        self.items: dict[int, Item] = {}  # by line; the lines of one reply share theirs
        self.replies: dict[str, Item] = {}
        self.boundaries: dict[int, Json] = {}

    def read(self) -> Transcript:
        transcript = self.transcript.fill(self.records, self._take)
        for name in TITLES:
            transcript.describe(title=self.titles.get(name))
        self._abandon_branches()
        self._compact()
        return transcript

    def _take(self, line: int, record: Json) -> None:
        name = record.get("type")
        if name in TITLES:
            self.titles[name] = record[TITLES[name]]
        elif name in TREE:
            # A resumed session may write its earlier lines once more.
            if record.get("uuid") not in self.lines:
                self._link(line, record)
                self._converse(line, record)
        elif name not in BOOKKEEPING:
            self.transcript.unknown(line, name)

    def _link(self, line: int, record: Json) -> None:
        """A parent that the file lacks is taken to be the line before."""
        before = next(reversed(self.parents), 0)
        parent = record.get("parentUuid") or record.get("logicalParentUuid")
        is_root = not parent and "uuid" in record and record["type"] != "system"
        self.parents[line] = 0 if is_root else self.lines.get(parent or "", before)
        self.lines[record.get("uuid") or f"line {line}"] = line

    def _converse(self, line: int, record: Json) -> None:
        transcript, at = self.transcript, record.get("timestamp")
        self._identify(record)
        match record["type"], record.get("subtype"):
            case "assistant", _:
                self.items[line] = self._reply(line, record)
            case "user", _:
                self.items[line] = self._user(line, record)
            case "attachment", _ if found := claude_attachments.read(record["attachment"]):
                self.items[line] = transcript.derive(line, found[0], at=at, kind=found[1])
            case "system", "local_command":
                message = {"role": "user", "content": record["content"]}
                self.items[line] = transcript.derive(line, message, at=at, kind=Kind.CONTEXT)
            case "system", "compact_boundary" | "microcompact_boundary":
                self.boundaries[line] = record

    def _identify(self, record: Json) -> None:
        transcript, session = self.transcript, record.get("sessionId")
        transcript.started = transcript.started or moment(record.get("timestamp"))
        transcript.describe(project=transcript.project or record.get("cwd"))
        if record.get("isSidechain"):
            agent = record.get("agentId") or next(iter(self.lines))
            transcript.describe(id=f"agent-{agent}", parent=session)
        else:
            transcript.describe(id=session)

    def _user(self, line: int, record: Json) -> Item:
        message = {"role": "user", "content": record["message"]["content"]}
        added = Kind.CONTEXT if record.get("isMeta") else None
        kind = Kind.SUMMARY if record.get("isCompactSummary") else added
        return self.transcript.add(line, message, at=record.get("timestamp"), kind=kind)

    def _reply(self, line: int, record: Json) -> Item:
        transcript, logged = self.transcript, record["message"]
        message = {"role": "assistant", "content": as_blocks(shallow(logged["content"]))}
        name = logged.get("id") or f"line {line}"
        if item := self.replies.get(name):
            blocks = item.message["content"]
            blocks += [block for block in message["content"] if block not in blocks]
            item.content = FORMATS[transcript.format].read(item.message)
        else:
            item = self.replies[name] = transcript.add(line, message, at=record.get("timestamp"))
        item.usage = usage_of(logged.get("usage")) or item.usage
        item.abandoned = bool(record.get("isApiErrorMessage"))
        if logged.get("model") != "<synthetic>":
            transcript.describe(model=logged.get("model"))
        item.model, item.ref = transcript.model, as_text(logged.get("id"))
        return item

    def _abandon_branches(self) -> None:
        """Keep the path to the last message, and the parallel results that hang beside it."""
        path, line = set(), max(self.items, default=0)
        while line:
            path.add(line)
            line = self.parents[line]
        kept = {item for line, item in self.items.items() if line in path}
        waiting: set[str] = set()
        for item in self.transcript.items:
            answered = {part.call_id for part in item.content.of("result")}
            if item in kept or answered & waiting:
                waiting -= answered
                waiting.update(part.call_id for part in item.content.of("call"))
            else:
                item.abandoned = True
        self.boundaries = {line: b for line, b in self.boundaries.items() if line in path}

    def _compact(self) -> None:
        """Play the boundaries on the view, so that each knows what it replaced."""
        transcript, items = self.transcript, self.transcript.items
        lines = {item.line: item for item in items if not item.abandoned}
        view: list[Item] = []
        boundary: Json = {}
        for line in sorted([*lines, *self.boundaries]):
            with transcript.reading(line):
                if line in self.boundaries:
                    boundary = self.boundaries[line]
                    view = self._clear(line, boundary, view)
                elif lines[line].content.kind is Kind.SUMMARY:
                    view = self._fold(lines[line], boundary, view)
                else:
                    view.append(lines[line])
        items.sort(key=lambda item: item.line)

    def _fold(self, summary: Item, boundary: Json, view: list[Item]) -> list[Item]:
        preserved = (boundary.get("compactMetadata") or {}).get("preservedSegment") or {}
        head = self.items.get(self.lines.get(preserved.get("headUuid", ""), 0))
        stop = view.index(head) if head in view else len(view)
        summary.replaces = view[:stop]
        return [summary, *view[stop:]]

    def _clear(self, line: int, boundary: Json, view: list[Item]) -> list[Item]:
        calls = (boundary.get("microcompactMetadata") or {}).get("compactedToolIds", ())
        texts = dict.fromkeys(calls, CLEARED)

        def cleared(item: Item) -> Item:
            if not any(part.call_id in texts for part in item.content.of("result")):
                return item
            message = FORMATS[self.transcript.format].shorten(item.message, texts)
            stub = self.transcript.derive(line, message, at=boundary.get("timestamp"))
            stub.replaces = [item]
            return stub

        return [cleared(item) for item in view]
