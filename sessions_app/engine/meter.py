"""Correcting the estimate of a request by what the provider reports.

The meter starts from the last credible figure, which covers what we never see. Then:

- Growth adds its estimate, scaled by how reported and estimated sizes have grown so far. A step
  where the two differ more than fourfold does not change the scale.
- A cut subtracts at the lowest of that scale, the whole request's ratio and, once the request has
  doubled, the ratio of its growth since the smallest one. What we cannot see does not shrink.
- The last reply counts its reported output, while that predicts the next prompt better than the
  estimate does: only some providers carry hidden reasoning into the prompt. A count under half
  the estimate is ignored, since a streamed reply is often logged with that of its first tokens.

A figure is that of one request: the first round's where Claude has run tools, and none where only
a sum is given. One above the window, or under 30% of the text sent, is ignored, and one that is far
from the last counts only when the next bears it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from .nodes import Node
from .tokens import Usage

# Tokens of made-up agreement, so that one odd step cannot swing the scale.
PRIOR = 500
MOST_TRUST = 3
# No tokenizer takes less than this share of the estimate, or more than this multiple. A system
# prompt and tools that we never see come on top.
LEAST_SHARE, MOST_TIMES = 0.3, 4
USUAL_UNSEEN, MOST_UNSEEN = 50_000, 150_000
SLACK = 500


def contradicts(
    usage: Usage, request: Sequence[Node], *, estimated: int, window: int | None
) -> bool:
    """Whether no request like this one can have had that size."""
    if usage.prompt > min(window or 10**9, estimated * MOST_TIMES + MOST_UNSEEN):
        return True
    if usage.prompt >= estimated * LEAST_SHARE:
        return False
    read = takewhile(lambda node: not node.restarts, reversed(request))
    sums = accumulate(node.tokens - node.reasoning_tokens for node in read if not node.media_bytes)
    return any(usage.prompt < text * LEAST_SHARE - SLACK for text in sums)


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
    doubted: int = 0  # a figure that surprised, and counts only if the next one bears it out
    doubted_estimate: int = 0

    @property
    def scale(self) -> float:
        """Reported tokens per estimated token, learnt from how both have grown."""
        return (self.reported_growth + PRIOR) / (self.estimated_growth + PRIOR)

    def correct(self, estimate: int) -> int:
        return self._predict(estimate, with_output=self.trust >= 0) if self.reported else estimate

    def measure(
        self, usage: Usage, *, reply: int, estimated: int, answered: int, limit: int | None = None
    ) -> Meter:
        """`estimated` is our figure for the request, and `answered` for its reply."""
        if self._surprises(usage.prompt, estimated, limit):
            return replace(self, reply=reply, doubted=usage.prompt, doubted_estimate=estimated)
        # A streamed reply is often logged with the count of its first few tokens.
        output = usage.output if usage.output >= answered / 2 else 0
        # Nor does reasoning that we cannot see fill a window on one figure's word.
        if limit and output > 2 * answered + SLACK and usage.prompt + output > limit * 0.6:
            output = 0
        meter = self._learn(usage.prompt, estimated) if self.reported else self
        figures = {"reported": usage.prompt, "estimated": estimated, "answered": answered}
        if not self.reported or usage.prompt < self.least_reported:
            figures |= {"least_reported": usage.prompt, "least_estimated": estimated}
        return replace(meter, reply=reply, output=output, doubted=0, **figures)

    def _surprises(self, reported: int, estimated: int, limit: int | None) -> bool:
        def follows(was_reported: int, was_estimated: int) -> bool:
            change = self.scale * (estimated - was_estimated)
            leeway = was_reported / 10 + abs(change) * (1.5 if change > 0 else 0.6) + SLACK
            return abs(reported - was_reported - change) <= leeway + self.output

        if self.doubted and follows(self.doubted, self.doubted_estimate):
            return False
        if self.reported:
            return not follows(self.reported, self.estimated)
        return reported > estimated * 1.5 + min(USUAL_UNSEEN, (limit or 10**9) // 3)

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

    def _learn(self, reported: int, estimated: int) -> Meter:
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
