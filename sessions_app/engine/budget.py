"""How much of a window is spent, and when the model is told."""

from typing import NamedTuple

from .marks import Opening

OPENED, WARNING = 1, 100
MARKS = (25, 50, 75)
# However small the window, the warning comes after the last mark.
LARGEST_BUFFER = 0.15


class Budget(NamedTuple):
    """What a window began with is not charged to it."""

    used: int
    baseline: int
    limit: int
    buffer: int

    @property
    def room(self) -> int:
        return max(self.limit - self.baseline, 1)

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    @property
    def level(self) -> int:
        """The highest mark that has been reached."""
        if self.remaining <= min(self.buffer, self.room * LARGEST_BUFFER):
            return WARNING
        spent = (self.used - self.baseline) * 100 / self.room
        return max((mark for mark in MARKS if mark <= spent), default=OPENED)


def notice(budget: Budget, *, window: int, advice: str) -> str:
    left = f"About {round(budget.remaining, -2):,} tokens are left."
    if budget.level == WARNING:
        state = f"is nearly full. {left} Older messages will then give way to a handoff. {advice}"
    else:
        state = (
            f"has opened. {left}" if budget.level == OPENED else f"is {budget.level}% used. {left}"
        )
    return f"{Opening.NOTICE.header()} Window {window} {state}".rstrip()
