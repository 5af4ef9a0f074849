"""The messages that the autopilot leaves alone, unless the request would overflow."""

from sessions_app.engine.nodes import unpack
from sessions_app.models import Edit, Session


def items(session: Session) -> set[int]:
    """What the person has restored or protected."""
    undone = session.edits.filter(status=Edit.Status.UNDONE).values_list("items", flat=True)
    return {item for runs in undone for item in unpack(runs)} | protected(session)


def protected(session: Session) -> set[int]:
    """A result stays protected in its shortened form, which has an id of its own."""
    marked = set(session.protections.values_list("item", flat=True))
    if not marked:
        return marked
    trims = session.edits.filter(action=Edit.Action.TRIM, in_force=True)
    shortened = trims.values_list("node", "items")
    return marked | {node for node, runs in shortened if node and runs[0][0] in marked}
