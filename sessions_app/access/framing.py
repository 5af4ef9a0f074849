"""Which web chats may show the dashboard in a frame."""

import time

from django.conf import settings as deployment
from django.contrib.auth.models import User
from django.core.cache import cache

from sessions_app.access import credentials
from sessions_app.services import db, errors, settings

# DSH's port changes from run to run, and the next program to get one must not inherit the right.
# A button renews its lease at every poll, which browsers slow to one a minute in a hidden tab.
LEASE_SECONDS = 150


def lease(owner: User, origin: str) -> None:
    with db.writing():  # Or of two leases taken at once, one would be lost.
        leases = _leases(owner) | {origin: time.time() + LEASE_SECONDS}
        cache.set(_key(owner), leases, LEASE_SECONDS)


def host_of(user: User | None) -> User | None:
    """Whose settings hold for this visitor. For a team's signed-out one, nobody's do."""
    return user if deployment.TEAM else credentials.local_user()


def allowed_origins(user: User | None) -> list[str]:
    owner = host_of(user)
    return sorted({*_leases(owner), *settings.of_owner(owner).chat_origins}) if owner else []


def _leases(owner: User) -> dict[str, float]:
    try:
        leases = cache.get(_key(owner), {})
    except Exception as error:
        # Every page asks, and none should fail for a lease.
        if not errors.is_redis_down(error):
            raise
        return {}
    return {origin: end for origin, end in leases.items() if end > time.time()}


def _key(owner: User) -> str:
    return f"leases:{owner.pk}"
