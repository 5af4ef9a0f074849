"""`contextui backup` and `restore` on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import psycopg
import pytest
from redis import Redis

from tests import backends
from tests.faults import stored
from tests.harness import Agent, Person
from tests.server import Server
from tests.teams.members import TeamServer

pytestmark = backends.needs_services

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
CLAIMS = (
    "SELECT FROM pg_locks JOIN pg_database ON oid = database"
    " WHERE locktype = 'advisory' AND datname = current_database()"
)


def connect(server):
    return psycopg.connect(server.env["CONTEXTUI_DATABASE_URL"], autocommit=True)


def query(server, sql):
    with connect(server) as database:
        cursor = database.execute(sql)
        return None if cursor.description is None else cursor.fetchall()


def everything(server):
    rows = {t: query(server, f"SELECT t::text FROM {t} t") for (t,) in query(server, TABLES)}
    rows["sequences"] = query(server, "SELECT sequencename, last_value FROM pg_sequences")
    rows["indexes"] = query(server, "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'")
    return {name: sorted(found) for name, found in rows.items()}


def restore(server, file):
    done = server.run("restore", str(file))
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A stopped server, and the backup that was made of it while it ran."""
    file = tmp_path_factory.mktemp("saved") / "backup"
    with TeamServer(tmp_path_factory.mktemp("home")) as server:
        server.token = server.enrol("alice")[1]
        stored.fill(server)
        Agent("odd", url=server.url, token=server.token).ask("a\tb\n\\.\n\\N \0 \ud800 🙂")
        server.run("backup", str(file)).check_returncode()
    return server, file


@pytest.fixture
def fresh(saved, tmp_path):
    """Another home, with an empty database."""
    server = TeamServer(tmp_path / "home")
    server.token = saved[0].token
    return server


def test_a_table_that_is_not_ours_is_left_alone(saved, fresh, tmp_path):
    restore(fresh, saved[1])
    query(fresh, "CREATE TABLE auth_log (id serial); INSERT INTO auth_log DEFAULT VALUES")
    fresh.run("backup", str(tmp_path / "backup")).check_returncode()
    query(fresh, "INSERT INTO auth_log DEFAULT VALUES")
    restore(fresh, tmp_path / "backup")
    assert query(fresh, "SELECT count(*), nextval('auth_log_id_seq') FROM auth_log") == [(2, 3)]


def test_a_backup_gives_every_row_back_and_its_agents_go_on(saved, fresh):
    server, file = saved
    assert "replaced" not in restore(fresh, file)
    rows = everything(fresh)
    assert rows == everything(server)
    empty = {name for name in rows if name.startswith("sessions_app") and not rows[name]}
    # A team's server reads no folder.
    assert empty == {f"sessions_app_{name}" for name in ("deletion", "folder", "lastimport")}
    assert file.stat().st_mode == (server.home / "token").stat().st_mode
    with fresh:
        Agent("later", url=fresh.url, token=fresh.token).ask("Hi")
        assert Person(fresh.api, "later").rows[-1]["text"] == "Hi"


def test_a_backup_is_of_one_moment_and_a_restore_waits_for_every_server(saved, fresh, tmp_path):
    restore(fresh, saved[1])
    elsewhere = TeamServer(tmp_path / "other", fresh.env | {"CONTEXTUI_HOME": str(tmp_path)})
    waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'sessions_app_token'::regclass"
    with fresh, ThreadPoolExecutor() as pool, connect(fresh) as writer:
        fresh.wait_until(lambda: query(fresh, CLAIMS))
        assert "Stop every contextui" in elsewhere.run("restore", str(saved[1])).stderr
        with writer.transaction():  # The backup has copied other tables when it meets this one.
            writer.execute("LOCK sessions_app_token")
            saving = pool.submit(fresh.run, "backup", str(tmp_path / "backup"))
            fresh.wait_until(lambda: query(fresh, waiting))
            writer.execute("UPDATE sessions_app_token SET name = 'Meanwhile'")
        saving.result().check_returncode()
    with ZipFile(tmp_path / "backup") as archive:
        tokens = archive.read("sessions_app_token")
    assert b"Agent" in tokens
    assert b"Meanwhile" not in tokens


def test_an_upgrade_is_backed_up_first_and_can_be_taken_back(saved, fresh):
    restore(fresh, saved[1])
    query(fresh, "DELETE FROM django_migrations WHERE app = 'auth' AND name LIKE '0012%'")
    query(fresh, "ALTER TABLE auth_user ALTER first_name TYPE varchar(30)")
    old = everything(fresh)
    upgrade = fresh.run("user", "disable", "alice")
    [kept] = (fresh.home / "backups").iterdir()
    assert f"A backup of it is in {kept}" in upgrade.stderr
    query(fresh, "CREATE TABLE sessions_app_newer (owner integer REFERENCES auth_user)")
    query(fresh, "CREATE TABLE theirs AS SELECT 1")
    said = restore(fresh, kept)
    assert everything(fresh) == old | {"theirs": [("(1)",)]}
    [replaced] = (fresh.home / "backups").glob("before-restore-*")
    assert str(replaced) in said
    assert "sessions_app_newer" in ZipFile(replaced).namelist()


def test_a_restore_empties_only_our_part_of_redis(saved, fresh):
    ours = f"contextui:{fresh.env['CONTEXTUI_DATABASE_URL'].rpartition('/')[2]}::1:leases:2"
    with Redis.from_url(backends.REDIS_URL) as redis:
        redis.mset({ours: 1, "theirs": 1})
        restore(fresh, saved[1])
        assert redis.mget(ours, "theirs") == [None, b"1"]


def replacing(name, change):
    def spoil(source, target):
        with ZipFile(source) as old, ZipFile(target, "w") as new:
            for member in old.namelist():
                new.writestr(member, (change if member == name else bytes)(old.read(member)))

    return spoil


def newer(manifest):
    return json.dumps(json.loads(manifest) | {"migrations": [["sessions_app", "9999"]]})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda source, target: target.write_bytes(source.read_bytes()[:-100]), "damaged"),
        (lambda _, target: target.write_bytes(b"SQLite format 3\0"), "a backup of SQLite"),
        (replacing("contextui.json", newer), "a newer contextui"),
        (replacing("auth_user", lambda _: b""), "violates foreign key"),
    ],
)
def test_what_is_no_sound_backup_changes_nothing(saved, tmp_path, spoil, cause):
    server, file = saved
    before = everything(server)
    spoil(file, tmp_path / "spoilt")
    refusal = server.run("restore", str(tmp_path / "spoilt")).stderr
    assert cause in refusal
    assert "Traceback" not in refusal
    assert everything(server) == before


def test_another_programs_database_is_not_replaced(saved, tmp_path):
    server = Server(tmp_path)
    query(server, "CREATE TABLE auth_user ()")
    assert "another program's tables" in server.run("restore", str(saved[1])).stderr
    assert query(server, TABLES) == [("auth_user",)]
