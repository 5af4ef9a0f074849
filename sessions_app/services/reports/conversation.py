"""Reading a session: the view, the log behind it, past requests and the token meter."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from sessions_app.engine import splices
from sessions_app.engine.bundles import is_ours
from sessions_app.engine.nodes import Node, unpack
from sessions_app.engine.outline import Outline, Turn
from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.formats import Json
from sessions_app.models import Edit, Session

from .. import log, states
from ..edits import audit, protection
from ..errors import NotFoundError
from . import filters
from .filters import EVERYTHING, Filter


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
    carried: bool = False  # our text, which travels inside a neighbouring message
    fold: Edit | None = None  # the fold that this row is the summary of
    queued: Edit | None = None  # the fold that will take this row
    protected: bool = False
    turn: int = 0  # 0 ahead of the view's first request
    opens: Turn | None = None  # the turn that this request begins
    calls: dict[str, Part] = field(default_factory=dict)  # by id, those that it may answer

    @property
    def role(self) -> str:
        return self.content.role

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def can_be_trimmed(self) -> bool:
        return self.kind is not Kind.ASSISTANT and bool(self.content.of("result", "image"))

    @property
    def parts(self) -> Sequence[Part]:
        return self.content.parts


@dataclass
class Page:
    rows: list[Row]
    count: int
    total_tokens: int = 0
    preamble: list[Row] = field(default_factory=list)  # system prompt and tools, if sent apart


def _rows(session: Session, nodes: Sequence[Node]) -> list[Row]:
    written = [node.id for node in nodes if node.covers]
    edits = {edit.node: edit for edit in audit.entries(session).filter(node__in=written)}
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


def page(
    session: Session, *, offset: int = 0, limit: int | None = None, only: Filter = EVERYTHING
) -> Page:
    """What the hook last handed to the model, and what has arrived since."""
    with filters.applied(session, only) as (state, shown):
        indexes, outline = shown[offset:][:limit], state.outline
        result, sent, preamble = Page([], len(shown), state.tokens), len(state.sent), state.preamble
        carried = {p for n in state.request if n.bundled[1:] for p in n.bundled if is_ours(p)}
    result.rows, result.preamble = _placed(session, outline, indexes), _rows(session, preamble)
    queued = {item: edit for edit in session.edits.pending() for item in unpack(edit.items)}
    for index, row in zip(indexes, result.rows, strict=True):
        row.arrived, row.queued = index >= sent, queued.get(outline.nodes[index].first_item)
        row.carried = outline.nodes[index] in carried
    return result


def _placed(session: Session, outline: Outline, indexes: Sequence[int]) -> list[Row]:
    """The rows at these indexes of the view. An outline only grows, so this needs no lock."""
    callers = {i: outline.partners.get(i, []) for i in indexes if outline.nodes[i].results}
    needed = sorted(set(indexes).union(*callers.values()))
    rows = dict(zip(needed, _rows(session, [outline.nodes[i] for i in needed]), strict=True))
    protected = protection.protected(session) if indexes else set()
    for index in indexes:
        row = rows[index]
        row.position, row.protected = index + 1, row.id in protected
        row.turn, row.opens = outline.turn_number(index), outline.turn_opened_at(index)
        calls = (call for i in callers.get(index, ()) for call in rows[i].content.of("call"))
        row.calls = {call.call_id: call for call in calls}
    return [rows[index] for index in indexes]


def positions(session: Session, items: Collection[int]) -> dict[int, int]:
    """Where each of these messages now stands in the view, or the summary that has taken it."""
    with states.opened(session) as state:
        outline = state.outline
    return {item: index + 1 for item in items if (index := outline.find(item)) is not None}


def message(session: Session, item: int) -> Row:
    """Any message of the log, as it was logged, with its place if it is in the view."""
    with states.opened(session) as state:
        node, outline = state.logged(item), state.outline
    [row] = _rows(session, [node])
    if item not in outline.indexes:
        return row
    [placed] = _placed(session, outline, [outline.indexes[item]])
    return replace(placed, tokens=row.tokens, content=row.content, message=row.message)


def partners(session: Session, item: int, *, most: int) -> list[Row]:
    """The results of a message's calls, or the calls that its results answer."""
    with states.opened(session) as state:
        outline = state.outline
    return _placed(session, outline, outline.partners.get(outline.indexes.get(item, -1), [])[:most])


def _listed(session: Session, items: Sequence[int], count: int) -> Page:
    with states.opened(session) as state:
        nodes = [state.log.nodes[item] for item in items]
    return Page(_rows(session, nodes), count)


def rows_of(session: Session, items: Sequence[int]) -> list[Row]:
    """These messages of the log, whether the view has them or not."""
    return _listed(session, items, len(items)).rows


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
    items = splices.replayed(steps)
    result = _listed(session, items, len(items))
    for position, row in enumerate(result.rows, 1):
        row.position = position
    apart = [item for item in (step.tools_item, step.system_item) if item]
    result.total_tokens, result.preamble = step.tokens, _listed(session, apart, 0).rows
    return result
