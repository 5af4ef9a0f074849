"""What a request would have cost without our edits and injection."""

from dataclasses import dataclass

from .billing import Cause
from .requests import Change, Request
from .tokens import Usage

OURS = (Change.HANDOFF, Change.FOLD, Change.TRIM, Change.UNDO, Change.INJECTION)
# A harness that compacts keeps about this share of its window.
AFTER_COMPACTION = 0.2


def estimate(request: Request, scale: float) -> Usage:
    """For a request whose usage nobody reported."""
    prompt, cached = round(request.tokens * scale), round(request.cached * scale)
    return Usage(prompt, cached, written=prompt - cached)


@dataclass
class Without:
    scale: float
    ceiling: int | None  # where the harness would have compacted by itself
    _shed: int = 0
    _last: int = 0
    _extra: int = 0
    _has_cache: bool = False

    def usage(self, request: Request, sent: Usage, *, cause: str) -> Usage:
        """`cause` is that of the break which the request really had, if any."""
        extra, was = round((request.unmanaged - request.tokens) * self.scale), self._extra
        prompt, cached = sent.prompt + extra - self._shed, sent.cached + was - self._shed
        self._has_cache |= bool(sent.cached or sent.written)
        if self._has_cache and request.broken_by in OURS and cause in ("", Cause.EDIT):
            cached = self._last
        elif cause or not sent.cached:
            cached = sent.cached
        if self.ceiling and extra > self._shed and prompt > self.ceiling:
            kept = round(self.ceiling * AFTER_COMPACTION)
            self._shed, prompt, cached = self._shed + prompt - kept, kept, 0
        if not (extra or was):
            self._shed, prompt, cached = 0, sent.prompt, sent.cached
        self._last, self._extra = max(prompt, 1), extra
        return sent.resized(self._last, cached)
