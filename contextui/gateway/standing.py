"""`contextui gateway`: a relay that stays, for editors and chat apps."""

import asyncio
import hmac
import logging
import secrets
import socket
import sys
from contextlib import suppress

from contextui import home
from contextui.errors import CommandError

from . import local_server, relay
from .agents.base import Agent
from .launch import Launch, listen

USUAL_PORT = 8766


def serve(upstream: str, port: int | None) -> None:
    home.prepare()
    with _listen(port) as listener:
        launch = Launch(listener, Agent())
        base = launch.relay_to(upstream, secret=_secret(upstream))
        server = local_server.ensure()
        print(base, flush=True)
        absent = f"The server did not start; see {local_server.log_file()}."
        state = f"Conversations appear at {server}/" if server else absent
        print(f"Use that as the base URL (Ctrl+C stops it). {state}", file=sys.stderr)
        logging.basicConfig(format="%(asctime)s %(message)s")
        with suppress(KeyboardInterrupt):
            relay.serve(launch, until=asyncio.Event().wait)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(CommandError):
            return listen(USUAL_PORT)
    return listen(port or 0)


def _secret(upstream: str) -> str:
    """The same at every start, so that an editor is set up once."""
    if not (file := home.folder() / "gateway.secret").exists():
        home.write_privately(file, secrets.token_hex(32))
    return hmac.digest(file.read_bytes(), upstream.encode(), "sha256").hex()[:32]
