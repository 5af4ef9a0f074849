"""What a found file is, told from its start, and whether it has been imported."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from django.contrib.auth.models import User

from sessions_app.engine.parts import Kind
from sessions_app.engine.text import gist
from sessions_app.formats import transcripts
from sessions_app.models import Session

from .. import sessions
from .folders import FoundFile

READ_BYTES = 200_000


class Glance(NamedTuple):
    file: FoundFile
    title: str
    project: str
    session: Session | None  # that it was imported as

    @property
    def is_current(self) -> bool:
        return self.session is not None and self.session.stored >= self.file.modified


def at(owner: User, files: Sequence[FoundFile]) -> list[Glance]:
    starts = [_start(file.path, min(file.size, READ_BYTES)) for file in files]
    keys = [key + ending for key, *_ in starts for ending in ("", sessions.LOG)]
    imported = sessions.of_owner(owner).filter(key__in=keys).exclude(origin="")
    known = {session.key.removesuffix(sessions.LOG): session for session in imported}
    return [
        Glance(file, title, project, known.get(key))
        for file, (key, title, project) in zip(files, starts, strict=True)
    ]


@lru_cache(maxsize=1000)
def _start(path: str, size: int) -> tuple[str, str, str]:
    """Its id, title and project. What is wrong with a file, its import says."""
    with suppress(OSError, transcripts.NoTranscriptError), Path(path).open("rb") as file:
        found = transcripts.read(file.read(size))
        said = (item.content.words for item in found.items if item.content.kind is Kind.PERSON)
        return found.id, gist(found.title or next(said, ""), 80), found.project
    return "", "", ""
