"""Token estimates, and their correction by what the provider reports."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .parts import Part

BYTES_PER_TOKEN = 4
MESSAGE_TOKENS = 4
IMAGE_TOKENS = 1200
# Tokens of made-up agreement, so that one odd step cannot swing the scale.
PRIOR = 500


def of_text(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
    return -(-size // BYTES_PER_TOKEN)


def of_part(part: Part) -> int:
    return part.opaque_tokens or of_text(part.text) + of_text(part.name)


def of_message(parts: Iterable[Part]) -> int:
    return MESSAGE_TOKENS + sum(map(of_part, parts))


def of_summary(text: str) -> int:
    return MESSAGE_TOKENS + of_text(text)


def limit(*, setting: int | None, window: int | None, compacts_at: int | None) -> int | None:
    """The one size that a request should stay under, if anything tells us."""
    bounds = [setting, window and window * 90 // 100, compacts_at and compacts_at * 95 // 100]
    return min(filter(None, bounds), default=None)


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int  # cached tokens included
    cached: int = 0
    output: int = 0


@dataclass(frozen=True, slots=True)
class Meter:
    """Starts from the last reported size, which covers what we never see, and adds the rest."""

    reply: int = 0  # the item whose request was measured
    reported: int = 0
    estimated: int = 0
    reported_growth: int = 0
    estimated_growth: int = 0

    @property
    def scale(self) -> float:
        """Reported tokens per estimated token, learnt from how both have grown."""
        return (self.reported_growth + PRIOR) / (self.estimated_growth + PRIOR)

    def correct(self, estimate: int) -> int:
        if not self.reported:
            return estimate
        corrected = self.reported + self.scale * (estimate - self.estimated)
        if estimate < self.estimated:
            # What we cannot see does not shrink, so a cut never saves more than its share.
            corrected = max(corrected, self.reported * estimate / self.estimated)
        return round(corrected)

    def measure(self, *, reply: int, reported: int, estimated: int) -> "Meter":
        meter = replace(self, reply=reply, reported=reported, estimated=estimated)
        grew, expected = reported - self.reported, estimated - self.estimated
        if not (self.reported and 0 < expected / 4 <= grew <= expected * 4):
            return meter
        return replace(
            meter,
            reported_growth=self.reported_growth + grew,
            estimated_growth=self.estimated_growth + expected,
        )
