"""Token estimates and limits."""

from collections.abc import Iterable
from dataclasses import dataclass

from .parts import Part

BYTES_PER_TOKEN = 4
MESSAGE_TOKENS = 4
IMAGE_TOKENS = 1200


def of_text(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
    return -(-size // BYTES_PER_TOKEN)


def of_part(part: Part) -> int:
    return part.opaque_tokens or of_text(part.text) + of_text(part.name)


def of_message(parts: Iterable[Part]) -> int:
    return MESSAGE_TOKENS + sum(map(of_part, parts))


def of_summary(text: str) -> int:
    return MESSAGE_TOKENS + of_text(text)


def input_cap(window: int | None, model: str) -> int | None:
    """OpenAI's windows of these sizes include the output, and its input cap is lower."""
    is_openai = window in (400_000, 1_050_000) and (not model or "gpt" in model.lower())
    return window - 128_000 if window and is_openai else window


def limit(*, setting: int | None, window: int | None, compacts_at: int | None) -> int | None:
    """The one size that a request should stay under, if anything tells us."""
    bounds = [setting, window and window * 90 // 100, compacts_at and compacts_at * 95 // 100]
    return min(filter(None, bounds), default=None)


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int  # cached tokens included
    cached: int = 0
    output: int = 0
    written: int = 0  # to the cache,
    for_an_hour: int = 0  # and of those, for an hour

    def resized(self, prompt: int, cached: int) -> Usage:
        """Another request, whose uncached input is written to the cache as this one's was."""
        cached = max(min(cached, prompt), 0)
        share = (prompt - cached) / max(self.prompt - self.cached, 1)
        written, hour = round(self.written * share), round(self.for_an_hour * share)
        return Usage(prompt, cached, self.output, written, hour)

    @property
    def sizes(self) -> dict[str, int]:
        return {"prompt": self.prompt, "cached": self.cached, "output": self.output}


def level(sizes: Iterable[int], excess: int) -> int:
    """The one size to which the largest must be cut, to shed this much between them."""
    taken = 0
    ordered = sorted(sizes, reverse=True)
    for count, (size, below) in enumerate(zip(ordered, [*ordered[1:], 0], strict=False), 1):
        taken += size
        if taken - count * below >= excess:
            return (taken - excess) // count
    return 0
