"""Claude Code: a tree of lines, with each reply spread over several."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sessions_app.engine.parts import Content, Kind

from .. import FORMATS
from ..base import Json, as_blocks, as_text, field
from ..limits import shallow
from . import claude_attachments
from .transcript import CLEARED, Item, JsonLine, Transcript, moment, usage_of

TREE = ("user", "assistant", "system", "attachment", "progress")
# From the weakest to the strongest.
TITLES = {"summary": "summary", "ai-title": "aiTitle", "custom-title": "customTitle"}
# It quotes a message that has a line of its own.
BLOB = "api-request-blob"
# A reply is read once, after its last line.
UNREAD = Content("assistant", Kind.ASSISTANT, ())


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


def _said(record: Json) -> object:
    return record["type"], field(record, "message").get("content"), record.get("attachment")


class _Reader:
    def __init__(self, records: Sequence[JsonLine]) -> None:
        self.records = records
        self.transcript = Transcript("claude-code", "anthropic", "Claude Code")
        self.titles: dict[str, Any] = {}
        self.lines: dict[str, int] = {}  # by uuid
        self.by_uuid: dict[object, Json] = {}
        self.parents: dict[int, int] = {}  # by line; 0 for a root
        self.items: dict[int, Item] = {}  # by line; the lines of one reply share theirs
        self.replies: dict[str, Item] = {}
        self.boundaries: dict[int, Json] = {}
        self.usages: dict[Item, list[Any]] = {}  # of each reply, as each of its lines has it
        self.shapes: dict[str, Json] = {}  # the system prompt and tools of requests, by hash
        self.requests: dict[str, str] = {}  # by id: the hash of its shape

    def read(self) -> Transcript:
        transcript = self.transcript.fill(self.records, self._take)
        for name in TITLES:
            transcript.describe(title=self.titles.get(name))
        for item, usages in self.usages.items():
            with transcript.reading(item.line):
                item.content = FORMATS[transcript.format].read(item.message)
                item.usage = next(filter(None, map(usage_of, reversed(usages))), None)
        self._abandon_branches()
        self._gather_system_messages()
        self._compact()
        return transcript

    def _take(self, line: int, record: Json) -> None:
        name = record.get("type")
        if name in TITLES:
            self.titles[name] = record[TITLES[name]]
        elif name in TREE:
            # A resumed session may write its earlier lines once more.
            earlier = self.by_uuid.setdefault(record.get("uuid") or line, record)
            if earlier is record or _said(earlier) != _said(record):
                self._link(line, record)
                self._converse(line, record)
        elif name == "api-request-shape":
            self.shapes[record["shapeHash"]] = shallow(record["shape"])
        elif name == "api-request":
            self.requests[record["id"]] = record["shapeHash"]
        elif name != BLOB:
            self.transcript.pass_over(line, record)

    def _link(self, line: int, record: Json) -> None:
        """A parent that the file lacks is taken to be the line before."""
        before = next(reversed(self.parents), 0)
        parent = record.get("parentUuid") or record.get("logicalParentUuid")
        is_root = not parent and "uuid" in record and record["type"] != "system"
        self.parents[line] = 0 if is_root else self.lines.get(parent or "", before)
        if parent not in self.lines and record["type"] != "progress" and "uuid" in record:
            self.transcript.looks_back = line
        self.lines[record.get("uuid") or f"line {line}"] = line

    def _converse(self, line: int, record: Json) -> None:
        transcript, at = self.transcript, record.get("timestamp")
        self._identify(record)
        match record["type"], record.get("subtype"):
            case "assistant", _:
                self.items[line] = self._reply(line, record)
            case "user", _:
                self.items[line] = self._user(line, record)
            case "attachment", _ if record["attachment"]["type"] == "prompt_snapshot":
                self._snapshot(record["attachment"])
            case "attachment", _ if found := claude_attachments.read(record):
                self.items[line] = transcript.derive(line, found[0], at=at, kind=found[1])
            case "system", "local_command":
                message = {"role": "user", "content": record["content"]}
                self.items[line] = transcript.derive(line, message, at=at, kind=Kind.CONTEXT)
            case "system", "compact_boundary" | "microcompact_boundary":
                self.boundaries[line] = record

    def _identify(self, record: Json) -> None:
        transcript, session = self.transcript, record.get("sessionId")
        transcript.started = transcript.started or moment(record.get("timestamp"))
        if not transcript.project:
            transcript.describe(project=record.get("cwd"))
        if record.get("isSidechain"):
            agent = record.get("agentId") or next(iter(self.lines))
            transcript.describe(id=f"agent-{agent}", parent=session)
        elif session != transcript.id:
            transcript.describe(id=session)

    def _snapshot(self, snapshot: Json) -> None:
        """The system prompt and tools, for versions that do not log their requests."""
        if not self.requests:
            self.transcript.describe(system="\n\n".join(snapshot["systemPrompt"]))
            tools = [tool.get("schema", tool) for tool in shallow(snapshot.get("tools") or [])]
            self.transcript.tools = tools or self.transcript.tools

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
        else:
            item = self.replies[name] = Item(message, UNREAD, line, moment(record.get("timestamp")))
            transcript.items.append(item)
        self.usages.setdefault(item, []).append(logged.get("usage"))
        item.abandoned = bool(record.get("isApiErrorMessage"))
        if logged.get("model") not in ("<synthetic>", transcript.model):
            transcript.describe(model=logged.get("model"))
        # Side requests, such as for a title, have shapes too.
        if shape := self.shapes.get(self.requests.get(record.get("requestRef", ""), "")):
            transcript.system, transcript.tools = shape.get("system"), shape.get("tools")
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

    def _gather_system_messages(self) -> None:
        """Those since the last reply travel as one, after all the rest."""
        transcript, runs = self.transcript, [list[Item]()]
        for item in transcript.items:
            if item.content.kind in (Kind.ASSISTANT, Kind.SUMMARY) and not item.abandoned:
                runs.append([])
            elif not item.abandoned:
                runs[-1].append(item)
        gone = set()
        for run in runs:
            if said := [item for item in run if item.content.kind is Kind.SYSTEM]:
                message = {"role": "system", "content": "\n\n".join(i.content.text for i in said)}
                transcript.derive(run[-1].line, message, at=None).at = run[-1].at
                gone.update(said)
        transcript.items = [item for item in transcript.items if item not in gone]

    def _compact(self) -> None:
        """Play the boundaries on the view, so that each knows what it replaced."""
        transcript, view, boundary = self.transcript, list[Item](), Json()
        events: list[tuple[int, Item | Json]] = [*self.boundaries.items()]
        events += [(item.line, item) for item in transcript.items if not item.abandoned]
        for line, event in sorted(events, key=lambda pair: pair[0]):
            if not isinstance(event, Item):
                with transcript.reading(line):
                    boundary, view = event, self._clear(line, event, view)
            elif event.content.kind is Kind.SUMMARY:
                view = self._fold(event, boundary, view)
            else:
                view.append(event)
        transcript.items.sort(key=lambda item: item.line)

    def _fold(self, summary: Item, boundary: Json, view: list[Item]) -> list[Item]:
        preserved = field(field(boundary, "compactMetadata"), "preservedSegment")
        head = self.items.get(self.lines.get(as_text(preserved.get("headUuid")), 0))
        return self.transcript.fold(summary, view, view.index(head) if head in view else len(view))

    def _clear(self, line: int, boundary: Json, view: list[Item]) -> list[Item]:
        calls = field(boundary, "microcompactMetadata").get("compactedToolIds", ())
        texts = dict.fromkeys(calls, CLEARED)
        return self.transcript.shortened(line, view, texts, at=boundary.get("timestamp"))
