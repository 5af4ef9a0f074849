"""When the autopilot acts, and how far it goes. Sizes are the meter's, unless said otherwise."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

# Past this share of the model's window, the request is about to overflow.
USABLE = 0.95
LEAST_GAIN = 0.05
HOPELESS = 2
TRIAGE_GAP = 0.1
CLIP_TO = 0.7
CHECKPOINT_SHARE = 0.06
# Results are clipped to the first length, and to the second only if nothing else helps.
CLIP_CHARS, LEAST_CLIP_CHARS = 6000, 400
ENDLESS = 10**12


@dataclass(frozen=True)
class Terms:
    """How much of the view stays, and how the rest is handed over. Sizes are estimates."""

    keep: int = 0
    least_nodes: int = 1
    least_gain: int = 0
    most_tokens: int | None = None
    generated: bool = True
    spared: Collection[int] = ()


class HandOff(NamedTuple):
    over: int  # it is made only while the request has this size or more
    terms: Terms


class Clip(NamedTuple):
    over: int
    to: int
    least_chars: int
    spared: Collection[int] = ()
    takes_all: bool = False  # the person's answers and loaded skills too


Move = HandOff | Clip


@dataclass(frozen=True)
class Due:
    """What the autopilot does next."""

    action: str  # "trim", "handoff" or "slide"
    tokens_left: int


@dataclass(slots=True)
class Situation:
    """All that the autopilot goes by."""

    mode: str
    hands_off: bool  # a full window is ours to relieve, and not the harness's
    tokens: int
    fixed: int  # what every request carries beside its messages; under "sliding", quotes too
    scale: float
    limit: int | None
    window_size: int | None
    tolerated: int
    triaged: int
    triage_ratio: float | None
    dear_from: int
    kept_ratio: float
    generated: bool  # a model writes the handoff; under "sliding", only in an emergency
    target: int  # these three are for "sliding"
    least_nodes: int
    emergency_ratio: float

    @property
    def trigger(self) -> int | None:
        """The size of request at which a new window opens."""
        if self.mode == "manual" or not self.hands_off:
            return None
        if self.mode != "sliding":
            return self.limit
        return min(self.target + self.fixed, int((self.limit or ENDLESS) * self.emergency_ratio))

    @property
    def triage_trigger(self) -> int | None:
        if self.trigger is None or self.mode != "guard" or self.triage_ratio is None:
            return None
        # Each pass costs the cache, so the next waits until there is enough new material for it.
        again = self.triaged and self.triaged + int(self.trigger * TRIAGE_GAP)
        return max(int(self.trigger * self.triage_ratio), again)

    @property
    def wants_triage(self) -> bool:
        """Far past the limit, a handoff must follow and would take all its edits with it."""
        mark = self.triage_trigger
        return mark is not None and mark <= self.tokens < HOPELESS * (self.trigger or 0)

    @property
    def is_pressed(self) -> bool:
        return self.tokens >= (self.trigger or ENDLESS) * (self.triage_ratio or 1)

    @property
    def is_dear(self) -> bool:
        """Whether the guard digests whenever that pays. Far past the limit it hands off."""
        acts = self.mode == "guard" and self.hands_off and self.triage_ratio is not None
        return acts and self.dear_from <= self.tokens < HOPELESS * (self.trigger or 0)

    @property
    def is_full(self) -> bool:
        return self.trigger is not None and self.tokens >= self.trigger + self.tolerated

    @property
    def usable(self) -> float:
        return (self.window_size or ENDLESS) * USABLE

    @property
    def due(self) -> Due | None:
        if self.trigger is None:
            return None
        mark, triage = self.trigger + self.tolerated, self.triage_trigger
        if triage is not None and max(triage, self.tokens) < mark:
            return Due("trim", max(triage - self.tokens, 0))
        return Due("slide" if self.mode == "sliding" else "handoff", max(mark - self.tokens, 0))

    @property
    def can_wait(self) -> bool:
        """Whether a sliding cut may come a step late, so that the model is warned first."""
        ceiling = min((self.trigger or 0) * 1.5, (self.limit or ENDLESS) * self.emergency_ratio)
        return self.mode == "sliding" and self.tokens < ceiling

    def tolerance(self, spared_estimate: int) -> int:
        """Spared messages do not count towards the trigger, short of an overflow."""
        room = 0 if self.tokens >= self.usable else self.usable - (self.trigger or 0)
        return int(max(min(spared_estimate * self.scale, room), 0))


def recovery(tokens: int, *, protected: Collection[int]) -> list[Move]:
    """After an overflow. The provider knows better than our meter, and a model would fail too."""
    goal, barely = int(tokens * CLIP_TO), tokens * 9 // 10
    return [
        HandOff(0, Terms(generated=False, spared=protected)),
        Clip(goal, goal * 2 // 3, CLIP_CHARS, protected),
        HandOff(barely, Terms(generated=False)),
        Clip(barely, goal, CLIP_CHARS, takes_all=True),
    ]


def relief(
    now: Situation, *, spared: Collection[int], protected: Collection[int], can_search: bool
) -> list[Move]:
    """What to do about a full window, from the mildest move to the last resort."""
    spared = protected if now.tokens >= now.usable else spared
    terms = replace(_terms(now, can_search=can_search), spared=spared)
    ceiling, limit = (now.trigger or 0) + now.tolerated, (now.limit or ENDLESS) + now.tolerated
    bare, usable = replace(terms, keep=0, least_nodes=1), int(now.usable)
    return [
        HandOff(0, terms),
        # Without room to work in, the next step would set off another handoff.
        Clip(ceiling * 9 // 10, int(ceiling * CLIP_TO), CLIP_CHARS, spared),
        # Even the tail that we meant to keep is too much.
        HandOff(limit, bare),
        Clip(limit, limit * 9 // 10, CLIP_CHARS, spared),
        Clip(limit, limit * 9 // 10, LEAST_CLIP_CHARS, spared),
        # Nothing else can make the request fit.
        HandOff(usable, replace(bare, spared=(), least_gain=0)),
        Clip(usable, limit * 9 // 10, LEAST_CLIP_CHARS, takes_all=True),
    ]


def _terms(now: Situation, *, can_search: bool) -> Terms:
    room = int(max((now.trigger or 0) - now.fixed, 0) / now.scale)
    terms = Terms(int(room * now.kept_ratio), least_gain=int(room * LEAST_GAIN))
    if now.mode != "sliding":
        return replace(terms, generated=now.generated)
    generated = now.generated and now.tokens >= (now.limit or ENDLESS) * now.emergency_ratio
    most = int(room * CHECKPOINT_SHARE * (1 if can_search and not generated else 2))
    return replace(terms, least_nodes=now.least_nodes, most_tokens=most, generated=generated)
