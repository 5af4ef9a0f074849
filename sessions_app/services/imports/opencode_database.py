"""OpenCode keeps all its sessions in one SQLite file, which we only ever read."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from django.utils.translation import gettext as _

from ..errors import RefusedError

PATTERN = "opencode*.db"
BYTES_PER_MESSAGE = 4000
# It reads one message of each session, by an index.
SESSIONS = """
    SELECT id, (SELECT count(*) FROM message WHERE session_id = session.id) AS messages, max(
        time_updated,
        (SELECT time_updated FROM message WHERE session_id = session.id
         ORDER BY time_created DESC LIMIT 1)
    )
    FROM session WHERE messages > 0
"""
HEADER = "SELECT parent_id, title, directory, time_created, revert FROM session WHERE id = ?"
MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
PARTS = "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id"


class OpenCodeSession(NamedTuple):
    id: str
    messages: int
    updated: int  # milliseconds since 1970


def sessions(path: Path) -> list[OpenCodeSession]:
    with _opened(path) as database:
        return list(map(OpenCodeSession._make, database.execute(SESSIONS)))


def lines(path: Path, session: str) -> bytes:
    """What `opencode export` would print, with a line for each message."""
    with _opened(path) as database:
        database.execute("BEGIN")
        parent, title, folder, created, revert = database.execute(HEADER, [session]).fetchone()
        info = {"id": session, "parentID": parent, "title": title, "directory": folder}
        info |= {"time": {"created": created}, "revert": json.loads(revert or "null")}
        parts = defaultdict(list)
        for message, data in database.execute(PARTS, [session]):
            parts[message].append(data)
        messages = (
            f'{{"info":{_info(message, data)},"parts":[{",".join(parts[message])}]}}'
            for message, data in database.execute(MESSAGES, [session])
        )
        return "\n".join([json.dumps({"info": info, "messages": None}), *messages]).encode()


def _info(message: str, data: str) -> str:
    """A request's summary changes at every step of its turn, and the model never gets it."""
    info = json.loads(data)
    return json.dumps(info | {"id": message, "summary": info.get("summary") is True})


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except (sqlite3.Error, ValueError, TypeError) as error:
        why = _("It cannot be read as OpenCode's database: {why}.")
        raise RefusedError(why.format(why=error)) from None
