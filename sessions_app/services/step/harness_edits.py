"""What a harness compacted by itself, as edits: in the audit, with their originals readable."""

from collections.abc import Iterator, Sequence

from django.utils import timezone

from sessions_app.engine import marks
from sessions_app.engine.nodes import Node, ids, pack, total_tokens, unfold
from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.summaries import prompts
from sessions_app.models import Edit, Injection, Session, Writer

from .. import log
from ..edits import drafts
from ..edits.reasons import INEXACT
from ..state import State
from .intake import Arrival


def adopt(state: State, arrival: Arrival) -> bool:
    """Returns whether any new message stands in for items that the harness had before."""
    messages = {new.node: new.content for new in arrival.new if new.node.stands_in}
    found = list(_replacements(state, arrival.nodes)) if messages else []
    # One whose originals we never saw is an item like any other from now on.
    for node in messages:
        node.stands_in = False
    if not found:
        return False
    group, size = drafts.next_group(state.session), state.view.tokens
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


def edit_for(session: Session, node: Node, content: Content, *, group: int) -> Edit:
    """The audit's line for a stand-in, still without its positions and figures."""
    return Edit(
        session=session,
        group=group,
        action=Edit.Action.FOLD if node.kind is Kind.SUMMARY else Edit.Action.TRIM,
        status=Edit.Status.DONE,
        source=Edit.Source.HARNESS,
        actor=session.harness,
        items=pack(node.covers),
        summary=marks.without_heading(content.text),
        writer=Writer.HARNESS,
        node=node.id,
        in_force=True,
        finished=timezone.now(),
    )


def _release_swallowed_blocks(state: State, arrival: Arrival) -> None:
    """They are placed anew, since the middle of a history is a costly place to insert."""
    swallowed = set(ids(state.history)) - set(ids(arrival.nodes))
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


def restore(state: State, cause: str) -> bool:
    """Returns whether the harness still holds the summary of a fold that was undone."""
    held = [node.id for node in state.history if node.kind is Kind.SUMMARY]
    undone = state.session.edits.filter(status=Edit.Status.UNDONE, in_force=False, node__in=held)
    edits = list(undone.exclude(source=Edit.Source.TRANSCRIPT))
    for edit in edits:
        edit.reason = INEXACT.format(cause)
        edit.save(update_fields=["reason"])
        _stand_in(state, edit)
    return bool(edits)


def _stand_in(state: State, undone: Edit) -> None:
    summary = state.log.nodes[undone.node or 0]
    text = OPENING + "".join(prompts.transcript(log.entries(state.session, _shown(state, summary))))
    node = state.write_text(
        marks.heading(summary.covers) + text, Kind.SUMMARY, covers=summary.covers
    )
    node.imposed = True
    state.edits.append(node)
    state.refresh()
    state.session.edits.create(
        group=drafts.next_group(state.session),
        status=Edit.Status.DONE,
        source=Edit.Source.TRANSCRIPT,
        actor=state.session.harness,
        items=undone.items,
        first_position=undone.first_position,
        last_position=undone.last_position,
        summary=text,
        writer=Writer.EXTRACT,
        reason=undone.reason,
        node=node.id,
        in_force=True,
        finished=timezone.now(),
    )


def _shown(state: State, summary: Node) -> list[Node]:
    """What an exact undo would show, inner folds included."""
    covered = set(summary.covers)
    return [node for node in state.view.nodes if node.first_item in covered]
