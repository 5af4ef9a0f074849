"""OpenCode: what `opencode export` prints, or the same with a line for each message."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..base import Json, as_text, field
from . import neutral
from .transcript import CLEARED, Item, JsonLine, Transcript, entries_of, moment, usage_of


def recognises(record: Json) -> bool:
    return "messages" in record and {"id", "time"} <= field(record, "info").keys()


def read(records: Sequence[JsonLine]) -> Transcript:
    reader = _Reader()
    entries = entries_of(records, "messages")
    reader.transcript.fill(entries, reader.take)
    reader.prune(entries[-1].line if entries else 0, until=float("inf"))
    return reader.transcript


class _Reader:
    def __init__(self) -> None:
        self.transcript = Transcript("opencode", neutral.FORMAT, "OpenCode")
        self.view: list[Item] = []
        self.lines: dict[str, int] = {}  # by message id
        self.revert, self.is_reverted = "", False  # the first message that has been taken back
        self.tail = ""  # the first message that the compaction under way keeps
        self.pruned: dict[str, float] = {}  # by call id: when its result will be cleared

    def take(self, line: int, entry: Json) -> None:
        info = entry["info"]
        if "messages" in entry:
            self._header(info)
            return
        self.lines[info["id"]], at = line, field(info, "time").get("created")
        self.is_reverted |= info["id"] == self.revert
        self.prune(line, until=at or 0)
        if info["role"] == "user":
            self._user(line, entry["parts"], at)
        elif info.get("summary") is True:
            self._summary(line, info, entry["parts"])
        else:
            for parts in _steps(entry["parts"]):
                self._reply(line, info, parts)

    def _header(self, info: Json) -> None:
        transcript, title = self.transcript, as_text(info.get("title"))
        transcript.describe(id=info["id"], project=info.get("directory"))
        transcript.describe(parent=info.get("parentID"))
        transcript.describe(title="" if title.startswith("New session - ") else title)
        transcript.started = moment(info["time"].get("created"))
        self.revert = as_text(field(info, "revert").get("messageID"))

    def _user(self, line: int, parts: list[Json], at: float | None) -> None:
        typed, added = list[Json](), list[Json]()
        for part in parts:
            if part["type"] == "text" and part["text"] and not part.get("ignored"):
                (added if part.get("synthetic") else typed).append(neutral.text(part["text"]))
            elif part["type"] == "file":
                typed += _attachments([part])
            elif part["type"] == "compaction":
                self.tail = as_text(part.get("tail_start_id"))
        if typed:
            self._add(line, neutral.said(typed), at)
        if added:
            self._add(line, neutral.said(added, by="synthetic"), at).derived = bool(typed)

    def _reply(self, line: int, info: Json, parts: list[Json]) -> None:
        blocks, at = list(_blocks(parts)), field(info, "time").get("created")
        error = field(info, "error").get("name")
        has_spoken = any(block["type"] != "reasoning" for block in blocks)
        is_sent = not error or (error == "MessageAbortedError" and has_spoken)
        if not blocks:
            return
        finish = next((part for part in parts if part["type"] == "step-finish"), info)
        self._measure(self._add(line, neutral.reply(blocks), at, is_sent=is_sent), info, finish)
        for part in parts:
            if part["type"] == "tool" and part["state"]["status"] in ("completed", "error"):
                self._add(line, _result(part), at, is_sent=is_sent)
                if cleared := field(part["state"], "time").get("compacted"):
                    self.pruned[part["callID"]] = float(cleared)

    def _summary(self, line: int, info: Json, parts: list[Json]) -> None:
        words = "\n".join(part["text"] for part in parts if part["type"] == "text")
        summary = self.transcript.add(line, neutral.summary(words), at=info["time"]["created"])
        self._measure(summary, info, info)
        summary.abandoned = self.is_reverted or not info.get("finish") or bool(info.get("error"))
        if not summary.abandoned:
            first = self.lines.get(self.tail, line)
            kept = (at for at, item in enumerate(self.view) if _first_line(item) >= first)
            self.view = self.transcript.fold(summary, self.view, next(kept, len(self.view)))

    def _measure(self, item: Item, info: Json, finish: Json) -> None:
        tokens = field(finish, "tokens")
        cache = field(tokens, "cache")
        fresh, read, written = tokens.get("input", 0), cache.get("read", 0), cache.get("write", 0)
        # Some versions count the reasoning within the output, and some beside it.
        rest = (tokens.get("total") or 0) - fresh - read - written
        output = rest if rest > 0 else tokens.get("output", 0) + tokens.get("reasoning", 0)
        self.transcript.describe(model=info.get("modelID"))
        item.usage = usage_of(neutral.usage(fresh=fresh, read=read, written=written, output=output))
        item.model = self.transcript.model

    def _add(self, line: int, message: Json, at: float | None, *, is_sent: bool = True) -> Item:
        item = self.transcript.add(line, message, at=at)
        item.abandoned = self.is_reverted or not is_sent
        self.view += [] if item.abandoned else [item]
        return item

    def prune(self, line: int, *, until: float) -> None:
        if due := [call for call, at in self.pruned.items() if at <= until]:
            at = max(map(self.pruned.pop, due))
            texts = dict.fromkeys(due, CLEARED)
            self.view = self.transcript.shortened(line, self.view, texts, at=at)


def _first_line(item: Item) -> int:
    return _first_line(item.replaces[0]) if item.replaces else item.line


def _steps(parts: list[Json]) -> Iterator[list[Json]]:
    """Early versions kept all the requests of a turn in one message."""
    starts = [at for at, part in enumerate(parts) if at and part["type"] == "step-start"]
    return (parts[start:stop] for start, stop in pairwise([0, *starts, len(parts)]))


def _blocks(parts: list[Json]) -> Iterator[Json]:
    for part in parts:
        if part["type"] == "text" and part["text"]:
            yield neutral.text(part["text"])
        elif part["type"] == "reasoning":
            yield neutral.reasoning(part["text"])
        elif part["type"] == "tool":
            yield neutral.call(part["callID"], part["tool"], part["state"].get("input"))


def _result(part: Json) -> Json:
    state = part["state"]
    failed = state["status"] == "error"
    output = neutral.text(as_text(state.get("error" if failed else "output")))
    attached = _attachments(state.get("attachments") or [])
    return neutral.result(part["callID"], [output, *attached], failed=failed)


def _attachments(files: list[Json]) -> list[Json]:
    """A text file comes once more as a part of its own, and only that is sent."""
    inline = (f for f in files if f["url"].startswith("data:") and f["mime"] != "text/plain")
    return [neutral.attachment(file["mime"], file["url"].partition(",")[2]) for file in inline]
