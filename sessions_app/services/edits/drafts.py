"""Edits in the making. Every planner's result reaches the queue through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from sessions_app.engine import marks, tokens
from sessions_app.engine.cost import rebilled
from sessions_app.engine.nodes import Entry, Node, items_of, pack, total_tokens
from sessions_app.engine.parts import Kind
from sessions_app.formats import FORMATS, Json
from sessions_app.models import Edit, Session, sql

from .. import log
from ..state import State

COVERED_ELSEWHERE = "(Covered by the neighbouring summary.)"


@dataclass
class Draft:
    """One edit of a group: a fold, or with a `message`, a trim."""

    span: range
    items: Sequence[int]
    entries: list[Entry]
    summary: str = ""
    message: Json | None = None
    message_tokens: int = 0
    source: str = ""  # where the edits of one group differ in it

    @property
    def weight(self) -> int:
        return total_tokens(entry.node for entry in self.entries)

    @property
    def size(self) -> int:
        return self.message_tokens or tokens.of_summary(marks.heading(self.items) + self.summary)

    @property
    def saves(self) -> bool:
        return self.size < self.weight


def fold(state: State, span: range) -> Draft:
    # The injection is not folded away: it stays, behind the summary.
    nodes = [n for n in state.view.nodes[span.start : span.stop] if n.kind is not Kind.INJECTION]
    return of_entries(span, log.entries(state.session, nodes))


def of_entries(span: range, entries: list[Entry]) -> Draft:
    return Draft(span, items_of(entry.node for entry in entries), entries)


def trims(state: State, planned: Mapping[Node, Mapping[str, str]]) -> list[Draft]:
    """`planned` gives, for each node of the view, the new text of its results by call id,
    or none to drop its reasoning."""
    form = FORMATS[state.session.format]
    positions = {node: at for at, node in enumerate(state.view.nodes) if node in planned}
    pieces = []
    for node, body in zip(planned, log.bodies(state.session, list(planned)), strict=True):
        texts = planned[node]
        message = form.shorten(body, texts) if texts else form.without_reasoning(body) or body
        span, shorter = range(positions[node], positions[node] + 1), form.read(message)
        piece = Draft(span, node.items, [Entry(node, form.read(body))])
        piece.summary, piece.message = shorter.text, message
        piece.message_tokens = tokens.of_message(shorter.parts)
        pieces.append(piece)
    return [piece for piece in pieces if piece.saves]


def effect(state: State, pieces: Sequence[Draft]) -> dict[str, int]:
    """The tokens that these would free, and the cached tokens that would be billed once more."""
    drafts = [
        Node(
            state.log.last_id + n,
            Kind.RESULT if p.message else Kind.SUMMARY,
            p.size,
            n,
            covers=p.items,
        )
        for n, p in enumerate(pieces, 1)
    ]
    view, meter = state.render(state.edits + drafts), state.meter
    return {
        "tokens_before": state.tokens,
        "tokens_after": meter.correct(view.tokens),
        "tokens_freed": state.tokens - meter.correct(view.tokens),
        "cache_cost": round(meter.scale * rebilled(state.sent, view.nodes)),
    }


def next_group(session: Session) -> int:
    return sql.last_group(session.pk) + 1


def queue(state: State, pieces: Sequence[Draft], **details: str) -> QuerySet[Edit]:
    """Queue these as one group. The caller holds a transaction."""
    session, group = state.session, next_group(state.session)
    shared = sql.defaults(Edit) | {"session_id": session.pk, "group": group} | details
    sql.insert(Edit, [shared | _columns(piece) for piece in pieces])
    return session.edits.filter(group=group)


def _columns(piece: Draft) -> dict[str, Any]:
    return {
        "action": Edit.Action.TRIM if piece.message else Edit.Action.FOLD,
        "items": pack(piece.items),
        "first_position": piece.span[0] + 1,
        "last_position": piece.span[-1] + 1,
        "summary": piece.summary,
        "body": log.dump(piece.message) if piece.message else "",
    } | ({"source": piece.source} if piece.source else {})
