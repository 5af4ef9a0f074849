"""A backup of PostgreSQL is a zip of each table's COPY; our migrations rebuild the tables.

pg_dump would have to be installed beside every server, and be as new as the database, or no
upgrade could start. And pg_restore leaves the tables that a later migration has added.
"""

import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from pydantic import BaseModel
lazy from psycopg import sql

from contextui import checks
from contextui.backups import files
from contextui.errors import CommandError
from sessions_app.services import locks

NAME, SUFFIX, MAGIC = "PostgreSQL", ".zip", b"PK\3\4"
MANIFEST = "contextui.json"


class Manifest(BaseModel):
    migrations: list[tuple[str, str]]
    columns: dict[str, list[str]]
    sequences: dict[str, int]


def place() -> str:
    return f"the database {connection.settings_dict['NAME']}"


def has_data() -> bool:
    return f"{files.APP}_session" in _tables()


def snapshot(file: Path) -> None:
    with (
        files.drafting(file) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        locks.everywhere(locks.MIGRATION),
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        manifest = _describe(cursor)
        archive.writestr(MANIFEST, manifest.model_dump_json())
        for table, columns in manifest.columns.items():
            with (
                connection.wrap_database_errors,
                archive.open(table, "w", force_zip64=True) as member,
                cursor.copy(f"COPY {_quoted([table])} ({_quoted(columns)}) TO STDOUT") as rows,
            ):
                member.writelines(rows)


def restore(file: Path) -> Path | None:
    manifest, kept = _examine(file), None
    # No server can start meanwhile, because each begins by taking this lock.
    with locks.everywhere(locks.MIGRATION):
        checks.database_is_ours()
        _require_no_server()
        if has_data():
            snapshot(kept := files.new("before-restore", SUFFIX))
        with ZipFile(file) as archive, transaction.atomic(), connection.cursor() as cursor:
            _rebuild_tables(cursor, manifest)
            _fill_tables(cursor, manifest, archive)
    return kept


def _describe(cursor: Any) -> Manifest:
    columns_of, tables = connection.introspection.get_table_description, _tables()
    ours = [s["name"] for t in tables for s in connection.introspection.get_sequences(cursor, t)]
    cursor.execute(
        "SELECT sequencename, last_value FROM pg_sequences"
        " WHERE schemaname = current_schema() AND last_value IS NOT NULL"
    )
    return Manifest(
        sequences={name: last for name, last in cursor.fetchall() if name in ours},
        columns={table: [column.name for column in columns_of(cursor, table)] for table in tables},
        migrations=sorted(MigrationExecutor(connection).recorder.applied_migrations()),
    )


def _examine(file: Path) -> Manifest:
    try:
        with ZipFile(file) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            sound = archive.testzip() is None and set(manifest.columns) < set(archive.namelist())
    except BadZipFile, EOFError, KeyError, ValueError, zlib.error:
        sound = False
    if not sound:
        raise files.UnsoundError(file)
    files.require_known({name for app, name in manifest.migrations if app == files.APP}, str(file))
    return manifest


def _require_no_server() -> None:
    """Wherever servers run, one of their workers has claimed the summary jobs."""
    if not locks.claim_if_free(locks.SUMMARY_JOBS):
        raise CommandError(
            f"Stop every contextui that uses {place()}, and then restore. Nothing was changed."
        )


def _rebuild_tables(cursor: Any, manifest: Manifest) -> None:
    """Empty, and as they were when the backup was made. The next start upgrades them."""
    if tables := _tables():
        cursor.execute(f"DROP TABLE {_quoted(tables)}")
    executor = MigrationExecutor(connection)
    latest = dict(sorted(key for key in manifest.migrations if key in executor.loader.graph))
    executor.migrate(list(latest.items()))
    cursor.execute(f"TRUNCATE {_quoted(_tables())}")


def _fill_tables(cursor: Any, manifest: Manifest, archive: ZipFile) -> None:
    cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # So the tables may come in any order.
    for table, columns in manifest.columns.items():
        with (
            connection.wrap_database_errors,
            archive.open(table) as member,
            cursor.copy(f"COPY {_quoted([table])} ({_quoted(columns)}) FROM STDIN") as rows,
        ):
            shutil.copyfileobj(member, rows)
    cursor.executemany("SELECT setval(%s, %s)", list(manifest.sequences.items()))


def _tables() -> list[str]:
    """Ours go by their prefix, since another version may have had other models."""
    models = apps.get_models(include_auto_created=True)
    known = {"django_migrations", *(model._meta.db_table for model in models)}
    present = connection.introspection.table_names()
    return [name for name in present if name in known or name.startswith(f"{files.APP}_")]


def _quoted(names: Iterable[str]) -> str:
    return sql.SQL(", ").join(map(sql.Identifier, names)).as_string()
