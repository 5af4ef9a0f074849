"""A transcript played through in memory: the requests that the harness made, and its edits."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone

from sessions_app.engine.billing import Billing, Cause
from sessions_app.engine.meter import Meter, contradicts
from sessions_app.engine.nodes import Node, ids, total_tokens, unfold
from sessions_app.engine.parts import Kind
from sessions_app.engine.splices import Mark
from sessions_app.engine.tokens import Usage
from sessions_app.engine.weights import conversation
from sessions_app.formats import FORMATS, Json
from sessions_app.formats.transcripts import Item
from sessions_app.models import Edit

from ..charges import books
from ..edits import lifecycle
from ..state import State
from ..step import harness_edits


class Timeline:
    """Only what follows the item `known` yields steps; the rest has them already."""

    def __init__(self, state: State, nodes: Mapping[Item, Node], *, known: int) -> None:
        self.state, self.nodes, self.known = state, nodes, known
        self.history: list[Node] = []
        self.view = state.empty_view()
        self.meter = Meter()
        self.steps: list[dict[str, Any]] = []
        self.edits: list[Edit] = []
        self.charges: list[books.Row] = []
        self.billing = Billing()
        self._rewound = False
        self.at: datetime = timezone.now()
        self._history, self._view = Mark(state.history), Mark(state.view.nodes)
        self._groups: dict[int, int] = {}  # by line: what one record did is undone as one
        self._first_group = lifecycle.next_group(state.session)
        self._reply: list[Node] = []
        self._usage: Usage | None = None
        self._requested = 0  # the estimate of the request that the reply answers
        self._measured: Json | None = None

    def play(self) -> None:
        for item, node in self.nodes.items():
            self.at = item.at or self.at
            self._charge(item, node)
            if item.abandoned:
                continue
            # A reply may run over several items, and its usage comes with the last.
            if self._usage or not (node.joins and not item.replaces):
                self._end_reply()
            if item.replaces:
                self._compact(item, node)
            else:
                self._append(item, node)
        self._end_reply()

    def _charge(self, item: Item, node: Node) -> None:
        """A reply that was rewound has been paid for too."""
        session, billing = self.state.session, self.billing
        if item.replaces or (self._rewound and not item.abandoned):
            billing.note(Cause.HISTORY)
        self._rewound = item.abandoned and (self._rewound or bool(item.usage))
        if item.usage:
            billing.send(at=self.at.timestamp(), model=(model := item.model or session.model))
            why = billing.charge(item.usage, conversation=lambda: conversation(self.view.nodes))
            ref = (
                FORMATS[session.format].fingerprint({"id": item.ref})
                if item.ref
                else node.fingerprint
            )
            about: dict[str, Any] = {"at": self.at, "model": model, "reply": node.id, "ref": ref}
            self.charges.append(books.row(session, item.usage, why, **about))

    def step(self, view: list[Node], *, sent: bool, tokens: int) -> None:
        step = {"at": self.at, "sent": sent, "rewrote": False, "tokens": tokens}
        changes = {"history": self._history.move_to(self.history), "view": self._view.move_to(view)}
        self.steps.append(step | changes | {"usage": self._measured})

    def _append(self, item: Item, node: Node) -> None:
        if node.kind is Kind.ASSISTANT:
            if not self._reply:
                self._request(node)
            self._reply.append(node)
            self._usage = item.usage
        if node.bare and node.id > self.known:
            node.prefix = self.view.prefix
        self.history.append(node)
        self.view.extend([node])

    def _request(self, reply: Node) -> None:
        if reply.id > self.known and not self._answered_before():
            self.step(self.view.nodes, sent=True, tokens=self.meter.correct(self.view.tokens))
        self._requested, self._measured = self.view.tokens, None

    def _answered_before(self) -> bool:
        """An earlier import met this reply half written, and so has its request."""
        count, earlier = len(self.history), self.state.history
        return (
            0 < count < len(earlier)
            and earlier[count].kind is Kind.ASSISTANT
            and earlier[count - 1].id == self.history[-1].id
        )

    def _end_reply(self) -> None:
        if self._usage:
            figures = {"estimated": self._requested, "answered": total_tokens(self._reply)}
            if not contradicts(
                self._usage, self.view.nodes, estimated=self._requested, window=None
            ):
                self.meter = self.meter.measure(self._usage, reply=self._reply[-1].id, **figures)
            self._measured = self._usage.sizes | {"estimated": self._requested}
        self._reply, self._usage = [], None

    def _compact(self, item: Item, node: Node) -> None:
        shown, before = self.view.nodes, self.meter.correct(self.view.tokens)
        start = [n.item for n in shown].index(self.nodes[item.replaces[0]].id)
        stop = start + len(item.replaces)
        self.view = self.state.empty_view()
        self.view.extend([*shown[:start], node, *shown[stop:]])
        if not node.covers:
            node.covers = ids(
                unfold(map(self.nodes.__getitem__, item.replaces), self.state.log.nodes)
            )
            node.imposed = True
            group = self._groups.setdefault(item.line, self._first_group + len(self._groups))
            edit = harness_edits.edit_for(self.state.session, node, item.content, group=group)
            edit.first_position, edit.last_position = start + 1, stop
            edit.tokens_before, edit.tokens_after = before, self.meter.correct(self.view.tokens)
            edit.created = edit.finished = self.at
            self.edits.append(edit)
