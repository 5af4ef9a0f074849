"""Undoing a fold for a harness that cannot take replies back: the messages return as text."""

from django.utils import timezone

from sessions_app.engine import extract, prompts
from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.models import Edit, Writer

from . import log, pieces
from .reasons import INEXACT
from .state import State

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
        extract.heading(summary.covers) + text, Kind.SUMMARY, covers=summary.covers
    )
    node.imposed = True
    state.edits.append(node)
    state.refresh()
    state.session.edits.create(
        group=pieces.next_group(state.session),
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
