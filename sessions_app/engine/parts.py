"""What a message says, whatever format it came in."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

PartType = Literal["text", "context", "reasoning", "call", "result", "image", "other"]
SKILL = "skill "  # how the topic of a loaded skill begins
LAUNCH = "Launching skill: "


class Kind(StrEnum):
    """Whose words a message holds. The role cannot tell: `user` carries most of these."""

    SYSTEM = "system"
    TOOLS = "tools"
    PERSON = "person"
    CONTEXT = "context"  # text that the harness added
    ASSISTANT = "assistant"
    RESULT = "result"
    SUMMARY = "summary"
    INJECTION = "injection"


# Neither is ever changed, but frozen ones take four times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Part:
    type: PartType
    text: str = ""  # for a call, its arguments
    name: str = ""
    call_id: str = ""
    failed: bool = False
    opaque_tokens: int = 0  # the price of what has no text: pixels, encrypted reasoning
    topic: str = ""  # makes "context" a standing instruction, which a later one on it replaces
    raw: str = ""  # the text as it travelled, where `text` is only what was typed
    needs: str = ""  # the id of an earlier call that it is meaningless without
    size: int = 0  # of an "image", which is any attachment: its bytes in the request
    media: tuple[Part, ...] = ()  # the attachments of a result

    @property
    def announced_skill(self) -> str:
        """The skill whose text Claude Code sends next: after its launch, or the slash command."""
        if self.type == "result" and self.text.startswith(LAUNCH):
            return self.text.removeprefix(LAUNCH).strip()
        return self.text.split()[0].lstrip("/") if self.raw.startswith("<command-message>") else ""


@dataclass(slots=True)
class Content:
    role: str
    kind: Kind
    parts: tuple[Part, ...]
    joins: bool = False  # one reply may run over several such messages
    stands_in: bool = False  # the harness put it in place of messages that it compacted
    unreadable: str = ""  # why its format cannot read it
    lasting: bool = False  # no summary can stand for it: it loads tools, or is sealed
    restarts: bool = False  # the provider ignores all that comes before it

    def of(self, *types: PartType) -> list[Part]:
        return [part for part in self.parts if part.type in types]

    @property
    def instructions(self) -> list[Part]:
        return [part for part in self.parts if part.topic]

    @property
    def words(self) -> str:
        """What was said, without reasoning, calls, results or the harness's additions."""
        return "\n".join(part.text for part in self.of("text")).strip()

    @property
    def transcript(self) -> str:
        """All of it: reasoning and the arguments of calls too."""
        return "\n".join(f"{p.name} {p.text}" if p.name else p.text for p in self.parts)

    @property
    def text(self) -> str:
        """What was said or returned; a message with neither shows what it does have."""
        parts = self.of("text", "context", "result")
        return "\n".join(part.text for part in parts) if parts else self.transcript
