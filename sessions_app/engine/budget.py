"""How much of a window is spent, and when the model is told."""

import re
from typing import NamedTuple

from .marks import Opening

OPENED, WARNING = 1, 100
MARKS = (25, 50, 75)
# However small the window, the warning comes after the last mark.
LARGEST_BUFFER = 0.15
PLACEHOLDER = re.compile(r"\{(window|used|remaining)\}")
EARLY = "Window {window} has room for about {remaining} more tokens."
USUAL = "Window {window} is {mark}% used. About {remaining} tokens are left."
USUAL_WARNING = (
    "Window {window} is nearly full. About {remaining} tokens are left. Older messages will then "
    "give way to a handoff. Save what you will need with update_notes now."
)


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


def notice(budget: Budget, *, window: int, wording: str = "", warning: str = "") -> str:
    """`wording` and `warning` are the user's own, with the placeholders of the usual ones."""
    usual = USUAL_WARNING if budget.level == WARNING else USUAL if budget.level > OPENED else EARLY
    used = max(budget.used - budget.baseline, 0) * 100 // budget.room
    facts = {"window": window, "used": used, "remaining": f"{round(budget.remaining, -2):,}"}
    own = warning if budget.level == WARNING else wording
    text = f"Window {{window}}: {own}" if own else usual.replace("{mark}", str(budget.level))
    return f"{Opening.NOTICE.header()} {PLACEHOLDER.sub(lambda m: str(facts[m[1]]), text)}"
