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
from .folders import Found
from .sources import Source
from .updates import Outcome

READ_BYTES = 200_000


class Glance(NamedTuple):
    file: Found
    title: str
    project: str
    session: Session | None  # that it was imported as
    outcome: Outcome | None  # of its last import, unless it has changed since

    @property
    def is_current(self) -> bool:
        return self.session is not None and self.outcome is not None

    @property
    def is_deleted(self) -> bool:
        return self.outcome is not None and not (self.outcome.imported or self.outcome.problem)

    @property
    def problem(self) -> str:
        outcome = self.outcome or Outcome(self.file.source)
        return outcome.problem or " ".join(each.missing for each in outcome.imported).strip()


def at(owner: User, listed: Sequence[Found]) -> list[Glance]:
    outcomes = updates.known(owner, [found.source for found in listed])
    starts = [_start(_as_far_as_read(found.source)) for found in listed]
    brought = {source: each.imported[0].id for source, each in outcomes.items() if each.imported}
    ids = [brought.get(found.source, key) for found, (key, *_) in zip(listed, starts, strict=True)]
    keys = [key + ending for key in ids for ending in ("", LOG)]
    imported = list(sessions.of_owner(owner).filter(key__in=keys).exclude(origin=""))
    held = {key: session for session in imported for key in (session.own_key, session.key)}
    return [
        Glance(found, title, project, held.get(key), outcomes.get(found.source))
        for found, key, (_, title, project) in zip(listed, ids, starts, strict=True)
    ]


def _as_far_as_read(source: Source) -> Source:
    return replace(source, size=min(source.size, READ_BYTES), changed=0)


@lru_cache(maxsize=1000)
def _start(source: Source) -> tuple[str, str, str]:
    """Its id, title and project. What is wrong with a file, its import says."""
    with suppress(RefusedError):
        found = files.parse(source.read(at_most=READ_BYTES))
        said = (item.content.words for item in found.items if item.content.kind is Kind.PERSON)
        return found.id, gist(found.title or next(said, ""), 80), found.project
    return "", "", ""
