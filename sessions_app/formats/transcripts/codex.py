"""Codex rollouts: Responses items in order, among events that repeat them for the screen."""

from collections.abc import Sequence, Set
from typing import Any

from sessions_app.engine.parts import Kind

from .. import FORMATS
from ..base import Json
from ..limits import shallow
from . import codex_lineage
from .transcript import Flaw, Item, JsonLine, Skipped, Transcript, moment, usage_of, window_of

TYPES = ("session_meta", "response_item", "turn_context", "event_msg", "compacted")
# These may quote a message that has a line of its own.
REPEATING = ("realtime_item", "retained_context")
SPEAKERS = {Kind.PERSON: "User: ", Kind.ASSISTANT: "Assistant: "}
SEALED = "(The provider keeps the rest of this summary encrypted.)"


def recognises(record: Json) -> bool:
    return record.get("type") in TYPES and isinstance(record.get("payload"), dict)


def read(records: Sequence[JsonLine]) -> Transcript:
    lineage = codex_lineage.trace(records)
    reader = _Reader(lineage.reverted)
    if lineage.missing:
        reader.transcript.skipped.append(Skipped(1, Flaw.NO_BASE, lineage.missing[:60]))
    return reader.transcript.fill(lineage.records, reader.take)


class _Reader:
    def __init__(self, reverted: Set[int]) -> None:
        self.transcript = Transcript("codex", "openai-responses", "Codex")
        self.reverted = reverted
        self.view: list[Item] = []
        self.unmeasured: Item | None = None  # the newest reply, until its usage comes
        self.total: Any = None

    def take(self, line: int, record: Json) -> None:
        transcript, at = self.transcript, record.get("timestamp")
        match record.get("type"):
            case "response_item":
                self._item(line, record["payload"], at)
            case "inter_agent_communication":
                self._item(line, _agent_message(record["payload"]), at)
            case "event_msg":
                self._event(line, record["payload"])
            case "turn_context":
                transcript.describe(model=record["payload"].get("model"))
            case "session_meta":
                self._meta(record["payload"])
            case "compacted" if line not in self.reverted:
                message = FORMATS[transcript.format].write(self._summary(record["payload"]))
                summary = transcript.derive(line, message, at=at, kind=Kind.SUMMARY)
                self.view = transcript.fold(summary, self.view, len(self.view))
                self.unmeasured = None
            case name if name not in REPEATING:
                transcript.pass_over(line, record)

    def _item(self, line: int, message: Json, at: Any) -> None:
        if message.get("type") == "ghost_snapshot":  # a git commit for undo, never sent
            return
        transcript = self.transcript
        item = transcript.add(line, message, at=at)
        item.abandoned = line in self.reverted
        self.view += [] if item.abandoned else [item]
        if item.content.kind is Kind.ASSISTANT:
            self.unmeasured, item.model = item, transcript.model
        elif item.content.kind is Kind.SYSTEM and item.content.text == transcript.system:
            transcript.system = ""  # Newer models get it as a message, and not apart.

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

    def _event(self, line: int, event: Json) -> None:
        match event:
            case {"type": "token_count", "info": dict(info)}:
                self._measure(info)
            case {"type": "task_started", "model_context_window": size}:
                self.transcript.window = window_of(size)
            case {"type": "thread_name_updated", "thread_name": name}:
                self.transcript.describe(title=name)
            case {"type": "thread_rolled_back", "num_turns": int(turns)} if turns > 0:
                self._roll_back(line, turns)

    def _measure(self, info: Json) -> None:
        """An event may repeat the last one, and then its running total has not moved."""
        total = info.get("total_token_usage") or info.get("last_token_usage")
        if self.unmeasured and total != self.total:
            self.unmeasured.usage, self.unmeasured = usage_of(info["last_token_usage"]), None
        self.total = total

    def _roll_back(self, line: int, turns: int) -> None:
        if line in self.reverted:
            return
        requests = [at for at, item in enumerate(self.view) if item.content.kind is Kind.PERSON]
        start = requests[-turns:][0] if requests else len(self.view)
        self.transcript.abandon(line, self.view[start:])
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


def _agent_message(sent: Json) -> Json:
    """What one agent tells another, as older versions logged it."""
    sealed = sent.get("encrypted_content")
    text = {"type": "input_text", "text": sent.get("content")}
    block = {"type": "encrypted_content", "encrypted_content": sealed} if sealed else text
    between = {"author": sent["author"], "recipient": sent["recipient"]}
    return {"type": "agent_message", **between, "content": [block]}
