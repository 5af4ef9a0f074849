"""A transcript played through in memory: the requests that the harness made, and its edits."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.utils import timezone

from sessions_app.engine.meter import Meter, contradicts
from sessions_app.engine.nodes import Node, ids, total_tokens, unfold
from sessions_app.engine.parts import Kind
from sessions_app.engine.splices import Mark
from sessions_app.engine.tokens import Usage
from sessions_app.formats import Json
from sessions_app.formats.transcripts import Item
from sessions_app.models import Edit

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
            self._measured = asdict(self._usage) | {"estimated": self._requested}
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
