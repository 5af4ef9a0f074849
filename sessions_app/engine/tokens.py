"""Token estimates, and their correction by what the provider reports."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .parts import Part

BYTES_PER_TOKEN = 4
MESSAGE_TOKENS = 4
IMAGE_TOKENS = 1200
# Tokens of made-up agreement, so that one odd step cannot swing the scale.
PRIOR = 500
MOST_TRUST = 3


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
    output: int = 0  # the reply as it was reported, unless that figure is implausible
    answered: int = 0  # the reply as it was estimated
    trust: int = 0  # steps that counting `output` predicted better, less those it predicted worse
    least_reported: int = 0  # the smallest request that was measured
    least_estimated: int = 0
    reported_growth: int = 0
    estimated_growth: int = 0

    @property
    def scale(self) -> float:
        """Reported tokens per estimated token, learnt from how both have grown."""
        return (self.reported_growth + PRIOR) / (self.estimated_growth + PRIOR)

    def correct(self, estimate: int) -> int:
        return self._predict(estimate, with_output=self.trust >= 0) if self.reported else estimate

    def measure(self, usage: Usage, *, reply: int, estimated: int, answered: int) -> "Meter":
        """`estimated` is our figure for the request, and `answered` for its reply."""
        # A streamed reply is often logged with the count of its first few tokens.
        output = usage.output if usage.output >= answered / 2 else 0
        meter = self._learn(usage.prompt, estimated) if self.reported else self
        figures = {"reported": usage.prompt, "estimated": estimated, "answered": answered}
        if not self.reported or usage.prompt < self.least_reported:
            figures |= {"least_reported": usage.prompt, "least_estimated": estimated}
        return replace(meter, reply=reply, output=output, **figures)

    def _anchor(self, *, with_output: bool) -> tuple[int, int]:
        """The last size that we know both as reported and as estimated."""
        if with_output and self.output:
            return self.reported + self.output, self.estimated + self.answered
        return self.reported, self.estimated

    def _predict(self, estimate: int, *, with_output: bool) -> int:
        reported, estimated = self._anchor(with_output=with_output)
        if estimate >= estimated:
            return round(reported + self.scale * (estimate - estimated))
        # What we cannot see does not shrink, so a cut never saves more than its share.
        rates = [self.scale, reported / estimated]
        if estimated > 2 * self.least_estimated and reported > self.least_reported:
            rates.append((reported - self.least_reported) / (estimated - self.least_estimated))
        return round(reported - min(rates) * (estimated - estimate))

    def _learn(self, reported: int, estimated: int) -> "Meter":
        """Output includes hidden reasoning, which only some providers carry into the prompt."""
        counted, ignored = (
            abs(self._predict(estimated, with_output=way) - reported) for way in (True, False)
        )
        trust = self.trust + (counted < ignored) - (counted > ignored)
        meter = replace(self, trust=max(-MOST_TRUST, min(trust, MOST_TRUST)))
        was_reported, was_estimated = meter._anchor(with_output=meter.trust >= 0)
        grew, expected = reported - was_reported, estimated - was_estimated
        if not 0 < expected / 4 <= grew <= expected * 4:
            return meter
        return replace(
            meter,
            reported_growth=self.reported_growth + grew,
            estimated_growth=self.estimated_growth + expected,
        )


def level(sizes: Iterable[int], excess: int) -> int:
    """The one size to which the largest must be cut, to shed this much between them."""
    taken = 0
    ordered = sorted(sizes, reverse=True)
    for count, (size, below) in enumerate(zip(ordered, [*ordered[1:], 0], strict=False), 1):
        taken += size
        if taken - count * below >= excess:
            return (taken - excess) // count
    return 0
