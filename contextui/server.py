"""Runs the one server that a home may have."""

import errno
import os
import socket
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

import django
import uvicorn
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.urls import reverse
from filelock import FileLock, Timeout
from uvicorn.supervisors import Multiprocess

from contextui import backups, checks, home
from contextui.errors import CommandError
from sessions_app import processes
from sessions_app.services.errors import BusyError
lazy from contextui.asgi import application
lazy from sessions_app.services import locks, price_list, retention
lazy from sessions_app.services.edits import worker
lazy from sessions_app.services.imports import watching
lazy from sessions_app.services.storage import presence

# Clients get the number even for "localhost", which Windows tries slowly over IPv6 first.
LOOPBACK = {"127.0.0.1": "127.0.0.1", "localhost": "127.0.0.1", "::1": "::1"}
# Agents pause for minutes between steps, and should find their connection still open.
KEEP_ALIVE_SECONDS = 3600


def set_up() -> None:
    """Make the home folder and load Django."""
    home.prepare()
    # The shell may name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "contextui.settings"
    try:
        django.setup()
        if settings.REDIS_URL:
            import channels_redis  # noqa: F401
    except ModuleNotFoundError as error:
        if error.name not in ("dj_database_url", "channels_redis"):
            raise
        raise CommandError(
            'PostgreSQL and Redis need the team extra. From a clone: pip install ".[team]"'
        ) from error
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        raise CommandError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and contextui needs 3.35 or later. "
            "Use a Python from python.org, uv or conda-forge, which bring their own."
        )


def ask(
    url: str, path: str, *, body: bytes | None = None, token: str = "", timeout: float
) -> tuple[int, bytes]:
    """Call a server's API, by default with this home's token: a GET, or with a body a POST."""
    secret = token.encode() or home.token_file().read_bytes()
    headers = {"Authorization": b"Bearer " + secret.strip()}
    address = urlsplit(url)
    kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
    with closing(kind(address.netloc, timeout=timeout)) as connection:
        target = f"{address.path.rstrip('/')}/api/v1{path}"
        connection.request("GET" if body is None else "POST", target, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def serve(host: str, port: int, *, workers: int, on_ready: Callable[[str], None]) -> None:
    """Serve until stopped. Raises filelock's Timeout if this home already has a server."""
    _check_summary_endpoint()
    checks.workers(workers)
    checks.redis_answers()
    # The short wait outlasts another command that is only looking at the lock.
    with home.server_lock().acquire(timeout=0.5):
        home.address_file().unlink(missing_ok=True)
        with _listen(host, port) as listener:
            migrate()
            run = _several(workers) if workers > 1 else _single()
            url = _address_of(listener)
            home.publish_address(url)
            on_ready(url)
            run([listener])


def _check_summary_endpoint() -> None:
    if not settings.SUMMARY_URL:
        return
    if urlsplit(settings.SUMMARY_URL).scheme not in ("http", "https"):
        raise CommandError("CONTEXTUI_SUMMARY_URL must start with http:// or https://.")
    if not settings.SUMMARY_MODEL:
        raise CommandError(
            "CONTEXTUI_SUMMARY_URL is set but CONTEXTUI_SUMMARY_MODEL is not. "
            "Name the model that should write summaries, or unset the URL."
        )


def _listen(host: str, port: int) -> socket.socket:
    if host not in LOOPBACK:
        checks.beyond_loopback(host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((LOOPBACK.get(host, host), port), family=family)
    except OSError as error:
        cause = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise CommandError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port, "
            "or --port 0 for any free one."
        ) from error
    # Connections inherit this. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def open_database() -> None:
    """For a command that uses it directly. A running server must not find it changed."""
    if not home.running_address():
        migrate()
    elif backups.is_behind():
        raise CommandError("An older contextui is running on this data. Restart it first.")


def migrate() -> None:
    if fault := backups.find_fault(thorough=False):
        raise CommandError(" ".join(fault))
    try:
        # An import and a starting server may both find a new database, as may two servers.
        alone = FileLock(home.folder() / "migrate.lock", timeout=locks.PATIENCE)
        with alone, locks.everywhere(locks.MIGRATION):
            if locks.are_shared():
                checks.database_is_ours()
            if kept := backups.before_migrating():
                print(f"Upgrading the database. A backup of it is in {kept}", file=sys.stderr)
            if backups.is_behind():
                call_command("migrate", verbosity=0, skip_checks=True)
            backups.make_shrinkable()
    except Timeout, BusyError:
        raise CommandError(
            "Another contextui is still upgrading or copying this database."
        ) from None
    except DatabaseError as error:
        unusable = f"Cannot use the database {connection.settings_dict['NAME']}: {error}."
        raise CommandError(" ".join(backups.find_fault() or [unusable])) from error


def load_application() -> Any:
    """Each worker calls this once."""
    reverse("healthz")  # Imports every view now, so that the first request does not.
    price_list.load()
    presence.remember()
    # A step gives up the interpreter at each query; by default it then waits 5 ms behind others.
    sys.setswitchinterval(0.0001)
    processes.collect_rarely()
    worker.start()
    retention.start()
    watching.start()
    return application


def load_in_worker() -> Any:
    processes.end_with_parent()
    django.setup()
    return load_application()


def _single() -> Callable[[list[socket.socket]], None]:
    return uvicorn.Server(_config(load_application())).run


def _several(workers: int) -> Callable[[list[socket.socket]], None]:
    config = _config(f"{__name__}:load_in_worker", factory=True, workers=workers)
    return lambda sockets: Multiprocess(config, sockets=sockets).run()


def _config(application: Any, **options: Any) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        access_log=False,  # It would hold the sign-in address.
        proxy_headers=settings.HTTPS_ONLY,
        forwarded_allow_ips=settings.PROXIES,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=3,
        **options,
    )
