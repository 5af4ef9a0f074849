"""What the environment says about a server beyond the local default. See docs/deployment.md."""

import os
import re
from ipaddress import ip_network
from typing import Any

lazy import dj_database_url

from contextui.errors import CommandError

LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
VARIABLES = ("CONTEXTUI_HOSTS", "CONTEXTUI_DATABASE_URL", "CONTEXTUI_REDIS_URL")
HOST = re.compile(r"[a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\]")


def hosts() -> list[str]:
    """The names that a team reaches its server by. Giving any makes it a team's server."""
    names = os.environ.get("CONTEXTUI_HOSTS", "").lower().replace(",", " ").split()
    if wrong := [name for name in names if not HOST.fullmatch(name)]:
        raise CommandError(
            f"CONTEXTUI_HOSTS holds {wrong[0]}. Give names such as contextui.example.com, "
            "with no scheme, port or wildcard."
        )
    return names


def proxies() -> list[str]:
    """Uvicorn would take a name or a slip in silence, and then believe no proxy."""
    given = os.environ.get("CONTEXTUI_PROXIES", "").replace(",", " ").split()
    try:
        return [str(ip_network(network)) for network in given or ["127.0.0.1", "::1"]]
    except ValueError as error:
        raise CommandError(
            f"CONTEXTUI_PROXIES takes addresses and networks, such as 10.0.0.0/8: {error}."
        ) from None


def url(name: str) -> str:
    """A shell often has a DATABASE_URL for some other project, so alone it means nothing to us."""
    return os.environ.get(f"CONTEXTUI_{name}") or (os.environ.get(name, "") if hosts() else "")


def postgresql(address: str) -> dict[str, Any]:
    if not address.startswith(("postgres://", "postgresql://")):
        raise CommandError(
            "DATABASE_URL must start with postgresql://. Without it, SQLite is used."
        )
    try:
        return dict(dj_database_url.parse(address, conn_max_age=None, conn_health_checks=True))
    except ValueError as error:
        raise CommandError(f"DATABASE_URL cannot be read. {error}") from None


def redis(address: str, *, prefix: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The cache and the channel layer."""
    if not address.startswith(("redis://", "rediss://", "unix://")):
        raise CommandError("REDIS_URL must start with redis://, rediss:// or unix://.")
    cache = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": address,
        "KEY_PREFIX": prefix,
    }
    # The other Redis layer's idle sockets time out, and its groups expire.
    layer = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [address], "prefix": prefix},
    }
    return cache, layer
