"""What a found log is, told from its start, and whether it has been imported."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from django.contrib.auth.models import User

from sessions_app.engine.parts import Kind
from sessions_app.engine.text import gist
from sessions_app.models import Session
from sessions_app.models.sessions import LOG

from .. import sessions
from ..errors import RefusedError
from . import files, updates
from .folders import FoundLog
from .log_files import LogFile
from .updates import Update

READ_BYTES = 200_000


class Glance(NamedTuple):
    file: FoundLog
    title: str
    project: str
    session: Session | None  # that it was imported as
    update: Update | None  # of its last import, unless it has changed since

    @property
    def is_current(self) -> bool:
        return self.session is not None and self.update is not None

    @property
    def is_deleted(self) -> bool:
        return self.update is not None and not (self.update.imported or self.update.problem)

    @property
    def problem(self) -> str:
        update = self.update or Update(self.file.log_file)
        return update.problem or " ".join(each.missing for each in update.imported).strip()


def at(owner: User, listed: Sequence[FoundLog]) -> list[Glance]:
    done = updates.known(owner, [found.log_file for found in listed])
    starts = [_start(_as_far_as_read(found.log_file)) for found in listed]
    brought = {log_file: each.imported[0].id for log_file, each in done.items() if each.imported}
    ids = [
        brought.get(found.log_file, key) for found, (key, *_) in zip(listed, starts, strict=True)
    ]
    keys = [key + ending for key in ids for ending in ("", LOG)]
    imported = list(sessions.of_owner(owner).filter(key__in=keys).exclude(origin=""))
    held = {key: session for session in imported for key in (session.own_key, session.key)}
    return [
        Glance(found, title, project, held.get(key), done.get(found.log_file))
        for found, key, (_, title, project) in zip(listed, ids, starts, strict=True)
    ]


def _as_far_as_read(log_file: LogFile) -> LogFile:
    return replace(log_file, size=min(log_file.size, READ_BYTES), changed=0)


@lru_cache(maxsize=1000)
def _start(log_file: LogFile) -> tuple[str, str, str]:
    """Its id, title and project. What is wrong with a file, its import says."""
    with suppress(RefusedError):
        found = files.parse(log_file.read(at_most=READ_BYTES))
        said = (item.content.words for item in found.items if item.content.kind is Kind.PERSON)
        return found.id, gist(found.title or next(said, ""), 80), found.project
    return "", "", ""
