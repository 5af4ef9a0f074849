"""One gateway: where it listens, where it relays to, and what its agent is started with."""

import errno
import os
import secrets
import socket
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from contextui import home
from contextui.errors import CommandError

lazy from .agents.base import Agent

HOST = "127.0.0.1"
DESK = "/contextui"


@dataclass
class Launch:
    listener: socket.socket
    agent: Agent
    folder: Path | None = None  # private, and gone when the agent ends
    project: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(5))
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=os.environ.copy)  # the agent's
    network: dict[str, str] = field(default_factory=os.environ.copy)  # its proxies and certificates
    upstreams: dict[str, str] = field(default_factory=dict)  # by the secret that leads to each
    secret: str = field(default_factory=lambda: secrets.token_hex(16))  # leads to the desk

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.listener.getsockname()[1]}"

    @property
    def desk(self) -> str:
        return f"{self.address}/{self.secret}{DESK}"

    def relay_to(self, upstream: str, *, secret: str = "") -> str:
        """Returns the base URL to use in its place."""
        parts = urlsplit(upstream)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise CommandError("The provider's base URL must start with http:// or https://.")
        secret = secret or secrets.token_hex(16)
        self.upstreams[secret] = upstream
        return f"{self.address}/{secret}{parts.path.rstrip('/')}"

    def unproxied(self) -> dict[str, str]:
        """The variables that keep the agent's proxy out of its way to the relay."""
        given = {name.lower(): value for name, value in sorted(self.network.items()) if value}
        if not given.keys() & {"http_proxy", "https_proxy", "all_proxy"}:
            return {}
        exempt = given.get("no_proxy", "")
        exempt = exempt if exempt == "*" else f"{exempt},{HOST}".lstrip(",")
        return dict.fromkeys(("no_proxy", "NO_PROXY"), exempt)

    def write(self, name: str, text: str) -> str:
        """Other users can read a command line, so secrets reach the agent in files."""
        assert self.folder
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        home.write_privately(file, text)
        return str(file)

    def helper(self, module: str) -> list[str]:
        """The command for a program of ours that the agent starts, and that talks to the desk."""
        # -P, or Python would import from the agent's project.
        return [
            sys.executable,
            "-P",
            "-m",
            f"{__package__}.{module}",
            self.write("desk", self.desk),
        ]


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise CommandError(f"Cannot listen on port {port}: {cause}.") from error
