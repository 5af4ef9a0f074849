"""Protecting messages, and finding those that the autopilot must spare."""

from django.utils.translation import gettext as _

from sessions_app.engine.nodes import unpack
from sessions_app.engine.parts import Kind
from sessions_app.models import Edit, Session

from .. import db, states
from ..errors import RefusedError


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
        else:
            session.protections.filter(item=marked).delete()
        db.changed(session)
