"""Finding, naming and deleting sessions."""

import hashlib
import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Replace
from django.utils.translation import gettext as _

from sessions_app.engine.parts import Kind
from sessions_app.engine.text import gist, storable
from sessions_app.models import Deletion, Injection, Pin, Record, Session
from sessions_app.models.sessions import LOG

from . import db, families, locks, log, settings, states
from .charges import books
from .errors import NotFoundError, RefusedError

KEY = re.compile(r"(?!\.{1,2}\Z)[^/\x00-\x1f\x7f]{1,200}")
DEMO_KEY, DEMO_HARNESS = "contextui-demo", "demo script"


def of_owner(owner: User, *, search: str = "") -> QuerySet[Session]:
    found = Session.objects.filter(owner=owner).order_by("-last_seen")
    for word in storable(search).split():
        found = found.filter(db.holding(word, "title", "key", "project"))
    return found


def listed(found: QuerySet[Session]) -> QuerySet[Session]:
    """Without the imported logs of live sessions, to which those lead, or their subagents."""
    live = Session.objects.filter(owner=OuterRef("owner"), origin="")
    named = [Replace(OuterRef(field), Value(LOG), Value("")) for field in ("key", "parent")]
    twin, child = (Exists(live.filter(key=key)) for key in named)
    return found.exclude(~Q(origin="") & (twin | (child & Q(parent__endswith=LOG))))


def twin(session: Session) -> Session | None:
    """A live session's imported log, or the other way round."""
    owned = Session.objects.filter(owner_id=session.owner_id)
    if session.imported:
        return owned.filter(key=session.own_key, origin="").first()
    return owned.filter(key=session.key + LOG).exclude(origin="").first()


def harnesses(owner: User) -> list[dict[str, Any]]:
    """List the harnesses and when each was last heard from, which shows a plugin that fails."""
    named = Session.objects.filter(owner=owner, origin="").values("harness")
    rows = named.annotate(seen=Max("last_seen"), count=Count("pk")).order_by("-seen")
    return [{"name": r["harness"], "last_seen": r["seen"], "sessions": r["count"]} for r in rows]


def get(owner: User, key: str) -> Session:
    session = of_owner(owner).filter(key=key).first() if KEY.fullmatch(key) else None
    if session is None:
        raise NotFoundError(_("There is no session “{id}”.").format(id=key))
    return session


def of_launch(owner: User, launch: str) -> Session | None:
    """The one that the agent of this `contextui run` was last in."""
    return of_owner(owner).filter(launch=launch, parent="").first()


def create(owner: User, key: str, **fields: Any) -> Session:
    if not KEY.fullmatch(key):
        raise RefusedError("A session id has 1 to 200 characters, none of them a slash or control.")
    tool_set = settings.of_owner(owner).tools
    with db.writing():
        session = Session.objects.create(owner=owner, key=key, tool_set=tool_set, **fields)
        # An imported view is what the model saw, so no injection is due until the person asks.
        Injection.objects.create(session=session, stale=not session.imported)
    return session


def title_from(new: Iterable[log.New]) -> str:
    """The start of the person's first request."""
    return next((gist(n.content.words, 80) for n in new if n.node.kind is Kind.PERSON), "")


def hashed(name: str) -> str:
    """For a name that must be known again after all that it names has been erased."""
    return hashlib.sha256(ascii(name).encode()).hexdigest()


def delete(session: Session, *, for_good: bool = False) -> None:
    """Erase the session and its subagents, messages and all. Their pins stay. `for_good`: their
    logs will not bring them back."""
    if not session.imported and (imported := twin(session)):
        delete(imported, for_good=for_good)
    with locks.session(session.owner_id, session.key), db.erasing():
        for member in [session, *families.subagents(session)]:
            Pin.objects.filter(record__session=member).update(home=str(member))
            member.records.filter(pin=None).delete()
            Record.objects.filter(session=member).update(items=[])
            for name in filter(None, [member.origin, hashed(member.own_key)] if for_good else []):
                Deletion.objects.create(owner_id=member.owner_id, name=name)
            books.forget(member)
            states.forget(member.pk)
            Session.objects.filter(pk=member.pk).delete()
        db.announce(session.owner_id)


def free_key(owner_id: int, name: str) -> str:
    similar = Session.objects.filter(owner_id=owner_id, key__startswith=name)
    taken = set(similar.values_list("key", flat=True))
    keys = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(key for key in keys if key not in taken)


def make_way(session: Session) -> None:
    """Rename an imported session, whose id a harness has resumed. That gets none of its edits."""
    with db.writing():
        key = free_key(session.owner_id, session.key + LOG)
        imported = Session.objects.filter(owner_id=session.owner_id).exclude(origin="")
        imported.filter(parent=session.key).update(parent=key)
        imported.filter(pk=session.pk).update(key=key)
        db.announce(session.owner_id)
    states.forget(session.pk)


def is_demo(session: Session) -> bool:
    return (session.key, session.harness) == (DEMO_KEY, DEMO_HARNESS)
