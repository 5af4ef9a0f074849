"""Gathering what the summaries of a group of folds are written from."""

from collections.abc import Sequence
from functools import partial

from sessions_app.engine import marks
from sessions_app.engine.marks import Speaker
from sessions_app.engine.nodes import extent, total_tokens, unpack
from sessions_app.engine.parts import Kind
from sessions_app.engine.summaries import quotes
from sessions_app.engine.summaries.extract import Past, Told
from sessions_app.engine.summaries.quotes import Quote, Voice
from sessions_app.models import Edit, Writer

from .. import log
from ..memory import toolsets
from ..state import State
from . import reasons
from .drafts import Draft

# The share of the limit that the person's words and the standing instructions may take.
QUOTED_SHARE = 1 / 3


def gather(
    state: State, group: Sequence[Draft], said: Sequence[Quote], *, limit: int | None
) -> list[Past]:
    """One for each draft, with its part of `said`. A draft whose quotes were cut gets a remark."""
    read, own = partial(log.entries, state.session), _written_by_others(state)
    pasts = [Past(state.branch, span_of(state, draft), read) for draft in group]
    current = quotes.current(said)
    for past in pasts:
        _fill(past, current, own)
    every = [quote for past in pasts for quote in past.quotes]
    fitted = quotes.fit(
        every, _most_quoted(state, limit), running=running(state), hint=_hint(state)
    )
    for draft, past in zip(group, pasts, strict=True):
        take(draft, past, fitted)
    return pasts


def take(draft: Draft, past: Past, fitted: quotes.Fitted) -> None:
    past.quotes = [quote for quote in fitted.quotes if quote.place in past.span]
    cut = [quote.item for quote in fitted.cut if quote.place in past.span]
    draft.quoted, draft.remarks = (
        past.quoted,
        reasons.naming(reasons.WORDS_CUT, cut) or draft.remarks,
    )


def span_of(state: State, draft: Draft) -> range:
    """The places of its items."""
    start = state.layout.index[draft.items[0]]
    return range(start, start + len(draft.items))


def running(state: State, *, before: int | None = None) -> int:
    """The place of the newest request that stands alone."""
    branch = state.branch
    places = reversed(range(len(branch) if before is None else before))
    return next(
        (at for at in places if branch[at].kind is Kind.PERSON and not branch[at].results), 0
    )


def _most_quoted(state: State, limit: int | None) -> int:
    if limit is None:
        return 10**12
    system = [node for node in state.view.nodes[:8] if node.kind is Kind.SYSTEM]
    fixed = state.meter.correct(total_tokens(state.preamble + system))
    return int(max(limit - fixed, limit / 4) * QUOTED_SHARE / state.meter.scale)


def _hint(state: State) -> str:
    if "history_read_item" in toolsets.held(state):
        hint = "search_history finds them, and history_read_item reads one by its #id."
        return toolsets.spelled(state, hint)
    return "Ask the user if you need to know what was said."


def _written_by_others(state: State) -> list[tuple[range, Edit]]:
    """The folds in force that the log alone cannot give again, with their places."""
    edits = state.session.edits.standing().filter(action=Edit.Action.FOLD)
    spans = ((state.layout.span(unpack(e.items)), e) for e in edits.exclude(writer=Writer.EXTRACT))
    return [(span, edit) for span, edit in spans if span]


def _fill(past: Past, said: Sequence[Quote], folds: Sequence[tuple[range, Edit]]) -> None:
    """What the person has summed up in their own words stays replaced by those."""
    inside = [(span, edit) for span, edit in folds if _within(span, past.span)]
    theirs = _outermost([fold for fold in inside if fold[1].writer == Writer.PERSON])
    past.replaced = [span for span, _edit in theirs]
    kept = [quote for quote in said if quote.place in past.span and past.shows(quote.place)]
    past.quotes = sorted([*kept, *(_as_quote(*fold) for fold in theirs)], key=lambda q: q.place)
    others = _outermost([fold for fold in inside if past.shows(fold[0].start)])
    summaries = [Told(span[-1], e.summary.removeprefix(e.quoted).strip()) for span, e in others]
    # A summary that the harness held before we knew the session is an item like any other.
    held = [at for at in past.span[:3] if past.branch[at].kind is Kind.SUMMARY and past.shows(at)]
    texts = (entry.content.text for entry in past.read([past.branch[at] for at in held]))
    past.summaries = [*map(Told, held, map(marks.without_heading, texts)), *summaries]


def _within(inner: range, outer: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _outermost(folds: Sequence[tuple[range, Edit]]) -> list[tuple[range, Edit]]:
    found: list[tuple[range, Edit]] = []
    for span, edit in sorted(folds, key=lambda fold: (fold[0].start, -len(fold[0]), -fold[1].pk)):
        if not (found and _within(span, found[-1][0])):
            found.append((span, edit))
    return found


def _as_quote(span: range, edit: Edit) -> Quote:
    first, last = extent(unpack(edit.items))
    label = f"{Speaker.USER} (#{first}-#{last}), summing up"
    return Quote(span.start, edit.node or first, Voice.PERSON, label, edit.summary)
