"""A session in memory: its log, history and view, without their text."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from sessions_app.engine import bundles, cost
from sessions_app.engine.bundles import Bundle, Manners
from sessions_app.engine.injection import Block
from sessions_app.engine.layout import Layout
from sessions_app.engine.matching import Log
from sessions_app.engine.meter import Meter
from sessions_app.engine.nodes import Node, unfold
from sessions_app.engine.outline import Outline
from sessions_app.engine.parts import Kind, Part
from sessions_app.engine.splices import Splice, diff, rediff
from sessions_app.engine.summaries.agenda import Agenda
from sessions_app.engine.view import View
from sessions_app.formats import FORMATS, Format, Json, providers
from sessions_app.models import Session

from . import log, settings
from .errors import NotFoundError
from .log import New
from .scratch import AutopilotScratch, Checks, ReportScratch, SaverScratch, ToolScratch

STATE_BYTES, NODE_BYTES = 100_000, 800


@dataclass
class State:
    session: Session
    settings: settings.Settings
    log: Log = field(default_factory=Log)
    history: list[Node] = field(default_factory=list)  # the list that the harness holds
    layout: Layout = field(default_factory=lambda: Layout({}))
    edits: list[Node] = field(default_factory=list)  # those in force
    blocks: list[Block] = field(default_factory=list)
    asides: list[Block] = field(default_factory=list)
    view: View = field(default_factory=View)
    request: list[Node] = field(default_factory=list)  # the view as it travels
    splices: list[Splice] = field(default_factory=list)  # from the history to the request
    unwritten: list[Bundle] = field(default_factory=list)  # their parts travel apart until then
    unconfirmed: bool = False  # an edit waits for the harness's word
    opening: bool = False  # one of those is a handoff
    is_cold: bool = False  # the provider's cache has expired since the last request
    renders: int = 0  # moves whenever the view does more than grow
    pointers: list[tuple[Node, Part]] = field(default_factory=list)  # since the last request
    checks: Checks = field(default_factory=Checks)
    autopilot: AutopilotScratch = field(default_factory=AutopilotScratch)
    saver: SaverScratch = field(default_factory=SaverScratch)
    tools: ToolScratch = field(default_factory=ToolScratch)
    reports: ReportScratch = field(default_factory=ReportScratch)
    _agenda: Agenda = field(default_factory=Agenda)

    @property
    def branch(self) -> list[Node]:
        """The items behind the history."""
        return self.layout.branch

    @property
    def live(self) -> Set[int]:
        """Their ids."""
        return self.layout.index.keys()

    @property
    def agenda(self) -> Agenda:
        return self._agenda.follow(self.branch, partial(log.entries, self.session))

    @property
    def size(self) -> int:
        """About how many bytes of memory it takes."""
        return STATE_BYTES + NODE_BYTES * len(self.log.nodes) + self._agenda.size

    @property
    def outline(self) -> Outline:
        self.reports.outline = self.reports.outline.following(self.view.nodes)
        return self.reports.outline

    @property
    def memo(self) -> dict[str, Any]:
        """What a step leaves for the next, which another process may take."""
        flags = {"unconfirmed": self.unconfirmed, "opening": self.opening}
        counts = {"renders": self.renders, "changes": self.session.changes}
        return vars(self.autopilot) | flags | counts | {"checks": vars(self.checks).copy()}

    def recall(self) -> None:
        """Take from the session's memo what cannot be worked out from its rows."""
        memo, autopilot = self.session.memo, self.autopilot
        self.renders = memo.get("renders", 0)
        autopilot.overflows, autopilot.quoted = memo.get("overflows", 0), memo.get("quoted", 0)
        autopilot.tolerated, autopilot.triaged = memo.get("tolerated", 0), memo.get("triaged", 0)
        autopilot.aged = memo.get("aged", 0)
        if memo.get("changes") != self.session.changes:
            self.plan_anew()

    def plan_anew(self) -> None:
        self.checks = Checks()
        self.autopilot.tolerated = self.autopilot.screened = 0

    @property
    def format(self) -> Format:
        return FORMATS[self.session.format]

    @property
    def manners(self) -> Manners:
        return self.format.manners(self.session.model)

    @property
    def caches_at_marks(self) -> bool:
        model = self.session.model
        return providers.is_claude(model) or (not model and self.session.format == "anthropic")

    @property
    def meter(self) -> Meter:
        return Meter(**self.session.meter)

    @property
    def tokens(self) -> int:
        return self.meter.correct(self.view.tokens)

    @property
    def preamble(self) -> list[Node]:
        """The tool schemas and system prompt, where they travel apart from the messages."""
        items = (self.session.tools_item, self.session.system_item)
        return [self.log.nodes[item] for item in items if item]

    @property
    def sent(self) -> list[Node]:
        """The part of the view that the model has had; the rest has arrived since."""
        nodes = self.view.nodes
        for position in reversed(range(len(nodes))):
            node = nodes[position]
            if node.kind is Kind.INJECTION or self.session.handed in node.items:
                return nodes[: position + 1]
        return []

    def logged(self, item: int) -> Node:
        if item < 1 or item not in self.log.nodes or self.log.nodes[item].bundled:
            raise NotFoundError(_("This session has no message #{id}.").format(id=item))
        return self.log.nodes[item]

    def cache_cost(self, nodes: Sequence[Node]) -> int:
        """The cached tokens that a request of these nodes would have billed once more."""
        rebilled = cost.rebilled(self.sent, nodes, marked=self.caches_at_marks)
        return round(self.meter.scale * rebilled)

    def empty_view(self) -> View:
        """A view with no messages, which has counted the system prompt and the tools."""
        view = View(binds=providers.binds_reasoning(self.session.model))
        if not view.binds and providers.is_claude(self.session.model):
            # The harness may have dropped this thinking itself, since another model made it.
            view.bared = {node for node in self.history if node.id < 0}
        return view.count_apart(self.preamble)

    def render(self, edits: Sequence[Node]) -> View:
        """The view under these edits."""
        blocks = self.blocks + self.asides
        revised = self.layout.revise(self.view, edits, blocks)
        return revised or self.layout.render(edits, blocks, self.empty_view())

    def refresh(self) -> None:
        """Take a change of the edits or blocks into the view."""
        self.renders += 1
        self.view = self.render(self.edits)
        self.arrange()

    def arrange(self) -> None:
        """Take a change of the view, or bundles that have been written, into the request."""
        was, self.request = self.request, self._arranged()
        self.splices = rediff(self.history, self.request, was=was, splices=self.splices)

    def _arranged(self) -> list[Node]:
        self.unwritten, request = [], list[Node]()
        for message in bundles.arrange(self.view.nodes, self.manners):
            if isinstance(message, Node):
                request.append(message)
            elif written := self.log.bundles.get(message):
                request.append(written)
            else:
                self.unwritten.append(message)
                request += message.parts
        return request

    def replace_history(self, nodes: list[Node]) -> None:
        self.history = nodes
        ordered = bundles.in_view_order(nodes, self.log.nodes)
        self.layout = Layout(self.log.nodes, unfold(ordered, self.log.nodes))
        self._agenda, self.autopilot.screened, self.checks.injection = Agenda(), 0, True
        self.render_anew()

    def append(self, nodes: list[Node]) -> None:
        quick = self.view.can_append(nodes) and not any(n.kind is Kind.INJECTION for n in nodes)
        items = unfold(nodes, self.log.nodes)
        self.history += nodes
        self.layout.extend(items)
        self.checks.injection |= any(node.restarts for node in nodes)
        if not quick:
            self.render_anew()
            return
        length, last = len(self.view.nodes), self.view.nodes[-1]
        # What follows a message of ours may have to carry it, unless that is a reply.
        settled = last is self.request[-1] and not bundles.is_ours(last)
        self.view.extend(items)
        added = self.view.nodes[length:]
        if added == nodes and (settled or nodes[0].kind is Kind.ASSISTANT):
            self.request += added
        else:
            self._arrange_anew()

    def _arrange_anew(self) -> None:
        self.request = self._arranged()
        self.splices = diff(self.history, self.request)

    def render_anew(self) -> None:
        self.renders += 1
        self.view = self.layout.render(self.edits, self.blocks + self.asides, self.empty_view())
        self._arrange_anew()

    def describe(self, message: Json, kind: Kind | None, *, covers: Sequence[int] = ()) -> New:
        """A message that is not the harness's, as the log's next."""
        new = log.describe(self.session, message, item=self.log.last_id + 1)
        new.node.instructs |= kind is Kind.INJECTION and new.node.kind is Kind.SYSTEM
        new.node.kind, new.node.covers = kind or new.node.kind, covers
        return new._replace(written=True)

    def write(self, message: Json, kind: Kind, *, covers: Sequence[int] = ()) -> Node:
        """Log a message of ours. The caller holds a transaction."""
        new = self.describe(message, kind, covers=covers)
        log.store(self.session, [new])
        self.log.add(new.node, written=True)
        return new.node
