"""A transcript played through in memory: the requests that the harness made, and its edits."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from sessions_app.engine.billing import Billing, Cause
from sessions_app.engine.layout import Layout
from sessions_app.engine.meter import Meter, contradicts
from sessions_app.engine.nodes import Node, ids, total_tokens, unfold
from sessions_app.engine.parts import Kind
from sessions_app.engine.splices import Mark
from sessions_app.engine.tokens import Usage
from sessions_app.engine.weights import conversation
from sessions_app.formats import FORMATS, Json
from sessions_app.formats.transcripts import Item
from sessions_app.models import Charge, Edit

from ..charges import books
from ..edits import lifecycle
from ..state import State
from ..step import harness_edits


@dataclass(frozen=True)
class Halt:
    """Where a timeline stood before its last reply, which may not have been whole yet."""

    item: int  # the reply's first
    length: int  # of the history
    charges: int
    model: str
    at: str
    meter: Json
    billing: Json
    measured: Json | None
    rewound: bool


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
        self.earlier_charges = 0
        self.billing = Billing()
        self.at: datetime = timezone.now()
        self.halt: Halt | None = None
        # Stored ones that the file now tells more of: a newer reader finds messages in between.
        self.rebound: list[Node] = []
        self.widened: list[Node] = []
        left = {node for item, node in nodes.items() if item.abandoned}
        self.cancelled = [node for node in state.edits if node in left]
        self._rewound = False
        self._history, self._view = Mark(state.history), Mark(state.view.nodes)
        self._groups: dict[int, int] = {}  # by line: what one record did is undone as one
        self._reply: list[Node] = []
        self._usage: Usage | None = None
        self._requested = 0  # the estimate of the request that the reply answers
        self._measured: Json | None = None

    @property
    def revises(self) -> bool:
        """Whether it changes what is stored, even without a new message."""
        return bool(self.rebound or self.widened or self.cancelled)

    def resume(self, halt: Halt) -> None:
        """Go on from where an earlier one stood."""
        state, nodes = self.state, self.state.log.nodes
        by_harness = state.session.edits.filter(source=Edit.Source.HARNESS)
        compactions = by_harness.exclude(status=Edit.Status.CANCELLED)
        edits = [nodes[item or 0] for item in compactions.values_list("node", flat=True)]
        self.history = state.history[: halt.length]
        self.view = Layout(nodes, self.history).render(edits, [], self.view)
        self.meter, self.billing = Meter(**halt.meter), Billing(**halt.billing)
        self.at, self.earlier_charges = datetime.fromisoformat(halt.at), halt.charges
        self._measured, self._rewound = halt.measured, halt.rewound

    def play(self, *, halt_before: Item | None) -> None:
        for item, node in self.nodes.items():
            if item is halt_before:
                self.halt = self._halt(item, node)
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

    def _halt(self, item: Item, node: Node) -> Halt:
        return Halt(
            item=node.id,
            length=len(self.history),
            charges=self.earlier_charges + len(self.charges),
            model=item.model,
            at=self.at.isoformat(),
            meter=asdict(self.meter),
            billing=asdict(self.billing),
            measured=self._measured,
            rewound=self._rewound,
        )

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
        for usage, model in item.side:
            about = {"at": self.at, "model": model or session.model, "purpose": Charge.Purpose.SIDE}
            self.charges.append(books.row(session, usage, **about))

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
        if node.bare and node.prefix != self.view.prefix:
            node.prefix = self.view.prefix
            self.rebound += [node] if node.id <= self.known else []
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
        was = list(node.covers)
        node.covers = ids(unfold(map(self.nodes.__getitem__, item.replaces), self.state.log.nodes))
        if not was:
            edit = self._edit(item, node)
            edit.first_position, edit.last_position = start + 1, stop
            edit.tokens_before, edit.tokens_after = before, self.meter.correct(self.view.tokens)
        elif was != node.covers:
            self.widened.append(node)

    def _edit(self, item: Item, node: Node) -> Edit:
        session, node.imposed = self.state.session, True
        last = self.edits[-1].group if self.edits else lifecycle.next_group(session) - 1
        group = self._groups.setdefault(item.line, last + 1)
        self.edits.append(edit := harness_edits.edit_for(session, node, item.content, group=group))
        edit.created = edit.finished = self.at
        return edit
