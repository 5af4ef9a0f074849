"""What a recorded session's provider would have charged for other requests than the real ones."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from .nodes import Node
from .splices import shared_start
from .tokens import Usage

# A prompt that has shrunk to this share of the one before follows a compaction or a fold.
SHRUNK = 0.95


class Receipt(NamedTuple):
    usage: Usage
    was_edited: bool = False  # it missed the cache for an edit, which a replay does not make


def ideal(sizes: Sequence[int], replies: Sequence[range], *, fixed: int) -> dict[int, Receipt]:
    """For a recording without usage: estimated sizes, and a cache that never lapses."""
    before, receipts, last = [*accumulate(sizes, initial=fixed)], {}, 0
    for reply in replies:
        prompt, output = before[reply.start], before[reply.stop] - before[reply.start]
        receipts[reply.start], last = Receipt(Usage(prompt, last, output, prompt - last)), prompt
    return receipts


class Invoice:
    """`sizes` estimates each message of the history, and `receipts` go by the place of the reply.

    A message weighs what the prompt really grew by, so an unedited request has its reported size.
    """

    def __init__(self, sizes: Sequence[int], receipts: Mapping[int, Receipt]) -> None:
        self._receipts, before = receipts, [*accumulate(sizes, initial=0)]
        growth = {
            range(i, j): (b.usage.prompt - a.usage.prompt, before[j] - before[i])
            for (i, a), (j, b) in pairwise(receipts.items())
            if b.usage.prompt >= a.usage.prompt and not b.was_edited and before[j] > before[i]
        }
        real, estimated = (sum(pair[at] for pair in growth.values()) for at in (0, 1))
        self.scale = real / estimated if real else 1
        self._weights = [size * self.scale for size in sizes]
        for span, (grew, expected) in growth.items():
            self._weights[span.start : span.stop] = [sizes[at] * grew / expected for at in span]
        self._before = [*accumulate(self._weights, initial=0)]
        self._unseen, self._is_rewritten = 0.0, False
        self._last: tuple[Sequence[Node], Usage, Usage] | None = None  # as replayed, and as it was

    def usage(self, place: int, view: Sequence[Node], places: Mapping[int, int]) -> Usage:
        """Of this view, sent for the reply at that place. `places` has those of its items."""
        real, was_edited = self._receipts[place]
        has_shrunk = bool(self._last and real.prompt < self._last[2].prompt * SHRUNK)
        self._is_rewritten |= has_shrunk or was_edited
        if not self._is_rewritten:
            self._unseen = max(real.prompt - self._before[place], 0)
        weights = [self._weight(node, places) for node in view]
        prompt, cached = self._unseen + sum(weights), float(real.cached)
        if self._last:
            sent, replayed, earlier = self._last
            shared = shared_start(sent, view)
            intact = prompt if shared == len(sent) else self._unseen + sum(weights[:shared])
            # What the real request missed or gained by time or chance, this one does too.
            missed = 0 if has_shrunk or was_edited else earlier.prompt - real.cached
            cached = max(min(cached, self._unseen), min(intact, replayed.prompt - missed))
        self._last = list(view), real.resized(round(prompt), round(cached)), real
        return self._last[1]

    def _weight(self, node: Node, places: Mapping[int, int]) -> float:
        return self._weights[places[node.id]] if node.id in places else node.tokens * self.scale
