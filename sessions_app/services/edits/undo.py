"""Undoing an edit, unless another holds it or the request would overflow."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from sessions_app.engine.nodes import unpack
from sessions_app.models import Edit

from .. import states
from ..errors import ConflictError, OverflowWarningError
from ..state import State
from . import lifecycle


def request(edit: Edit, *, force: bool = False) -> None:
    """Bring back the messages of an edit, and of those made with it, at the next step."""
    with states.opened(edit.session) as state:
        edit.refresh_from_db()
        if edit.cancellable:
            lifecycle.cancel(edit)
            return
        if not edit.undoable:
            raise ConflictError(_("Fold {id} is not in force.").format(id=edit.pk))
        standing = list(edit.session.edits.standing())
        group = [other for other in standing if other.group == edit.group]
        rest = [other for other in standing if other.group != edit.group]
        _refuse_inner(state, group, [*rest, *edit.session.edits.pending().order_by("id")])
        if not force:
            _warn_of_overflow(state, rest)
        lifecycle.undo(edit)


def _refuse_inner(state: State, group: Sequence[Edit], others: Sequence[Edit]) -> None:
    inner = {edit.items[0][0] for edit in group}
    for other in reversed(others):
        items = unpack(other.items)
        if other.pk > group[0].pk and inner.intersection(items) and set(items) <= state.live:
            why = _("This fold lies inside fold {id}; undo that one first.")
            raise ConflictError(why.format(id=other.pk))


def _warn_of_overflow(state: State, remaining: Sequence[Edit]) -> None:
    window = state.settings.window_size(state.session)
    view = state.render([state.log.nodes[edit.node or 0] for edit in remaining])
    size = state.meter.correct(view.tokens)
    if window and size > window:
        why = _("Undoing this makes the request {size:,} tokens; the window holds {window:,}.")
        raise OverflowWarningError(why.format(size=size, window=window))
