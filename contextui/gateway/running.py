"""`contextui run`: an agent in this terminal, with the relay beside it."""

import logging
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn
lazy import asyncio

from contextui import home
from contextui.errors import CommandError

from . import child, local_server
from .agents import AGENTS
from .agents.base import Agent
from .launch import Launch, listen
lazy from . import relay

CLOSING_SECONDS = 3


def run(arguments: list[str]) -> NoReturn:
    agent, command = _chosen(arguments)
    server = local_server.ensure()
    with tempfile.TemporaryDirectory(prefix="contextui-") as folder, listen(0) as listener:
        launch = Launch(listener, agent, Path(folder), str(Path.cwd()), command=command)
        agent.prepare(launch)
        launch.environment |= launch.unproxied()
        if server:
            _say(f"this session is at {server}/launches/{launch.id}/")
        else:
            _say(f"the server did not start, so nothing is managed. See {local_server.log_file()}")
        # First, so that the relay loads while the agent does. Its requests wait on the socket.
        process = child.start(launch.command, launch.environment)
        with _warnings_kept(), _relaying(launch):
            status = child.wait(process)
    child.end_like(status)


def _chosen(arguments: list[str]) -> tuple[Agent, list[str]]:
    is_any = arguments[0] == "--"
    name, *rest = arguments[is_any:] or [""]
    if not name or not (is_any or name in AGENTS):
        raise CommandError(
            f"Name one of {', '.join(AGENTS)}; or for any other program: contextui run -- COMMAND"
        )
    if not (program := shutil.which(name)):
        _say(f"there is no {name} on your PATH.")
        sys.exit(127)
    agent = AGENTS.get(Path(name).stem, Agent)()
    if type(agent) is Agent:
        agent.title = Path(name).stem[:100]
    return agent, [program, *rest]


def _say(text: str) -> None:
    print(f"contextui: {text}", file=sys.stderr, flush=True)


@contextmanager
def _warnings_kept() -> Iterator[None]:
    """In a file, since the agent owns the screen."""
    file = home.folder() / "gateway.log"
    file.touch(mode=0o600)
    size = file.stat().st_size
    logging.basicConfig(
        filename=file, encoding="utf-8", format=f"%(asctime)s {os.getpid()} %(message)s"
    )
    logging.captureWarnings(capture=True)
    yield
    with file.open("rb") as written:
        written.seek(size)
        if f" {os.getpid()} ".encode() in written.read():
            _say(f"some requests were not managed. See {file}")


@contextmanager
def _relaying(launch: Launch) -> Iterator[None]:
    ended = threading.Event()

    def serve() -> None:
        relay.serve(launch, until=lambda: asyncio.to_thread(ended.wait))

    (thread := threading.Thread(target=serve, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join(CLOSING_SECONDS)
