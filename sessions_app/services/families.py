"""Sessions with their subagents."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from sessions_app.models import Session


class Family(NamedTuple):
    head: Session
    subagents: list[Session]


def heads(found: QuerySet[Session]) -> QuerySet[Session]:
    """The sessions with no parent among those found, so that an orphaned subagent is listed."""
    return found.filter(~Q(parent__in=found.values("key")) | Q(parent=F("key")))


def gather(chosen: Iterable[Session], found: QuerySet[Session]) -> list[Family]:
    """Each head with its subagents and theirs, oldest first. One query for each level."""
    listed = list(chosen)
    members: dict[str, list[Session]] = defaultdict(list)
    head_of = {head.key: head.key for head in listed}
    seen = set(head_of)
    while head_of:
        level = [s for s in found.filter(parent__in=head_of).order_by("pk") if s.key not in seen]
        head_of = {subagent.key: head_of[subagent.parent] for subagent in level}
        seen.update(head_of)
        for subagent in level:
            members[head_of[subagent.key]].append(subagent)
    return [Family(head, members[head.key]) for head in listed]


def lineage(session: Session) -> list[Session]:
    """The session, its parent, and so on up."""
    line, owned = [session], Session.objects.filter(owner_id=session.owner_id)
    while line[-1].parent:
        parent = owned.filter(key=line[-1].parent).first()
        if parent is None or parent in line:
            break
        line.append(parent)
    return line


def subagents(session: Session) -> list[Session]:
    """A session's subagents and theirs, all the way down."""
    [family] = gather([session], Session.objects.filter(owner_id=session.owner_id))
    return family.subagents
