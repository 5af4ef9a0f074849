"""A transcript fed to the step service, as its harness would have fed it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.utils import timezone

from sessions_app.engine import evidence, invoice, tokens
from sessions_app.engine.billing import Cause
from sessions_app.engine.cost import Tariff
from sessions_app.engine.evidence import Clues, Loss
from sessions_app.engine.invoice import Invoice, Receipt
from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.tokens import Usage
from sessions_app.formats.base import Json, as_text
from sessions_app.formats.transcripts import Item, Transcript

from .. import log, price_list, sessions, states
from ..setting_fields import Settings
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


class Recording:
    """A transcript with what each of its requests was charged, or else with estimates of that."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript, self.items = transcript, transcript.history
        self.replies = replies(self.items)
        self.sizes = [tokens.of_message(item.content.parts) for item in self.items]
        self.shown = [evidence.shown_by(item.content) for item in self.items]
        self.charged = {
            r.start: self.items[at] for r in self.replies for at in r if self.items[at].usage
        }
        self.receipts = {
            place: Receipt(item.usage, was_edited=item.cause == Cause.EDIT)
            for place, item in self.charged.items()
            if item.usage
        }
        if not self.charged:
            apart = (as_text(each) for each in (transcript.system, transcript.tools) if each)
            fixed = sum(map(tokens.of_summary, apart))
            self.receipts = invoice.ideal(self.sizes, self.replies, fixed=fixed)

    def tariff(self, place: int, usage: Usage, prices: Settings) -> Tariff | None:
        item = self.charged.get(place) or self.items[place]
        slot = price_list.slot_of(item.at or timezone.now())
        return prices.tariff(item.model or self.transcript.model, slot=slot, prompt=usage.prompt)


class Played(NamedTuple):
    place: int  # of the reply
    usage: Usage
    loss: Loss


class Playback:
    """One session. Each step reports the usage that the provider would have."""

    def __init__(
        self, owner: User, recording: Recording, *, key: str, autopilot: str, window: int
    ) -> None:
        transcript = recording.transcript
        self.driver = Driver(owner, key, format=transcript.format, writer="replay")
        self.recording, self.items = recording, recording.items
        self.clues: dict[int, Clues] = {}
        about = {"title": f"The final view, after {key}", "model": transcript.model[:200]}
        apart = {"system": transcript.system, "tools": transcript.tools}
        own = {"autopilot": autopilot, "summarize": False, "context_window": window}
        self.step(0, phase="sync", about=about, settings=own, **apart)
        self.session = sessions.get(owner, key)

    def step(self, length: int, **fields: Any) -> None:
        """Hand over the history up to this length."""
        self.driver.step(
            [item.message for item in self.items[self.driver.given : length]], **fields
        )

    def catch_up(self) -> None:
        self.step(len(self.items), phase="sync")

    def play(self) -> Iterator[Played]:
        """Request each reply in turn."""
        recording, history, usage = self.recording, evidence.History(), None
        bill = Invoice(recording.sizes, recording.receipts)
        for reply in recording.replies:
            for clues in recording.shown[self.driver.given : reply.start]:
                history.add(clues)
            reported = _reported(usage) if usage and recording.charged else None
            self.step(reply.start, usage=reported, at=self.items[reply.start].at)
            with states.opened(self.session) as state:
                apart, view, places = state.preamble, state.view.nodes, state.layout.index
            usage = (
                bill.usage(reply.start, view, places) if reply.start in recording.receipts else None
            )
            if usage:
                used = evidence.used_by([self.items[at].content for at in reply])
                yield Played(reply.start, usage, history.loss(used, self._clues(apart + view)))
        self.catch_up()

    def _clues(self, request: list[Node]) -> Iterator[Clues]:
        """Newest first, where most of what a call uses is found."""
        for node in reversed(request):
            if node.id not in self.clues:
                [entry] = log.entries(self.session, [node])
                self.clues[node.id] = evidence.shown_by(entry.content)
            yield self.clues[node.id]


def _reported(usage: Usage) -> Json:
    written = {"cache_write_tokens": usage.written, "ephemeral_1h_input_tokens": usage.for_an_hour}
    sizes = {"prompt_tokens": usage.prompt, "completion_tokens": usage.output}
    return sizes | {"prompt_tokens_details": {"cached_tokens": usage.cached} | written}
