"""The statements that steps and searches run most, in SQL that SQLite and PostgreSQL both take.

The ORM needs about five times longer to build each of them than the database to run it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import connection, models

Row = Mapping[str, Any]
PLAIN = {str, int, bool, type(None)}
_json = json.JSONEncoder(check_circular=False).encode


def _run(statement: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


def _adapt(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    return _json(value) if isinstance(value, dict | list) else value


def adapted(row: Row) -> dict[str, Any]:
    """For many rows, so that converting them need not hold the lock that inserting does."""
    return {name: v if type(v) in PLAIN else _adapt(v) for name, v in row.items()}


def insert(model: type[models.Model], rows: Sequence[Row]) -> None:
    if not rows:
        return
    columns = ", ".join(f'"{name}"' for name in rows[0])
    marks = ", ".join(["%s"] * len(rows[0]))
    _run_many(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})", rows)


def defaults(model: type[models.Model]) -> dict[str, Any]:
    """The row of a new object, but for its id."""
    fields = model._meta.concrete_fields
    return adapted(
        {field.attname: field.get_default() for field in fields if not field.primary_key}
    )


def update(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Each row ends with its id."""
    if rows:
        assignments = ", ".join(f'"{name}" = %s' for name in list(rows[0])[:-1])
        _run_many(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", rows)


def _run_many(statement: str, rows: Sequence[Row]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(
            statement,
            [[v if type(v) in PLAIN else _adapt(v) for v in row.values()] for row in rows],
        )


def update_shapes(session_id: int, shapes: Sequence[tuple[str, int]]) -> None:
    statement = "UPDATE sessions_app_message SET shape = %s WHERE item = %s AND session_id = %s"
    with connection.cursor() as cursor:
        cursor.executemany(statement, [(*each, session_id) for each in shapes])


def update_session(session_id: int, values: Row) -> bool:
    """Returns whether the session still exists."""
    assignments = ", ".join(f'"{name}" = %s' for name in values)
    statement = f"UPDATE sessions_app_session SET {assignments} WHERE id = %s RETURNING id"
    return bool(_run(statement, *map(_adapt, values.values()), session_id))


def session_version(owner_id: int, key: str) -> tuple[int, str, int, int] | None:
    """Its id, writer, and counts of saves and changes."""
    rows = _run(
        "SELECT id, writer, saves, changes FROM sessions_app_session"
        ' WHERE owner_id = %s AND "key" = %s',
        owner_id,
        key,
    )
    return rows[0] if rows else None


def bodies(session_id: int, items: Sequence[int]) -> Iterable[tuple[int, str]]:
    marks = ", ".join(["%s"] * len(items))
    return _run(
        f"SELECT item, body FROM sessions_app_message WHERE session_id = %s AND item IN ({marks})",
        session_id,
        *items,
    )


def has_charge_of_size(owner_id: int, prompt: int, cached: int) -> bool:
    statement = "SELECT 1 FROM sessions_app_charge WHERE owner_id = %s AND prompt = %s"
    return bool(_run(f"{statement} AND cached = %s LIMIT 1", owner_id, prompt, cached))


def note_text(session_id: int, path: str) -> str:
    statement = "SELECT text FROM sessions_app_note WHERE session_id = %s AND path = %s"
    return next((text for (text,) in _run(statement, session_id, path)), "")


def _like() -> str:
    return "ILIKE" if connection.vendor == "postgresql" else "LIKE"


def texts_like(session_id: int, items: Sequence[int], like: str) -> Iterable[tuple[int, str]]:
    return _run(
        "SELECT item, text FROM sessions_app_message WHERE session_id = %s"
        f" AND item IN ({', '.join(map(str, items))}) AND text {_like()} %s ESCAPE '\\'",
        session_id,
        like,
    )


def any_text_like(session_id: int, like: str) -> bool:
    statement = f"SELECT 1 FROM sessions_app_message WHERE session_id = %s AND text {_like()} %s"
    return bool(_run(f"{statement} ESCAPE '\\' LIMIT 1", session_id, like))


def bytes_of_messages(session_id: int) -> int:
    size = "octet_length({})" if connection.vendor == "postgresql" else "length(CAST({} AS BLOB))"
    total = " + ".join(map(size.format, ("body", "text", "shape")))
    statement = f"SELECT sum({total}) FROM sessions_app_message WHERE session_id = %s"
    return _run(statement, session_id)[0][0] or 0


def bytes_of_postgresql() -> int:
    return _run("SELECT pg_database_size(current_database())")[0][0]
