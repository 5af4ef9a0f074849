"""Protecting a message from the autopilot. `spared` is where the autopilot asks."""

from django.utils.translation import gettext as _

from sessions_app.engine.parts import Kind
from sessions_app.models import Session

from . import db
from . import state as states
from .errors import RefusedError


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
