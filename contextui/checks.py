"""What must hold before a server starts, or a database is migrated."""

from django.conf import settings
from django.core.cache import cache
from django.core.checks import run_checks
from django.db import connection
lazy from redis import RedisError

from contextui.errors import CommandError


def beyond_loopback(host: str) -> None:
    if not settings.HTTPS_ONLY:
        raise CommandError(
            f"Cannot listen on {host}: contextui serves this computer only, until CONTEXTUI_HOSTS "
            "names the server (not as localhost). See docs/deployment.md."
        )
    if found := [m for m in run_checks(include_deployment_checks=True) if not m.is_silenced()]:
        raise CommandError("\n".join(["`check --deploy` failed:", *map(str, found)]))


def workers(count: int) -> None:
    if count > 1 and not (connection.vendor == "postgresql" and settings.REDIS_URL):
        raise CommandError(
            "Several workers need PostgreSQL and Redis. "
            "Set CONTEXTUI_HOSTS, DATABASE_URL and REDIS_URL."
        )


def redis_answers() -> None:
    if not settings.REDIS_URL:
        return
    try:
        cache.has_key("ping")
    except (RedisError, ValueError) as error:
        raise CommandError(f"Cannot use the Redis of REDIS_URL: {error}") from error


def database_is_ours() -> None:
    """Another Django project's has the same user table, and would take our migrations."""
    tables = connection.introspection.table_names()
    if tables and "sessions_app_session" not in tables:
        raise CommandError(
            f"The database {connection.settings_dict['NAME']} holds another program's tables, "
            f"such as {tables[0]}. Nothing was changed. Give contextui an empty one."
        )
