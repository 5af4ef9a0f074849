"""What a harness compacted by itself, as edits: in the audit, with their originals readable."""

from collections.abc import Iterator, Sequence

from django.utils import timezone

from sessions_app.engine import extract
from sessions_app.engine.nodes import Node, ids, pack, total_tokens, unfold
from sessions_app.engine.parts import Content, Kind
from sessions_app.models import Edit, Injection, Session, Writer

from . import pieces
from .history import Arrival
from .state import State


def adopt(state: State, arrival: Arrival) -> bool:
    """Returns whether any new message stands in for items that the harness had before."""
    messages = {new.node: new.content for new in arrival.new if new.node.stands_in}
    found = list(_replacements(state, arrival.nodes)) if messages else []
    # One whose originals we never saw is an item like any other from now on.
    for node in messages:
        node.stands_in = False
    if not found:
        return False
    group, size = pieces.next_group(state.session), state.view.tokens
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
        summary=extract.without_heading(content.text),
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
