"""Protecting messages, and finding those that the autopilot must spare."""

from collections.abc import Collection, Iterable

from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Node, unpack
from sessions_app.engine.parts import Kind
from sessions_app.models import Edit, Session, Window

from .. import db, states
from ..errors import RefusedError
from . import lifecycle, reasons


def spared(session: Session) -> set[int]:
    """What the person has restored or protected."""
    undone = session.edits.filter(status=Edit.Status.UNDONE).values_list("items", flat=True)
    return {item for runs in undone for item in unpack(runs)} | protected(session)


def protected(session: Session) -> set[int]:
    """The ids of the protected messages, and of their shortened forms."""
    marked = set(session.protections.values_list("item", flat=True))
    if not marked:
        return marked
    trims = session.edits.filter(action=Edit.Action.TRIM, in_force=True)
    shortened = trims.values_list("node", "items")
    return marked | {node for node, runs in shortened if node and runs[0][0] in marked}


def change(session: Session, item: int, *, protected: bool) -> None:
    with states.opened(session) as state, db.writing():
        outline = state.outline
        node = outline.nodes[outline.indexes[item]] if item in outline.indexes else None
        if node is None or node.kind is Kind.INJECTION:
            why = _("Message #{id} is not one that the autopilot could change.")
            raise RefusedError(why.format(id=item))
        # A trim may be undone or made again, so the mark goes on the result behind it.
        marked = node.id if node.kind is Kind.SUMMARY else node.first_item
        if protected:
            session.protections.get_or_create(item=marked)
            _withdraw_queued(session, node.first_item)
        else:
            session.protections.filter(item=marked).delete()
        db.changed(session)


def _withdraw_queued(session: Session, item: int) -> None:
    """Cancel the edit that would take it, unless that is a fold whose range the person chose."""
    pending = session.edits.pending()
    edit = pending.filter(pk=lifecycle.queued_items(session).get(item, 0)).first()
    if edit is None or edit.source in (Edit.Source.RANGE, Edit.Source.RECORD):
        return
    if edit.source in (Edit.Source.HANDOFF, Edit.Source.SLIDING):
        # A handoff is planned again as a whole: unasked at the limit, or else for whoever asked.
        if edit.actor in (Window.Trigger.PERSON, Window.Trigger.MODEL):
            session.windows.create(trigger=edit.actor)
        lifecycle.cancel_all(session, pending.filter(group=edit.group), reason=reasons.PROTECTED)
    else:
        lifecycle.cancel_all(session, pending.filter(pk=edit.pk), reason=reasons.PROTECTED)


def remarks(session: Session, nodes: Iterable[Node], kept: Collection[int]) -> list[str]:
    """What the audit says of an automatic edit of these nodes, where protection gave way."""
    marked = () if kept else protected(session)
    return reasons.naming(reasons.UNPROTECTED, [node.item for node in nodes if node.item in marked])
