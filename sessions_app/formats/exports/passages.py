"""A view regrouped as providers want it: each reply, then its results, then all else."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sessions_app.engine.parts import Content, Kind, Part

from ..base import Json, as_blocks, as_text, block_type

NO_RESULT = "(This call got no result.)"


class Said(NamedTuple):
    content: Content
    message: Json

    @property
    def text(self) -> str:
        """Without calls and results. Media that cannot travel is named in its place."""
        images = len(self.images)
        left_out = [part.text for part in self.content.of("image")][images:]
        texts = [part.text for part in self.content.of("text", "context", "other")]
        return "\n".join(filter(None, texts + left_out))

    @property
    def images(self) -> list[str]:
        """As URLs, with the data inside where the message holds it."""
        return list(_images(self.message.get("content") or self.message.get("output")))


@dataclass
class Call:
    part: Part
    id: str  # unique, and in the alphabet that every provider takes
    result: Part | None = None

    @property
    def output(self) -> str:
        return self.result.text if self.result else NO_RESULT


@dataclass
class Passage:
    reply: list[Said] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    answers: list[Said] = field(default_factory=list)  # the messages that hold their results
    rest: list[Said] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (said.text for said in self.reply)))

    @property
    def unanswered(self) -> list[Call]:
        return [call for call in self.calls if call.result is None]

    def follow(self, said: Said) -> None:
        """A result whose call is not in this reply would be refused, so it becomes text."""
        results = said.content.of("result")
        waiting = {call.part.call_id: call for call in reversed(self.unanswered)}
        if results and all(result.call_id in waiting for result in results):
            for result in results:
                waiting[result.call_id].result = result
            self.answers.append(said)
        else:
            self.rest.append(said)


def passages(view: Sequence[Said]) -> list[Passage]:
    found, used = [Passage()], Counter[str]()
    for said in view:
        if said.content.kind is not Kind.ASSISTANT:
            found[-1].follow(said)
            continue
        if found[-1].answers or found[-1].rest or not (found[-1].reply and said.content.joins):
            found.append(Passage())
        found[-1].reply.append(said)
        # The provider ran its own web search, and no result of ours belongs to it.
        calls = [] if block_type(said.message) == "web_search_call" else said.content.of("call")
        found[-1].calls += [Call(part, _unique(part.call_id, used)) for part in calls]
    return found


def stray_text(said: Said) -> str:
    results = [f"(A tool returned:) {part.text}" for part in said.content.of("result")]
    return "\n".join(filter(None, [*results, said.text]))


def _unique(call_id: str, used: Counter[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call_id)[:34] or "call"
    used[name] += 1
    return name if used[name] == 1 else f"{name}_{used[name]}"


def _images(content: Any) -> Iterator[str]:
    for block in as_blocks(content):
        match block:
            case {"type": "image", "source": {"data": data, "media_type": media_type}}:
                yield f"data:{media_type};base64,{data}"
            case {"source": {"url": url}, "type": "image"} | {"image_url": {"url": url}}:
                yield as_text(url)
            case {"image_url": str(url)}:
                yield url
            case {"type": "tool_result", "content": inner}:
                yield from _images(inner)
