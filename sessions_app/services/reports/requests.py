"""Past requests, replayed from the stored splices: their sizes, their cost, and each in detail."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from sessions_app.engine import splices
from sessions_app.engine.nodes import total_tokens
from sessions_app.engine.requests import Change, Ledger, Request
from sessions_app.models import Edit, Session

from .. import locks, states
from ..errors import NotFoundError
from . import conversation
from .conversation import Row

COLUMNS = ("revision", "sent", "view", "usage", "tools_item", "system_item")


def of_session(session: Session) -> list[Request]:
    with states.opened(session) as state:
        kept, revision = state.reports, state.session.revision
    with locks.holding(kept.ledger_lock):
        if kept.ledger is None or _amended(session, kept.ledger):
            kept.ledger = Ledger(state.log.nodes, marked=state.caches_at_marks)
        if kept.ledger.revision < revision:
            _catch_up(session, kept.ledger, revision)
        return kept.ledger.requests.copy()


def _amended(session: Session, ledger: Ledger) -> bool:
    """A harness may take back its newest request."""
    newest = ledger.requests[-1].revision if ledger.requests else 0
    return session.steps.filter(revision=newest, sent=False).exists()


def _catch_up(session: Session, ledger: Ledger, revision: int) -> None:
    handoffs = session.edits.filter(source__in=(Edit.Source.HANDOFF, Edit.Source.SLIDING))
    ledger.handoffs = set(handoffs.values_list("node", flat=True))
    steps = session.steps.filter(revision__range=(ledger.revision + 1, revision))
    for number, sent, view, usage, *apart in steps.values_list(*COLUMNS):
        ledger.step(number, view, usage)
        if sent:
            ledger.send([item for item in apart if item])


MOST_POINTS = 500
EDITS = (Change.HANDOFF, Change.FOLD, Change.TRIM)


@dataclass(frozen=True)
class RequestPart:
    rows: list[Row]  # one page of them
    count: int
    tokens: int


@dataclass(frozen=True)
class RequestDetail:
    request: Request
    at: datetime
    requests: int  # in the session
    growth: int
    rebilled: int  # tokens that the request before had too, but that the cache cannot cover
    messages: RequestPart
    added: RequestPart
    removed: RequestPart


def sample(listed: Sequence[Request], broken: Container[int | None]) -> list[Request]:
    """Choose few enough to draw: of each run the largest, its weightiest edit and a break."""
    size = max(-(-len(listed) // MOST_POINTS), 1)
    chosen: dict[int, Request] = {}
    for start in range(0, len(listed), size):
        stretch = listed[start : start + size]
        changed = [request for request in stretch if request.changes]
        edited = [request for edit in EDITS for request in changed if edit in request.changes]
        largest = max(stretch, key=lambda request: request.tokens)
        breaks = [request for request in stretch if request.number in broken]
        chosen |= {request.number: request for request in [largest, *edited[:1], *breaks[:1]]}
    return [chosen[number] for number in sorted(chosen)]


def detail(
    session: Session, number: int, *, offset: int = 0, limit: int | None = None
) -> RequestDetail:
    """One request beside the one before. `offset` and `limit` apply to each of its lists."""
    listed = of_session(session)
    if not 1 <= number <= len(listed):
        raise NotFoundError(_("This session has no request {number}.").format(number=number))
    request, earlier = listed[number - 1], listed[: number - 1]
    was = splices.replayed(step for sent in earlier for step in sent.steps)
    now = _placed(request, splices.replayed(request.steps, before=was))
    before = _placed(earlier[-1], was) if earlier else {}
    with states.opened(session) as state:
        log = state.log.nodes

    def messages(places: dict[int, int | None], without: dict[int, int | None]) -> RequestPart:
        items = [item for item in places if item not in without]
        shown = items[offset:][:limit]
        rows = conversation.rows_of(session, shown)
        for row, item in zip(rows, shown, strict=True):
            row.position = places[item]
        return RequestPart(rows, len(items), total_tokens(log[item] for item in items))

    added = messages(now, before)
    return RequestDetail(
        request=request,
        at=session.steps.get(revision=request.revision).at,
        requests=len(listed),
        growth=request.tokens - (earlier[-1].tokens if earlier else 0),
        rebilled=max(request.tokens - request.cached - added.tokens, 0),
        messages=messages(now, {}),
        added=added,
        removed=messages(before, now),
    )


def _placed(request: Request, items: Sequence[int]) -> dict[int, int | None]:
    """By id, its position in the request. What travels apart from the messages has none."""
    return dict.fromkeys(request.preamble) | {item: at for at, item in enumerate(items, 1)}
