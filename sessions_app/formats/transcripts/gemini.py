"""Gemini CLI: one document, or since 2026 lines that add, rewrite and remove messages by id."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from sessions_app.engine.parts import Kind

from ..base import Json, as_blocks, as_text, field
from . import neutral
from .transcript import Item, JsonLine, Transcript, entries_of, moment, usage_of

PROJECT = re.compile(r"<session_context>.*?Workspace Directories:\*\*\n  - ([^\n]+)", re.DOTALL)
SNAPSHOT, ACCEPTED = "<state_snapshot>", "Got it. Thanks for the additional context!"
QUOTED_FILES = "\n--- Content from referenced files ---"


def recognises(record: Json) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(records: Sequence[JsonLine]) -> Transcript:
    entries = entries_of(records, "messages")
    reader = _Reader(entries)
    return reader.transcript.fill(entries, reader.take)


class _Reader:
    def __init__(self, entries: Sequence[JsonLine]) -> None:
        self.transcript = Transcript("gemini-cli", neutral.FORMAT, "Gemini CLI")
        # A reply is written again whenever one of its calls moves on.
        self.newest = {as_text(e["id"]): e for _, e in entries if isinstance(e, dict) and "id" in e}
        self.items: dict[str, list[Item]] = {}  # by message id
        self.view: list[Item] = []
        self.answered: set[str] = set()  # A result is logged with its call, and once more alone.
        self.summary: Item | None = None  # until the messages that it replaces are removed

    def take(self, line: int, entry: Json) -> None:
        match entry:
            case {"$rewindTo": name}:
                first = self.items.get(name, [])[:1]
                start = self.view.index(first[0]) if first and first[0] in self.view else 0
                self._remove(line, self.view[start:])
            case {"$patch": patch}:
                self._patch(line, patch)
            case {"$set": facts}:
                self._set(line, facts)
            case {"id": name}:
                self._message(line, self.newest[as_text(name)])
            case {"sessionId": name}:
                self.transcript.describe(id=name, title=entry.get("summary"))
                self.transcript.started = moment(entry.get("startTime"))
            case _:
                self.transcript.pass_over(line, entry)

    def _set(self, line: int, facts: Json) -> None:
        self.transcript.describe(title=facts.get("summary"))
        if "messages" in facts:
            gone = self.items.keys() - {message["id"] for message in facts["messages"]}
            for message in facts["messages"]:
                self._message(line, message)
            self._remove(line, [item for name in gone for item in self.items[name]])

    def _patch(self, line: int, patch: Json) -> None:
        """Of the updates only shortened results matter; the rest say the same in other words."""
        parts = [p for update in [patch, *patch.get("updates", ())] for p in _parts(update)]
        answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
        if texts := {as_text(answer.get("id")): _output(answer) for answer in answers}:
            self.view = self.transcript.shortened(line, self.view, texts, at=None)
        if names := patch.get("removeIds"):
            self._remove(line, [item for name in names for item in self.items.get(name, ())])

    def _message(self, line: int, message: Json) -> None:
        if message["id"] in self.items or message["type"] not in ("user", "gemini"):
            return
        transcript, known = self.transcript, len(self.transcript.items)
        for written in self._user(message) if message["type"] == "user" else self._reply(message):
            transcript.add(line, written, at=message.get("timestamp"))
        added = self.items[message["id"]] = transcript.items[known:]
        self.view += added
        if added and added[0].content.kind is Kind.SUMMARY:
            self.summary = added[0]
        if added and message["type"] == "gemini":
            transcript.describe(model=message.get("model"))
            added[0].usage, added[0].model = usage_of(_usage(message)), transcript.model
            added[0].ref = as_text(message["id"])

    def _user(self, message: Json) -> Iterator[Json]:
        parts = _parts(message)
        if any("functionResponse" in part for part in parts):
            yield from self._results(parts)
            return
        typed = list(takewhile(lambda part: part.get("text") != QUOTED_FILES, parts))
        words = "".join(part.get("text", "") for part in typed)
        if project := PROJECT.match(words):
            self.transcript.describe(project=project[1])
        if words.lstrip().startswith((SNAPSHOT, "<scratchpad>")) and SNAPSHOT in words:
            yield neutral.summary(words)
        elif typed:
            yield neutral.said(_blocks(typed))
        if quoted := parts[len(typed) :]:
            yield neutral.said(_blocks(quoted), by="file")

    def _reply(self, message: Json) -> Iterator[Json]:
        thoughts = message.get("thoughts") or []
        blocks = [neutral.reasoning(f"**{t['subject']}** {t['description']}") for t in thoughts]
        blocks += _blocks(_parts(message))
        calls, made = message.get("toolCalls") or [], {block.get("id") for block in blocks}
        blocks += [
            neutral.call(c["id"], c["name"], c["args"]) for c in calls if c["id"] not in made
        ]
        if blocks:
            yield neutral.reply(blocks)
        for call in calls:
            yield from self._results(as_blocks(call.get("result")), call["id"])

    def _results(self, parts: list[Json], call_id: str = "") -> Iterator[Json]:
        """Its attachments follow a response as parts of their own."""
        answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
        attached = list(_blocks([part for part in parts if "functionResponse" not in part]))
        if attached and not answers:
            answers = [{"response": {"output": ""}}]
        for answer in answers:
            if (name := as_text(answer.get("id")) or call_id) not in self.answered:
                self.answered.add(name)
                blocks = [neutral.text(_output(answer)), *_blocks(answer.get("parts", []))]
                failed = "error" in answer["response"]
                yield neutral.result(name, blocks + attached, failed=failed)
                attached = []

    def _remove(self, line: int, removed: list[Item]) -> None:
        summary, self.summary = self.summary, None
        if summary in self.view and summary and summary not in removed:
            self._compact(summary, set(removed))
        else:
            gone = set(removed)
            gone |= {item for item in self.view if gone.intersection(item.replaces)}
            self.transcript.abandon(line, gone.intersection(self.view))
            self.view = [item for item in self.view if item not in gone]

    def _compact(self, summary: Item, removed: set[Item]) -> None:
        """The newest messages come again after the summary, under new ids. We keep the old."""
        at = self.view.index(summary)
        old, later = self.view[:at], self.view[at + 1 :]
        copies = [item for item in later if item.content.words != ACCEPTED and _is_said(item)]
        said = [place for place, item in enumerate(old) if _is_said(item)]
        covered = [place for place, item in enumerate(old) if item in removed] or [len(old)]
        start, stop = covered[0], said[-len(copies) :][0] if copies and said else covered[-1] + 1
        originals = dict(zip(reversed(copies), map(old.__getitem__, reversed(said)), strict=False))
        for name, items in self.items.items():
            self.items[name] = [originals.get(item, item) for item in items]
        self.transcript.items = [item for item in self.transcript.items if item not in later]
        self.view = old[:start] + self.transcript.fold(summary, old[start:], stop - start)


def _is_said(item: Item) -> bool:
    return item.content.kind in (Kind.PERSON, Kind.ASSISTANT)


def _parts(message: Json) -> list[Json]:
    return as_blocks(message.get("content") or None)


def _blocks(parts: list[Json]) -> Iterator[Json]:
    for part in parts:
        match part:
            case {"text": words}:
                yield neutral.reasoning(words) if part.get("thought") else neutral.text(words)
            case {"functionCall": call}:
                yield neutral.call(call.get("id", ""), call["name"], call.get("args"))
            case {"inlineData": {"mimeType": media_type, "data": data}}:
                yield neutral.attachment(media_type, data)
            case _:
                yield part


def _output(answer: Json) -> str:
    response = answer["response"]
    return as_text(response.get("error") or response.get("output", response))


def _usage(message: Json) -> Json:
    """Its input includes what was cached, and its output leaves out the thoughts."""
    tokens = field(message, "tokens")
    cached, output = tokens.get("cached", 0), tokens.get("output", 0) + tokens.get("thoughts", 0)
    fresh = tokens.get("input", 0) + tokens.get("tool", 0) - cached
    return neutral.usage(fresh=fresh, read=cached, written=0, output=output)
