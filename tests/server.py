"""The real `contextui` command in a process of its own."""

import json as jsonlib
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tests import backends

CHECKOUT = Path(__file__).resolve().parent.parent
PATIENCE = 60


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes


class ApiError(Exception):
    def __init__(self, reply):
        super().__init__(f"{reply.status}: {reply.body.decode()}")
        self.status = reply.status


class Server:
    command = (sys.executable, "-m", "contextui")
    folder = CHECKOUT
    options = ("--no-browser",)

    def __init__(self, home: Path, env: dict | None = None):
        self.home = home
        self.env = {**os.environ, "CONTEXTUI_HOME": str(home), **backends.variables(home)}
        self.env |= env or {}
        self.port = 0
        self.url = None
        self.process = None
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115  (outlives restarts)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    @property
    def pid(self):
        return self.process.pid

    @property
    def token(self):
        return (self.home / "token").read_text()

    @property
    def sign_in_url(self):
        return f"{self.url}/sign-in/?token={self.token}"

    @property
    def output(self):
        """All that the server has printed so far."""
        self._output.seek(0)
        return self._output.read().decode(self.env.get("PYTHONIOENCODING", "utf-8"))

    def start(self):
        """Start on a free port, or on the same one as before, and wait until it answers."""
        starts = self.output.count("Sign in:")
        self.process = subprocess.Popen(
            [*self.command, "--port", str(self.port), *self.options],
            cwd=self.folder,
            env=self.env,
            stdout=self._output,
            stderr=subprocess.STDOUT,
        )
        self.wait_until(lambda: self.output.count("Sign in:") > starts)
        self.url = jsonlib.loads((self.home / "server.json").read_text())["url"]
        self.port = urlsplit(self.url).port
        assert self.request("GET", "/healthz").status == 200, self.output
        return self

    def stop(self):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        return self.start()

    def run(self, *arguments):
        """Run another `contextui` command on the same home, to its end."""
        return subprocess.run(
            [*self.command, *arguments],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            encoding=self.env.get("PYTHONIOENCODING", "utf-8"),
            timeout=PATIENCE,
            check=False,
        )

    def request(self, method, path, body=None, headers=None):
        """One plain request: no token is added and no redirect followed."""
        with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def api(self, method, path, json=None):
        """Call a path below /api/v1 with the token, and return the parsed answer."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        body = None if json is None else jsonlib.dumps(json)
        reply = self.request(method, f"/api/v1/{path.lstrip('/')}", body, headers)
        if reply.status >= 400:
            raise ApiError(reply)
        return jsonlib.loads(reply.body) if reply.body else None

    def wait_until(self, is_ready):
        deadline = time.monotonic() + PATIENCE
        while not is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The server ended, or kept us waiting:\n{self.output}")
            time.sleep(0.02)
