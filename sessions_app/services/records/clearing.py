"""Removing all records of one session or of all, and taking that back."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from sessions_app.models import Pin, Record, Session

from .. import db
from ..errors import NotFoundError
from .records import RESTORABLE_SECONDS


@dataclass(frozen=True)
class Counts:
    records: int  # not pinned
    pins: int


def counts(owner: User, session: Session | None = None) -> Counts:
    """What `clear` would remove."""
    records = _scope(owner, session)
    pins = Pin.objects.filter(record__in=records).count()
    return Counts(records=records.count() - pins, pins=pins)


def clear(owner: User, session: Session | None = None, *, pins: bool = False) -> Counts:
    """Returns what was removed. It is kept in memory only, for `restore`."""
    with db.writing():
        doomed = _scope(owner, session) if pins else _scope(owner, session).filter(pin=None)
        rows, pinned = list(doomed.values()), list(Pin.objects.filter(record__in=doomed).values())
        if rows:
            cache.set(_bin(owner, session), (rows, pinned), RESTORABLE_SECONDS)
        doomed.delete()
        _changed(owner, session, pins=bool(pinned))
    return Counts(len(rows) - len(pinned), len(pinned))


def restore(owner: User, session: Session | None = None) -> Counts:
    """Bring back what was last cleared, but for the records of sessions deleted since."""
    with db.writing():
        if not (cleared := cache.get(_bin(owner, session))):
            raise NotFoundError(_("These records can no longer be restored."))
        rows, pinned = cleared
        living = {None, *Session.objects.filter(owner=owner).values_list("pk", flat=True)}
        records = [
            Record(**row | {"summarizing": False}) for row in rows if row["session_id"] in living
        ]
        back = {record.pk for record in Record.objects.bulk_create(records, ignore_conflicts=True)}
        pins = [Pin(**row) for row in pinned if row["record_id"] in back]
        Pin.objects.bulk_create(pins, ignore_conflicts=True)
        _changed(owner, session, pins=bool(pins))
        cache.delete(_bin(owner, session))
    return Counts(len(records) - len(pins), len(pins))


def _changed(owner: User, session: Session | None, *, pins: bool) -> None:
    if session is None or pins:
        db.changed_everywhere(owner.pk)
    else:
        db.changed(session, rewrite=True)


def _scope(owner: User, session: Session | None) -> QuerySet[Record]:
    return session.records.all() if session else Record.objects.filter(owner=owner)


def _bin(owner: User, session: Session | None) -> str:
    return f"cleared-records:{owner.pk}:{session and session.pk}"
