"""Codex rollouts: Responses items in order, among events that repeat them for the screen."""

from collections.abc import Sequence
from typing import Any

from sessions_app.engine.parts import Kind

from .. import FORMATS
from ..base import Json
from ..limits import shallow
from .transcript import Item, JsonLine, Transcript, moment, usage_of, window_of

TYPES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
SPEAKERS = {Kind.PERSON: "User: ", Kind.ASSISTANT: "Assistant: "}
SEALED = "(The provider keeps the rest of this summary encrypted.)"


def recognises(record: Json) -> bool:
    return record.get("type") in TYPES and isinstance(record.get("payload"), dict)


def read(records: Sequence[JsonLine]) -> Transcript:
    reader = _Reader()
    return reader.transcript.fill(records, reader.take)


class _Reader:
    def __init__(self) -> None:
        self.transcript = Transcript("codex", "openai-responses", "Codex")
        self.view: list[Item] = []
        self.unmeasured: Item | None = None  # the newest reply, until its usage comes
        self.total: Any = None

    def take(self, line: int, record: Json) -> None:
        transcript, at = self.transcript, record.get("timestamp")
        match record.get("type"):
            case "response_item":
                self._item(line, record["payload"], at)
            case "event_msg":
                self._event(record["payload"])
            case "turn_context":
                transcript.describe(model=record["payload"].get("model"))
            case "session_meta":
                self._meta(record["payload"])
            case "compacted":
                message = FORMATS[transcript.format].write(self._summary(record["payload"]))
                summary = transcript.derive(line, message, at=at, kind=Kind.SUMMARY)
                summary.replaces, self.view, self.unmeasured = self.view, [summary], None
            case name:
                transcript.unknown(line, name)

    def _item(self, line: int, message: Json, at: Any) -> None:
        if message.get("type") == "ghost_snapshot":  # a git commit for undo, never sent
            return
        self.view.append(item := self.transcript.add(line, message, at=at))
        if item.content.kind is Kind.ASSISTANT:
            self.unmeasured, item.model = item, self.transcript.model

    def _meta(self, meta: Json) -> None:
        transcript = self.transcript
        # A fork goes on with the header of the session that it was copied from.
        if transcript.id:
            return
        transcript.describe(id=meta.get("id"), project=meta.get("cwd"))
        transcript.started = moment(meta.get("timestamp"))
        transcript.system = shallow((meta.get("base_instructions") or {}).get("text"))
        match meta.get("source"):
            case {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}:
                transcript.describe(parent=parent)

    def _event(self, event: Json) -> None:
        match event:
            case {"type": "token_count", "info": dict(info)}:
                self._measure(info)
            case {"type": "task_started", "model_context_window": size}:
                self.transcript.window = window_of(size)
            case {"type": "thread_name_updated", "thread_name": name}:
                self.transcript.describe(title=name)
            case {"type": "thread_rolled_back", "num_turns": int(turns)} if turns > 0:
                self._roll_back(turns)

    def _measure(self, info: Json) -> None:
        """An event may repeat the last one, and then its running total has not moved."""
        total = info.get("total_token_usage") or info.get("last_token_usage")
        if self.unmeasured and total != self.total:
            self.unmeasured.usage, self.unmeasured = usage_of(info["last_token_usage"]), None
        self.total = total

    def _roll_back(self, turns: int) -> None:
        requests = [at for at, item in enumerate(self.view) if item.content.kind is Kind.PERSON]
        start = requests[-turns:][0] if requests else len(self.view)
        for item in self.view[start:]:
            item.abandoned = True
        del self.view[start:]

    def _summary(self, compaction: Json) -> str:
        """Codex starts again from copies of some messages. As one text, undo leaves no doubles."""
        form = FORMATS[self.transcript.format]
        texts = [
            SEALED
            if message.get("type") == "compaction"
            else SPEAKERS.get((content := form.read(message)).kind, "") + content.text
            for message in shallow(compaction.get("replacement_history") or [])
        ]
        return "\n\n".join(texts) or compaction["message"]
