"""The scratch PostgreSQL and Redis of `scripts/with-services`. Without it, tests use SQLite."""

import hashlib
import os

import psycopg
import pytest

DATABASE_URL = os.environ.get("TEST_DATABASE_URL", "")
REDIS_URL = os.environ.get("TEST_REDIS_URL", "")

needs_services = pytest.mark.skipif(not DATABASE_URL, reason="Run it with scripts/with-services.")
sqlite_only = pytest.mark.skipif(bool(DATABASE_URL), reason="It is about SQLite's files.")


def variables(home):
    """Gives the servers of this home a database of their own."""
    if not DATABASE_URL:
        return {}
    name = "home_" + hashlib.sha256(bytes(home)).hexdigest()[:16]
    with psycopg.connect(DATABASE_URL, autocommit=True) as connection:
        if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            connection.execute(f"CREATE DATABASE {name}")
    url = f"{DATABASE_URL.rpartition('/')[0]}/{name}"
    return {"CONTEXTUI_DATABASE_URL": url, "CONTEXTUI_REDIS_URL": REDIS_URL}
