"""Reading a session: the view, the log behind it, past requests and the token meter."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Node, unpack
from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.formats import Json
from sessions_app.models import Edit, Session

from . import folds, log
from . import state as states
from .errors import NotFoundError


@dataclass
class Row:
    id: int
    kind: Kind
    tokens: int
    content: Content
    message: Json  # in the harness's own format
    position: int | None = None  # from 1; None outside the view
    arrived: bool = False  # since the last request
    reasoning_dropped: bool = False
    fold: Edit | None = None  # the fold that this row is the summary of
    queued: Edit | None = None  # the fold that will take this row

    @property
    def role(self) -> str:
        return self.content.role

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def parts(self) -> Sequence[Part]:
        return self.content.parts


@dataclass
class Page:
    rows: list[Row]
    count: int
    total_tokens: int = 0
    preamble: list[Row] = field(default_factory=list)  # system prompt and tools, if sent apart


@dataclass(frozen=True)
class Meter:
    tokens: int
    window: int | None
    limit: int | None
    measured: bool  # corrected by the provider's usage, and not only estimated
    by_kind: dict[Kind, int]  # estimates
    messages: int
    queued: int  # edits that wait for the next step
    window_number: int
    summary_tokens: int  # what summaries have cost

    @property
    def excess(self) -> int:
        """Tokens past the limit."""
        return max(self.tokens - self.limit, 0) if self.limit else 0


def _rows(session: Session, nodes: Sequence[Node]) -> list[Row]:
    written = [node.id for node in nodes if node.covers]
    edits = {edit.node: edit for edit in folds.audit(session).filter(node__in=written)}
    return [
        Row(
            id=node.item,
            kind=node.kind,
            tokens=node.tokens,
            content=log.read(session, message),
            message=message,
            reasoning_dropped=node.id < 0,
            fold=edits.get(node.id),
        )
        for node, message in zip(nodes, log.bodies(session, nodes), strict=True)
    ]


def page(session: Session, *, offset: int = 0, limit: int | None = None) -> Page:
    """What the hook last handed to the model, and what has arrived since."""
    with states.opened(session) as state:
        nodes = state.view.nodes[offset : None if limit is None else offset + limit]
        result = Page([], len(state.view.nodes), state.tokens)
        sent, preamble = len(state.sent), state.preamble
    queued = {item: edit for edit in folds.pending(session) for item in unpack(edit.items)}
    result.rows, result.preamble = _rows(session, nodes), _rows(session, preamble)
    for position, (row, node) in enumerate(zip(result.rows, nodes, strict=True), offset + 1):
        row.position, row.arrived = position, position > sent
        row.queued = queued.get((node.covers or [node.id])[0])
    return result


def positions(session: Session, items: Collection[int]) -> dict[int, int]:
    """Where each of these messages now stands in the view, or the summary that has taken it."""
    wanted = set(items)
    with states.opened(session) as state:
        nodes = state.view.nodes.copy() if wanted else []
    found: dict[int, int] = {}
    for position, node in enumerate(nodes, 1):
        if node.id in wanted or node.covers:
            found |= dict.fromkeys(wanted.intersection([node.id, *node.covers]), position)
    return found


def message(session: Session, item: int) -> Row:
    """Any message of the log, as it was logged, with its position if it is in the view."""
    with states.opened(session) as state:
        if item < 1 or item not in state.log.nodes:
            raise NotFoundError(_("This session has no message #{id}.").format(id=item))
        shown = enumerate(state.view.nodes, 1)
        position = next((position for position, node in shown if node.item == item), None)
        [row] = _rows(session, [state.log.nodes[item]])
    row.position = position
    return row


def _listed(session: Session, items: Sequence[int], count: int) -> Page:
    with states.opened(session) as state:
        nodes = [state.log.nodes[item] for item in items]
    return Page(_rows(session, nodes), count)


def originals(edit: Edit, *, offset: int = 0, limit: int | None = None) -> Page:
    """The messages that a fold replaces, as the harness sent them."""
    items = unpack(edit.items)
    return _listed(edit.session, items[offset:][:limit], len(items))


def logged(
    session: Session, *, search: str = "", offset: int = 0, limit: int | None = None
) -> Page:
    """Every message that the session ever had, folded and abandoned ones too."""
    items = list(log.containing(session, search).values_list("item", flat=True))
    return _listed(session, items[offset:][:limit], len(items))


def request_at(session: Session, revision: int) -> Page:
    """The view as it was after a past step."""
    step = session.steps.filter(revision=revision).first()
    if step is None:
        raise NotFoundError(_("This session has no revision {id}.").format(id=revision))
    steps = session.steps.filter(revision__lte=revision).values_list("view", flat=True)
    items = states.replay(steps)
    result = _listed(session, items, len(items))
    for position, row in enumerate(result.rows, 1):
        row.position = position
    apart = [item for item in (step.tools_item, step.system_item) if item]
    result.total_tokens, result.preamble = step.tokens, _listed(session, apart, 0).rows
    return result


def meter(session: Session) -> Meter:
    with states.opened(session) as state:
        by_kind: Counter[Kind] = Counter()
        for node in state.preamble + state.view.nodes:
            by_kind[node.kind] += node.tokens
        session = state.session
        return Meter(
            tokens=state.tokens,
            window=state.settings.window(session),
            limit=state.settings.limit(session),
            measured=bool(state.meter.reported),
            by_kind={kind: by_kind[kind] for kind in Kind if by_kind[kind]},
            messages=len(state.view.nodes),
            queued=folds.pending(session).count(),
            window_number=session.window_number,
            summary_tokens=session.summary_input_tokens + session.summary_output_tokens,
        )
