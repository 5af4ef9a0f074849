"""The hook's half of a step, for a history that only grows and is played inside the server."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from sessions_app.formats import Json

from ..protocol import Answer, Hook
from . import steps


class Driver:
    def __init__(self, owner: User, key: str, *, format: str, writer: str) -> None:
        self.owner, self.key, self.format, self.writer = owner, key, format, writer
        self.revision: int | None = None
        self.given = 0

    def step(self, new: Sequence[Json], **fields: Any) -> Answer:
        """Add these messages. Building on the last answer confirms the edits in it."""
        hook = Hook(
            format=self.format,
            writer=self.writer,
            revision=self.revision,
            base="history" if self.given else None,
            messages=[(0, self.given), *new] if self.given else [*new],
            **fields,
        )
        answer = steps.step(self.owner, self.key, hook)
        self.revision, self.given = answer.revision, self.given + len(new)
        return answer
