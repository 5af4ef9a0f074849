import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps

from contextui import backups, home
from contextui.errors import CommandError
from tests.backends import sqlite_only
from tests.faults import stored
from tests.harness import Agent, Person

pytestmark = sqlite_only

RELEASES = sorted(path.name.removesuffix(".json.gz") for path in stored.DATABASES.glob("*.json.gz"))


def unpacked(name):
    return gzip.decompress((stored.DATABASES / f"{name}.gz").read_bytes())


def query(file, sql):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(sql).fetchall()


def keys(file):
    return {key for (key,) in query(file, "SELECT key FROM sessions_app_session")}


@pytest.fixture
def backup(tmp_path):
    (file := tmp_path / "back up?.sqlite3").write_bytes(unpacked(f"{RELEASES[-1]}.sqlite3"))
    return file


@pytest.fixture
def present(stopped, db):
    """The database file of an empty home."""
    home.prepare()
    return home.database_file()


def test_a_backup_of_a_running_server_gives_everything_back(stopped, tmp_path):
    file = tmp_path / "backup"
    with stopped as server:
        stored.fill(server)
        before = stored.contents(server)
        assert server.run("backup", str(file)).returncode == 0
        Person(server.api)("DELETE")
        Agent("later").ask("Hi")
        assert "Stop contextui first" in server.run("restore", str(file)).stderr
    restored = server.run("restore", str(file))
    with server:
        assert stored.contents(server) == before
    [kept] = (server.home / "backups").iterdir()
    assert str(kept) in restored.stdout
    assert "later" in keys(kept)
    assert file.stat().st_mode == (server.home / "token").stat().st_mode
    # Tokens are a team's, and teams use PostgreSQL. Reviews are made again when they are missing.
    every = apps.get_app_config("sessions_app").get_models()
    models = [model for model in every if model.__name__ not in ("Token", "Review")]
    assert [m for m in models if not query(file, f"SELECT 1 FROM {m._meta.db_table}")] == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_database_of_every_release_opens_and_its_agent_goes_on(stopped, release):
    expected = json.loads(unpacked(f"{release}.json"))
    home.prepare()
    home.database_file().write_bytes(unpacked(f"{release}.sqlite3"))
    with stopped as server:
        assert unranked(stored.contents(server)) == unranked(expected["contents"])
        charged = server.api("GET", "/costs?session=x1")["total"]
        assert (charged["requests"], charged["cache_read"], charged["output"]) == (2, 200, 40)
        goes_on(server, "s", expected)
        if "long" in expected:
            assert stored.choices(server) == expected["choices"]
            goes_on(server, "long", expected["long"])
    ours = "SELECT item FROM sessions_app_message WHERE written = 1 AND digest = 1"
    with closing(sqlite3.connect(home.database_file())) as database:
        assert "INDEX written" in database.execute(f"EXPLAIN QUERY PLAN {ours}").fetchone()[-1]


def said(request):
    """Our text may have stood alone, where a neighbour now carries it."""
    return "\n\n".join(message["content"] or str(message) for message in request)


def unranked(contents):
    """The order of records that nobody has ranked is not stored."""
    return {key: kept | {"records": sorted(kept["records"])} for key, kept in contents.items()}


def goes_on(server, key, expected):
    agent, person = Agent(key), Person(server.api, key)
    agent.history = expected["history"]
    assert said(agent.step()) == said(expected["request"])
    person.set(autopilot="manual")
    for group in {fold["group"]: fold for fold in person.folds}.values():
        person("POST", f"/folds/{group['id']}/undo?force=true")
    person.set(inject_into_messages=False, budget_notices=False)
    request = agent.step()
    assert all(said([message]) in said(request) for message in agent.history)
    assert agent.summaries == []


def test_the_database_is_backed_up_before_a_migration(stopped, backup):
    home.prepare()
    # This migration changes no column, so it can be made to look new.
    query(backup, "DELETE FROM django_migrations WHERE app = 'auth' AND name LIKE '0012%'")
    backup.replace(home.database_file())
    with stopped as server:
        [kept] = (server.home / "backups").iterdir()
        assert f"A backup of it is in {kept}" in server.output
    assert "s" in keys(kept)
    assert not query(kept, "SELECT 1 FROM django_migrations WHERE name LIKE '0012%'")


def test_a_damaged_database_is_kept_too(present, backup):
    present.write_bytes(b"not a database" * 100)
    assert backups.restore(backup).read_bytes() == b"not a database" * 100
    assert "s" in keys(present)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "No such file"),
        (lambda file: file.write_text("Hello" * 100), "not a contextui backup"),
        (lambda file: file.write_bytes(file.read_bytes()[:100_000]), "damaged"),
        (lambda file: file.write_bytes(b"PK\3\4"), "a backup of PostgreSQL"),
        (lambda file: query(file, "UPDATE django_migrations SET name = '9999'"), "a newer"),
    ],
)
def test_what_is_no_sound_backup_changes_nothing(present, backup, spoil, cause):
    present.write_bytes(before := backup.read_bytes())
    spoil(backup)
    with pytest.raises(CommandError, match=cause):
        backups.restore(backup)
    assert present.read_bytes() == before


def test_a_backup_overwrites_nothing(present, backup):
    with pytest.raises(CommandError, match="already exists"):
        backups.save(backup)
