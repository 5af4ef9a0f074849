"""The messages that the autopilot leaves alone, unless the request would overflow."""

from sessions_app.engine.nodes import unpack
from sessions_app.models import Edit, Session


def items(session: Session) -> set[int]:
    """What the person has restored."""
    undone = session.edits.filter(status=Edit.Status.UNDONE).values_list("items", flat=True)
    return {item for runs in undone for item in unpack(runs)}
