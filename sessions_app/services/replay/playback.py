"""A transcript fed to the step service, as its harness would have fed it."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.contrib.auth.models import User

from sessions_app.engine import evidence
from sessions_app.engine.evidence import Clues, Loss
from sessions_app.engine.parts import Kind
from sessions_app.formats.transcripts import Item, Transcript

from .. import log, sessions, settings, states
from ..step.driver import Driver


def replies(items: Sequence[Item]) -> list[range]:
    """The positions of each reply, which in some formats runs over several messages."""
    found: list[range] = []
    for at, item in enumerate(items):
        if found and found[-1].stop == at and item.content.joins and items[at - 1].content.joins:
            found[-1] = range(found[-1].start, at + 1)
        elif item.content.kind is Kind.ASSISTANT:
            found.append(range(at, at + 1))
    return found


class Playback:
    """One session. Recorded usage is left out, because it measured other requests than ours."""

    def __init__(self, owner: User, transcript: Transcript, *, key: str, autopilot: str) -> None:
        self.driver = Driver(owner, key, format=transcript.format, writer="replay")
        self.items = transcript.history
        self.clues: dict[int, Clues] = {}
        about = {"title": f"The final view, after {key}", "model": transcript.model[:200]}
        self.step(0, phase="sync", about=about, system=transcript.system, tools=transcript.tools)
        self.session = sessions.get(owner, key)
        settings.update_session(self.session, {"autopilot": autopilot, "summarize": False})

    def step(self, length: int, **fields: Any) -> None:
        """Hand over the history up to this length."""
        self.driver.step(
            [item.message for item in self.items[self.driver.given : length]], **fields
        )

    def catch_up(self) -> None:
        self.step(len(self.items), phase="sync")

    def play(self, shown: Sequence[Clues]) -> Iterator[Loss]:
        """Request each reply in turn. `shown` holds the clues in each message of the history."""
        history = evidence.History()
        for reply in replies(self.items):
            for clues in shown[self.driver.given : reply.start]:
                history.add(clues)
            self.step(reply.start)
            used = evidence.used_by([self.items[at].content for at in reply])
            yield history.loss(used, self._request())
        self.catch_up()

    def _request(self) -> Iterator[Clues]:
        """Newest first, where most of what a call uses is found."""
        with states.opened(self.session) as state:
            nodes = state.preamble + state.view.nodes
        for node in reversed(nodes):
            if node.id not in self.clues:
                [entry] = log.entries(self.session, [node])
                self.clues[node.id] = evidence.shown_by(entry.content)
            yield self.clues[node.id]
