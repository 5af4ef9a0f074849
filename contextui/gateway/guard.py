"""Keeping web pages and other users of this machine away from the relay."""

import os
import secrets
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

lazy import psutil

from contextui_client.connection import LOOPBACK

from .origins import Headers

ESTABLISHED = "01"


def is_from_a_page(headers: Headers) -> bool:
    """Desktop apps send an origin too, with a scheme of their own."""
    is_rebound = urlsplit(f"//{headers.get('Host', '')}").hostname not in LOOPBACK
    return is_rebound or headers.get("Origin", "").startswith(("http:", "https:", "null"))


def knows(secret: str, wanted: Iterable[str]) -> bool:
    return secret.isascii() and any(secrets.compare_digest(secret, each) for each in wanted)


def is_this_users(port: int, *, to: int) -> bool:
    """Whose connection this is, where the secret stands on a command line for all to read."""
    if sys.platform == "linux":
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        ends = (f":{port:04X}", f":{to:04X}", ESTABLISHED)
        return any(
            (row[1][-5:], row[2][-5:], row[3]) == ends and int(row[7]) == os.geteuid()
            for row in rows
        )
    # Windows shows nobody another user's command line.
    return sys.platform != "darwin" or held_by_a_child(port)


def held_by_a_child(port: int) -> bool:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(each.laddr.port == port for each in child.net_connections("tcp4")):
                return True
    return False
