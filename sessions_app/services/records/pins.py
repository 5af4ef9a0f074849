"""Records that go into all of their owner's sessions. A pin is named by its record's id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from sessions_app.engine import ranking
from sessions_app.engine.injection import Reason
from sessions_app.models import Pin, Record, Session

from .. import db, sessions, settings
from ..errors import NotFoundError, RefusedError
from ..memory import injection
from . import records


@dataclass(frozen=True)
class Misfit:
    """Why a pin is not injected in a session, and the settings under which it would be."""

    why: str
    remedy: dict[str, int]


def of_owner(owner: User) -> QuerySet[Record]:
    pinned = Record.objects.filter(owner=owner, pin__isnull=False)
    return pinned.select_related("pin", "session").order_by("pin__rank", "pin__id")


def get(owner: User, record_id: int) -> Record:
    record = of_owner(owner).filter(pk=record_id).first()
    if record is None:
        raise NotFoundError(_("There is no pin {id}.").format(id=record_id))
    return record


def pin(session: Session, record: Record) -> Misfit | None:
    with db.writing():
        home = {"home": str(session), "project": session.project}
        # The demo's records are made up, so they must not reach a real agent unasked.
        defaults = {**home, "project_only": sessions.is_demo(session)}
        record.pin, _created = Pin.objects.get_or_create(record=record, defaults=defaults)
        records.keep_text(record)
        db.changed_everywhere(record.owner_id)
    return misfit(session, record)


def unpin(record: Record) -> None:
    """Unpin a record. One whose session is gone has no list to return to, so it is deleted."""
    with db.writing():
        Pin.objects.filter(record=record).delete()
        Record.objects.filter(pk=record.pk, session=None).delete()
        db.changed_everywhere(record.owner_id)


def limit_to_project(record: Record, *, project_only: bool) -> None:
    if project_only and not record.pin.project:
        raise RefusedError(_("This pin's session has no project."))
    with db.writing():
        record.pin.project_only = project_only
        record.pin.save(update_fields=["project_only"])
        db.changed_everywhere(record.owner_id)


def move(owner: User, record_id: int, *, neighbour: int, after: bool) -> None:
    with db.writing():
        order = records.known_order(of_owner(owner), [*{record_id, neighbour}])
        _rank(owner, ranking.move(order, record_id, neighbour=neighbour, after=after))


def reorder(owner: User, wanted: Sequence[int]) -> None:
    with db.writing():
        order, _moved = ranking.reorder(records.known_order(of_owner(owner), wanted), wanted)
        _rank(owner, order)


def order_of(owner: User) -> list[int]:
    return list(of_owner(owner).values_list("pk", flat=True))


def put_at(owner: User, places: Mapping[int, int]) -> None:
    """Move these pins to these places, counted from 1."""
    order = [pk for pk in order_of(owner) if pk not in places]
    for pk in sorted(places, key=places.__getitem__):
        order.insert(min(places[pk] - 1, len(order)), pk)
    _rank(owner, order)


def _rank(owner: User, order: Sequence[int]) -> None:
    pins = Pin.objects.in_bulk(order, field_name="record_id")
    for rank, record_id in enumerate(order):
        pins[record_id].rank = rank
    Pin.objects.bulk_update(pins.values(), ["rank"])
    db.changed_everywhere(owner.pk)


def misfit(session: Session, record: Record) -> Misfit | None:
    limits = settings.of_session(session).injection_limits
    order = [candidate.record for candidate in injection.pins_for(session)]
    if limits.pins is None or record.pk not in order[limits.pins :]:
        return None
    why = str(injection.WHY[Reason.PIN_COUNT])
    return Misfit(why, {"max_global_injected": order.index(record.pk) + 1})
