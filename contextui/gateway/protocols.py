"""The three APIs whose requests the relay can edit."""

from typing import Any

from contextui_client.marks import unmarked
from contextui_client.mirror import Sealed

from . import replies
from .replies import Json, Reply

BILLING = "x-anthropic-billing-header:"


class Protocol:
    format: str
    ending: str  # of the path
    history = "messages"
    system = "system"

    def normal(self, message: Json) -> Json:
        """The message without what changes each time that it is sent."""
        return Sealed(unmarked(message))

    def system_of(self, fields: Json) -> Any:
        return fields.get(self.system)

    def tools_of(self, fields: Json) -> list[Any]:
        """A deferred tool is no part of the prompt until a message refers to it."""
        return [tool for tool in fields.get("tools") or () if not tool.get("defer_loading")]

    def is_whole(self, fields: Json) -> bool:
        """Whether the request holds all of its history."""
        return True

    def reply(self, events: list[Json]) -> Reply:
        raise NotImplementedError


class Anthropic(Protocol):
    format, ending = "anthropic", "/messages"

    def normal(self, message: Json) -> Json:
        # A text becomes a block for as long as it has a cache mark.
        if (text := message.get("content")) and isinstance(text, str):
            message = message | {"content": [{"type": "text", "text": text}]}
        return super().normal(message)

    def system_of(self, fields: Json) -> Any:
        """Claude Code's billing line is for the provider, and the model never sees it."""
        if not isinstance(blocks := fields.get("system"), list):
            return blocks
        return [block for block in blocks if not block.get("text", "").startswith(BILLING)]

    def reply(self, events: list[Json]) -> Reply:
        return replies.of_messages(events)


class Responses(Protocol):
    format, ending, history, system = "openai-responses", "/responses", "input", "instructions"

    def normal(self, message: Json) -> Json:
        kept = {k: v for k, v in message.items() if not k.startswith("internal_chat_message")}
        if kept.get("role") == "assistant" and isinstance(parts := kept.get("content"), list):
            # Each client sends its own choice of these back.
            kept = {k: v for k, v in kept.items() if k != "status"} | {"type": "message"}
            kept["content"] = [{k: v for k, v in part.items() if v != []} for part in parts]
        return super().normal({key: value for key, value in kept.items() if value is not None})

    def is_whole(self, fields: Json) -> bool:
        return not (fields.get("previous_response_id") or fields.get("conversation"))

    def reply(self, events: list[Json]) -> Reply:
        return replies.of_responses(events)


class Chat(Protocol):
    format, ending = "openai-chat", "/chat/completions"

    def normal(self, message: Json) -> Json:
        return super().normal({k: v for k, v in message.items() if v != [] or k == "content"})

    def reply(self, events: list[Json]) -> Reply:
        return replies.of_completions(events)


PROTOCOLS = (Anthropic(), Responses(), Chat())


def of_path(path: str) -> Protocol | None:
    return next((each for each in PROTOCOLS if path.rstrip("/").endswith(each.ending)), None)
