"""Which web chats may show the dashboard in a frame."""

import time

from sessions_app.access import credentials
from sessions_app.services import settings

# DSH's port changes from run to run, and the next program to get one must not inherit the right.
# A button renews its lease at every poll, which browsers slow to one a minute in a hidden tab.
LEASE_SECONDS = 150

_leases: dict[str, float] = {}


def lease(origin: str) -> None:
    _leases[origin] = time.time() + LEASE_SECONDS


def allowed_origins() -> list[str]:
    leased = [origin for origin, end in _leases.copy().items() if end > time.time()]
    return sorted({*leased, *settings.of_owner(credentials.local_user()).chat_origins})
