"""The real command, from its first run to its second copy."""

import json
import os
import shlex
import socket
import sqlite3
import stat
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from django.db import connection

from contextui import __version__
from contextui.errors import CommandError
from contextui.server import set_up
from tests.backends import sqlite_only
from tests.server import CHECKOUT, Server

# Stands in for the user's browser: prints the address that it was given.
BROWSER = shlex.join([sys.executable, "-c", "print('Opened', __import__('sys').argv[1])", "%s"])


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A first run, in an awkward folder, on a console that cannot show all of its name."""
    home = tmp_path_factory.mktemp("startup") / "我的 数据 🙂" / "new home"
    env = {"PYTHONIOENCODING": "gbk", "BROWSER": BROWSER, "DJANGO_SETTINGS_MODULE": "their.site"}
    server = Server(home, env)
    server.options = ()
    with server:
        yield server


@pytest.fixture
def stopped(tmp_path):
    return Server(tmp_path / "home", {"BROWSER": BROWSER})


def status_in_browser(server, output):
    address = urlsplit(output.partition("Opened")[2].split()[0])
    assert server.token not in address.query
    return server.request("GET", f"{address.path}?{address.query}").status


def assert_refused(result, cause):
    assert result.returncode != 0
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_a_first_run_serves_the_api(running):
    assert running.api("GET", "/sessions")["count"] == 0


def test_a_gbk_console_is_told_the_address_and_the_folder(running):
    assert running.sign_in_url in running.output
    assert "我的 数据" in running.output


def test_starting_opens_a_browser_that_gets_signed_in(running):
    running.wait_until(lambda: "ticket=" in running.output)
    assert status_in_browser(running, running.output) == 302


def test_clients_can_find_the_server(running):
    published = json.loads((running.home / "server.json").read_text())
    assert published == {"url": f"http://127.0.0.1:{running.port}", "pid": running.pid}


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
@sqlite_only
def test_only_the_owner_can_read_the_data(running):
    names = [".", "token", "contextui.sqlite3", "contextui.sqlite3-wal"]
    modes = [stat.S_IMODE((running.home / name).stat().st_mode) for name in names]
    assert modes == [0o700, 0o600, 0o600, 0o600]


def test_a_second_server_opens_the_first(running):
    result = running.run("serve", "--port", "0")
    assert result.returncode == 0
    assert f"already running at {running.url}" in result.stdout
    assert status_in_browser(running, result.stdout) == 302


def test_open_signs_a_browser_in(running):
    assert status_in_browser(running, running.run("open").stdout) == 302


def test_token_prints_the_token_alone(running):
    assert running.run("token").stdout == f"{running.token}\n"


def test_version_makes_no_files(stopped):
    assert stopped.run("--version").stdout == f"contextui {__version__}\n"
    assert not stopped.home.exists()


def test_importing_the_settings_makes_no_files(stopped):
    command = [sys.executable, "-c", "import contextui.settings"]
    subprocess.run(command, cwd=CHECKOUT, env=stopped.env, check=True)
    assert not stopped.home.exists()


def test_a_killed_server_restarts_on_its_port_with_its_data_and_cookie(stopped):
    with stopped as server, socket.create_connection(("127.0.0.1", server.port)):
        url, signed_in = server.url, server.request("GET", f"/sign-in/?token={server.token}")
        server.api("PATCH", "/settings", {"max_injected": 3})
        server.kill()
        assert_refused(server.run("open"), "is not running")
        server.start()
        cookie = signed_in.headers["Set-Cookie"].partition(";")[0]
        settings = server.request("GET", "/api/v1/settings", headers={"Cookie": cookie})
        assert (server.url, json.loads(settings.body)["max_injected"]) == (url, 3)


def test_a_busy_port_is_named(stopped):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert_refused(stopped.run("--port", str(port)), f"port {port}: it is already in use")
    assert not (stopped.home / "server.json").exists()


def test_a_host_beyond_loopback_is_refused(stopped):
    assert_refused(stopped.run("--host", "0.0.0.0", "--port", "0"), "this computer only")


def test_options_before_a_command_are_not_ignored(stopped):
    assert_refused(stopped.run("--port", "0", "token"), "Options go after the command")


@pytest.mark.parametrize(
    ("url", "cause"),
    [("http://127.0.0.1:1/v1", "CONTEXTUI_SUMMARY_MODEL is not"), ("127.0.0.1:1", "http://")],
)
def test_a_half_configured_summary_endpoint_is_refused(stopped, url, cause):
    stopped.env["CONTEXTUI_SUMMARY_URL"] = url
    assert_refused(stopped.run("--port", "0"), cause)


def test_a_home_that_is_a_file_is_refused(stopped):
    stopped.home.touch()
    assert_refused(stopped.run("--port", "0"), "Set CONTEXTUI_HOME")


@sqlite_only
def test_a_damaged_database_is_named_and_left_alone(stopped):
    stopped.home.mkdir()
    database = stopped.home / "contextui.sqlite3"
    database.write_text("not a database")
    assert_refused(stopped.run("--port", "0"), "is damaged")
    assert database.read_text() == "not a database"


def test_too_old_an_sqlite_is_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("CONTEXTUI_HOME", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
    monkeypatch.setattr(connection, "vendor", "sqlite")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(CommandError, match=r"needs 3\.35"):
        set_up()
