"""Explaining a request's usage by the request before it: what was read again, and why not."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from .cost import Prices
from .tokens import Usage

BRIEF, HOUR = 300, 3600  # seconds for which a cache keeps an entry
# Providers cache in blocks, so a little of the last request is always billed again.
LEAST_BREAK, LEAST_SHARE = 2048, 0.05
# Tokens of made-up hits, so that one early miss does not make the cache seem useless.
PRIOR = 500_000


class Cause(StrEnum):
    """Of a cache break. Where several apply, the first would have been enough."""

    MODEL = "model"
    IDLE = "idle"
    TOOLS = "tools"
    SYSTEM = "system"
    HISTORY = "history"  # the harness changed its own messages
    EDIT = "edit"
    UNEXPLAINED = "unexplained"


class Explanation(NamedTuple):
    fixed: int = 0  # the prefix of every request, as far as it was read from the cache or is new
    missed: int = 0  # tokens that the request before had too, and that were billed afresh
    cause: str = ""  # of a break; without one, they are too few, or this provider has no cache
    idle: int = 0  # seconds since the request before


@dataclass
class Billing:
    """What the next charge of a session is explained by. Times are seconds since 1970."""

    # The request that is out:
    at: float = 0
    model: str = ""
    system: int = 0
    tools: int = 0
    length: int = 0  # of its view
    changed: str = ""  # the weightiest cause since the last charge
    # The last that was charged:
    reply: int = 0
    charged_at: float = 0
    prompt: int = 0
    output: int = 0
    # All of them:
    least: int = 0  # the smallest prompt under this system prompt and these tools,
    fixed: int = 0  # and the part of it that was no conversation
    lifetime: int = 0  # none until the provider shows that it has a cache
    repeated: int = 0  # tokens that the cache could have had, short of a rewrite,
    lapsed: int = 0  # and those of them that it did not have

    def note(self, cause: Cause) -> None:
        self.changed = min(cause, Cause(self.changed or cause), key=list(Cause).index)

    def send(self, *, at: float, model: str, system: int = 0, tools: int = 0) -> None:
        was = {Cause.MODEL: self.model, Cause.SYSTEM: self.system, Cause.TOOLS: self.tools}
        for (cause, old), new in zip(was.items(), (model, system, tools), strict=True):
            if old != new and self.at:
                self.note(cause)
                self.least = 0
        self.at, self.model, self.system, self.tools = at, model, system, tools

    @property
    def has_no_cache(self) -> bool:
        """Enough has been sent twice for a cache to show, and none has."""
        return not self.lifetime and self.repeated >= LEAST_BREAK

    def is_cold(self, now: float) -> bool:
        return bool(self.lifetime and self.at) and now - self.at > self.lifetime

    def charge(self, usage: Usage, *, conversation: Callable[[], int]) -> Explanation:
        """`conversation` estimates the request without its system prompt and tools."""
        if not self.least or usage.prompt < self.least:
            self.least, self.fixed = usage.prompt, max(usage.prompt - conversation(), 0)
        explanation = self._explain(usage) if self.prompt else Explanation(self.fixed)
        if usage.written or (usage.cached and not self.lifetime):
            self.lifetime = HOUR if usage.for_an_hour else BRIEF
        self.charged_at, self.changed = self.at, ""
        self.prompt, self.output = usage.prompt, usage.output
        return explanation

    def _explain(self, usage: Usage) -> Explanation:
        again, idle = min(self.prompt, usage.prompt), max(round(self.at - self.charged_at), 0)
        missed = max(again - usage.cached, 0)
        if self.lifetime and idle > self.lifetime:
            self.note(Cause.IDLE)
        if self.changed in ("", Cause.IDLE):
            self.repeated, self.lapsed = self.repeated + again, self.lapsed + missed
        has_cache = self.lifetime or usage.cached or usage.written
        broke = has_cache and missed >= max(LEAST_BREAK, again * LEAST_SHARE)
        cause = (self.changed or Cause.UNEXPLAINED) if broke else ""
        return Explanation(min(self.fixed, usage.cached), missed, cause, idle)

    def as_paid(self, listed: Prices) -> Prices:
        """A cache that often misses makes old text dearer to keep than its list price says."""
        rate = self.lapsed / (self.repeated + PRIOR)
        return Prices(listed.read + rate * (listed.write - listed.read), listed.write)
