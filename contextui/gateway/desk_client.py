"""For the programs of ours that an agent starts. They must start fast, so this imports little."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


def ask(file: str, path: str, body: object = None, *, timeout: float) -> Any:
    """`file` holds the address of the relay's desk."""
    desk = urlsplit(Path(file).read_text("ascii"))
    with closing(HTTPConnection(desk.netloc, timeout=timeout)) as connection:
        connection.request("POST", f"{desk.path}/{path}", json.dumps(body or {}))
        return json.load(connection.getresponse())
