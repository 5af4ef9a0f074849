"""Edits that a harness forces on us: its compactions, and an undo that it takes only as text."""

from collections.abc import Iterator, Sequence

from sessions_app.engine import marks
from sessions_app.engine.layout import Layout
from sessions_app.engine.nodes import Node, ids, pack, total_tokens, unbundled, unfold
from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.summaries import prompts
from sessions_app.engine.view import View
from sessions_app.models import Edit, Injection, Session, Writer

from .. import log
from ..edits import lifecycle
from ..edits.reasons import INEXACT, SEALED
from ..state import State
from .arrival import Arrival
from .journal import Journal


def adopt_compactions(journal: Journal, arrival: Arrival) -> bool:
    """Audit the new messages that stand in for earlier items. Returns whether there were any."""
    state = journal.state
    messages = {new.node: new.content for new in arrival.new if new.node.stands_in}
    found = list(_replacements(state, unbundled(arrival.nodes))) if messages else []
    # One whose originals we never saw is an item like any other from now on.
    for node in messages:
        node.stands_in = False
    if not found:
        return False
    journal.begin()
    group, size = lifecycle.next_group(state.session), state.view.tokens
    for node, items in found:
        covered = set(items)
        shown = enumerate(state.view.nodes, 1)
        hidden = {at: n for at, n in shown if n.first_item in covered}
        before, size = size, size - total_tokens(hidden.values()) + node.tokens
        node.covers, node.imposed = items, True
        edit = edit_for(state.session, node, messages[node], group=group)
        edit.first_position, edit.last_position = min(hidden, default=0), max(hidden, default=0)
        edit.tokens_before, edit.tokens_after = map(state.meter.correct, (before, size))
        edit.save()
        state.edits.append(node)
    _release_swallowed_blocks(state, arrival)
    return True


def audit_sealed_compaction(journal: Journal, arrival: Arrival, view: View, *, was: Layout) -> None:
    """Codex keeps the person's messages, and puts one encrypted item in place of the rest."""
    state = journal.state
    gone = [node.id for node in was.branch if node.id not in state.live]
    if gone and any(new.node.restarts for new in arrival.new):
        journal.begin()
        before, after = map(state.meter.correct, (view.tokens, state.view.tokens))
        lifecycle.witnessed(
            state.session,
            items=pack(gone),
            first_position=1,
            last_position=len(view.nodes),
            tokens_before=before,
            tokens_after=after,
            reason=SEALED,
        )


def edit_for(session: Session, node: Node, content: Content, *, group: int) -> Edit:
    """The audit's line for a stand-in, still without its positions and figures."""
    return lifecycle.imposed(
        session,
        node,
        group=group,
        action=Edit.Action.FOLD if node.kind is Kind.SUMMARY else Edit.Action.TRIM,
        source=Edit.Source.HARNESS,
        summary=marks.without_heading(content.text),
        writer=Writer.HARNESS,
    )


def _release_swallowed_blocks(state: State, arrival: Arrival) -> None:
    """They are placed anew, since the middle of a history is a costly place to insert."""
    swallowed = set(ids(unbundled(state.history))) - set(ids(unbundled(arrival.nodes)))
    kept = [block for block in state.blocks if block.node not in swallowed]
    if kept != state.blocks:
        state.blocks = kept
        Injection.objects.filter(session=state.session).update(blocks=kept, stale=True)


def _replacements(state: State, nodes: Sequence[Node]) -> Iterator[tuple[Node, list[int]]]:
    """Each stand-in takes the vanished items that followed the item before it."""
    kept = set(ids(unfold(nodes, state.log.nodes)))
    index = {node.id: position for position, node in enumerate(state.branch)}
    done = 0
    for node in nodes:
        if not node.stands_in:
            done = index.get(node.last_item, done - 1) + 1
            continue
        start = done
        while done < len(state.branch) and state.branch[done].id not in kept:
            done += 1
            if node.kind is not Kind.SUMMARY:
                break
        if done > start and node.results == (state.branch[start].results if node.results else ()):
            yield node, ids(state.branch[start:done])


OPENING = "These messages follow in full, as a transcript.\n"


def restore_as_text(state: State, cause: str) -> bool:
    """Replace by a transcript each undone summary that the harness still holds, if there is any."""
    held = [node.id for node in state.history if node.kind is Kind.SUMMARY]
    undone = state.session.edits.filter(status=Edit.Status.UNDONE, in_force=False, node__in=held)
    edits = list(undone.exclude(source=Edit.Source.TRANSCRIPT))
    for edit in edits:
        edit.reason = INEXACT.format(cause)
        edit.save(update_fields=["reason"])
        _transcribe(state, edit)
    return bool(edits)


def _transcribe(state: State, undone: Edit) -> None:
    summary = state.log.nodes[undone.node or 0]
    text = OPENING + "".join(prompts.transcript(log.entries(state.session, _shown(state, summary))))
    node = state.write(
        state.format.write(marks.heading(summary.covers) + text),
        Kind.SUMMARY,
        covers=summary.covers,
    )
    node.imposed = True
    state.edits.append(node)
    state.refresh()
    lifecycle.imposed(
        state.session,
        node,
        group=lifecycle.next_group(state.session),
        source=Edit.Source.TRANSCRIPT,
        first_position=undone.first_position,
        last_position=undone.last_position,
        summary=text,
        writer=Writer.EXTRACT,
        reason=undone.reason,
    ).save()


def _shown(state: State, summary: Node) -> list[Node]:
    """What an exact undo would show, inner folds included."""
    covered = set(summary.covers)
    return [node for node in state.view.nodes if node.first_item in covered]
