"""Shortening tool results by hand. Both ends of each stay, and the log keeps all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Entry, Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.planners import windowing
from sessions_app.engine.text import clip_middle
from sessions_app.models import Edit, Session

from .. import log, settings, states
from ..errors import RefusedError
from ..state import State
from . import drafts, lifecycle
from .drafts import Draft, Effect


@dataclass(frozen=True)
class Trimmed:
    id: int
    position: int
    tokens_before: int
    tokens_after: int
    text: str  # what remains


@dataclass(frozen=True)
class TrimPreview(Effect):
    results: list[Trimmed]  # without those that are short enough already


def preview(session: Session, items: Iterable[int], *, keep: int | None = None) -> TrimPreview:
    """What trims of these results would do. `keep` is how many characters of each stay."""
    state = states.snapshot(session)
    planned = _plan(state, items, keep)
    results = [
        Trimmed(p.nodes[0].item, p.span.start + 1, p.weight, p.size, p.summary) for p in planned
    ]
    return TrimPreview(results=results, **vars(drafts.effect(state, planned)))


def queue(
    session: Session, items: Iterable[int], *, actor: str, keep: int | None = None
) -> list[Edit]:
    """Queue the trims for the next step, as one group."""
    state = states.snapshot(session)
    planned = _plan(state, items, keep)
    return list(lifecycle.submit(session, planned, actor=actor, source=Edit.Source.RESULT))


def kept_by_default(session: Session) -> int:
    rules = settings.of_session(session).triage_rules
    return rules.head_chars + rules.tail_chars


def _plan(state: State, items: Iterable[int], keep: int | None) -> list[Draft]:
    rules = state.settings.triage_rules
    head, tail = rules.head_chars, rules.tail_chars
    if keep is not None:
        head = keep * head // max(head + tail, 1)
        tail = keep - head
    entries = log.entries(state.session, _results(state.view.nodes, set(items)))
    shorter = {entry.node: _clip(entry, head, tail) for entry in entries}
    shorter = {node: texts for node, texts in shorter.items() if texts or node.media_bytes}
    planned = drafts.trims(state, shorter)
    if not planned:
        why = _("Keeping {count:,} characters of each result saves nothing.")
        raise RefusedError(why.format(count=head + tail))
    lifecycle.refuse_overlap(state.session, planned)
    return planned


def _can_be_trimmed(node: Node) -> bool:
    return bool(node.results or node.media_bytes) and node.kind is not Kind.ASSISTANT


def _results(view: Sequence[Node], items: set[int]) -> list[Node]:
    nodes = [node for node in view if node.id in items and _can_be_trimmed(node)]
    if others := items.difference(node.id for node in nodes):
        why = _("Message #{id} is not a tool result in the conversation, or has just been trimmed.")
        raise RefusedError(why.format(id=min(others)))
    return nodes


def _clip(entry: Entry, head: int, tail: int) -> windowing.Texts:
    item, texts = entry.node.first_item, {}
    for result in entry.content.of("result"):
        text = clip_middle(result.text, head=head, tail=tail, item=item)
        if len(text) < len(result.text):
            texts[result.call_id] = text
    return texts
