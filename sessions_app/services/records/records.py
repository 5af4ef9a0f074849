"""A session's records, in order of priority."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db.models import Count, Min, Q, QuerySet
from django.utils.translation import gettext as _

from sessions_app.engine import ranking
from sessions_app.engine.nodes import unpack
from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.secrets import redact
from sessions_app.engine.text import gist, storable
from sessions_app.models import Edit, Pin, Record, Session, Writer
from sessions_app.models.records import BOTTOM

from .. import db, log, settings, states
from ..edits import audit, folds, undo
from ..errors import ConflictError, InvalidFieldsError, NotFoundError, RefusedError, too_long
from ..setting_fields.topics import LONGEST_RECORD

RESTORABLE_SECONDS = 600


@dataclass(frozen=True)
class Deleted:
    """Kept in memory only, so that what is deleted does not linger on the disk."""

    fields: dict[str, Any]
    pin: dict[str, Any] | None
    fold: int | None


@dataclass(frozen=True)
class Range:
    """The messages of a record that are still in the view."""

    first: int
    last: int
    first_position: int
    last_position: int


def of_session(session: Session, *, search: str = "") -> QuerySet[Record]:
    found = session.records.select_related("pin")
    for word in storable(search).split():
        found = found.filter(db.holding(word, "summary", "description"))
    return found


def get(session: Session, record_id: int) -> Record:
    record = of_session(session).filter(pk=record_id).first()
    if record is None:
        raise NotFoundError(_("This session has no record {id}.").format(id=record_id))
    return record


def ranges(session: Session, records: Sequence[Record]) -> dict[int, Range]:
    """By record id, where its messages stand now. One with none left has no entry."""
    with states.opened(session) as state:
        indexes = state.outline.indexes
    found = {}
    for record in records:
        if shown := sorted((indexes[i] + 1, i) for i in unpack(record.items) if i in indexes):
            (first_position, first), (last_position, last) = shown[0], shown[-1]
            found[record.pk] = Range(first, last, first_position, last_position)
    return found


def create(session: Session, *, summary: str, description: str = "", whole: bool = False) -> Record:
    """Add a record above the untouched ones. One that is to go `whole`, as a pin, may be longer."""
    limits = settings.of_session(session)
    text = _checked({"summary": summary, "description": description}, None if whole else limits)
    with db.writing():
        record = session.records.create(
            owner_id=session.owner_id,
            chosen=True,
            writer=Writer.PERSON,
            rank=next_rank(session),
            **text,
        )
        cap(session, limits.max_records_per_session)
        db.changed(session, rewrite=True)
    return record


def next_rank(session: Session) -> int:
    """That of the first untouched record, so that a new one comes just before it."""
    return session.records.filter(chosen=False).aggregate(rank=Min("rank", default=BOTTOM))["rank"]


def cap(session: Session, most: int) -> None:
    """Delete the oldest automatic records past `most`, of those that nobody has touched."""
    if (excess := session.records.count() - most) > 0:
        untouched = session.records.filter(chosen=False, summarizing=False).order_by(
            "created", "id"
        )
        with db.writing():
            Record.objects.filter(pk__in=untouched[:excess]).delete()


def past_cap(owner: User, session: Session | None = None) -> int:
    """How many records `cap` would delete, in this session or in all."""
    listed = (
        Session.objects.filter(pk=session.pk) if session else Session.objects.filter(owner=owner)
    )
    untouched = Count("records", filter=Q(records__chosen=False, records__summarizing=False))
    return sum(
        min(max(each.held - settings.of_session(each).max_records_per_session, 0), each.untouched)
        for each in listed.annotate(held=Count("records"), untouched=untouched).filter(
            untouched__gt=0
        )
    )


def update(
    record: Record,
    *,
    summary: str | None = None,
    description: str | None = None,
    version: str | None = None,
) -> Record:
    """Change a record's text. `version` is that of the text which the person started from."""
    limits = (
        settings.of_session(record.session) if record.session else settings.of_owner(record.owner)
    )
    given = {"summary": summary, "description": description}
    with db.writing():
        _reread(record)
        new = {name: new for name, new in given.items() if new not in (None, getattr(record, name))}
        if new and version not in (None, record.version):
            raise ConflictError(_("This record was changed elsewhere while you edited it."))
        is_long = record.pinned or len(record.summary) > limits.max_summary_chars
        if text := _checked(
            {name: text or "" for name, text in new.items()}, None if is_long else limits
        ):
            Record.objects.filter(pk=record.pk).update(**text, writer=Writer.PERSON, reason="")
            keep_text(record)
            _changed(record)
            record.refresh_from_db()
    return record


def _reread(record: Record) -> None:
    try:
        record.refresh_from_db()
    except Record.DoesNotExist:
        raise NotFoundError(_("This record has been deleted.")) from None


def _checked(text: dict[str, str], limits: settings.Settings | None) -> dict[str, str]:
    text = {name: storable(value).replace("\r\n", "\n").strip() for name, value in text.items()}
    most = dict.fromkeys(text, LONGEST_RECORD)
    if limits:
        most = {"summary": limits.max_summary_chars, "description": limits.max_description_chars}
    problems = {name: why for name, value in text.items() if (why := too_long(value, most[name]))}
    if text.get("summary") == "":
        problems["summary"] = _("Write a summary.")
    if problems:
        raise InvalidFieldsError(problems)
    return text


def keep_text(record: Record) -> None:
    """Make a record the person's: no late summary replaces its text, and no cap removes it."""
    record.jobs.all().delete()
    Record.objects.filter(pk=record.pk).update(chosen=True, summarizing=False)


def _changed(record: Record) -> None:
    if record.pinned or record.session is None:
        db.changed_everywhere(record.owner_id)
    else:
        db.changed(record.session, rewrite=True)


def delete(record: Record, *, fold: Edit | None = None) -> None:
    """Delete a record. `restore` brings it back, and takes back the `fold` queued with it."""
    with db.writing():
        _changed(record)
        pin = Pin.objects.filter(record=record).values().first()
        fields = Record.objects.filter(pk=record.pk).values().first()
        if fields:
            deleted = Deleted(dict(fields), pin and dict(pin), fold.pk if fold else None)
            cache.set(_bin(record.session_id, record.pk), deleted, RESTORABLE_SECONDS)
        record.delete()


def _bin(session_id: int | None, record_id: int) -> str:
    return f"deleted-record:{session_id}:{record_id}"


def restore(session: Session, record_id: int) -> Record:
    """Bring back a record that was just deleted, with its id, rank, range and pin."""
    with states.opened(session), db.writing():
        deleted = cache.get(_bin(session.pk, record_id))
        # The cache is not rolled back with a deletion that failed.
        if deleted is None or session.records.filter(pk=record_id).exists():
            raise NotFoundError(_("Record {id} can no longer be restored.").format(id=record_id))
        record = Record.objects.create(**deleted.fields | {"summarizing": False})
        if deleted.pin:
            Pin.objects.create(**deleted.pin)
        if deleted.fold:
            # It may have failed or been built upon since. The record comes back regardless.
            with suppress(ConflictError):
                undo.request(audit.get(session, deleted.fold))
        _changed(record)
        cache.delete(_bin(session.pk, record_id))
    return record


def delete_and_fold(session: Session, record: Record, *, actor: str) -> list[Edit]:
    """Delete the record and queue a fold of its messages, unless that is refused."""
    with states.opened(session):
        found = ranges(session, [record]).get(record.pk)
        if found is None:
            raise RefusedError(_("None of this record's messages are in the conversation."))
        edits = folds.queue(
            session, first=found.first, last=found.last, actor=actor, source=Edit.Source.RECORD
        )
        delete(record, fold=edits[0])
        return edits


def move(session: Session, record_id: int, *, neighbour: int, after: bool) -> None:
    """Drop a record just before or after another; the rest keep their order."""
    with db.writing():
        order = known_order(session.records.all(), [*{record_id, neighbour}])
        _rank(
            session, ranking.move(order, record_id, neighbour=neighbour, after=after), [record_id]
        )


def reorder(session: Session, wanted: Sequence[int]) -> None:
    """Put these records in this order; those not named keep theirs."""
    with db.writing():
        order, moved = ranking.reorder(known_order(session.records.all(), wanted), wanted)
        _rank(session, order, [*moved, wanted[0]])


def put_together(session: Session, wanted: Sequence[int]) -> None:
    """Put these, in this order, above the first untouched one. None becomes the person's by it."""
    block = dict.fromkeys(wanted)
    others = [row for row in session.records.values_list("id", "chosen") if row[0] not in block]
    at = next((at for at, (_pk, chosen) in enumerate(others) if not chosen), len(others))
    order = [pk for pk, _chosen in others]
    _rank(session, [*order[:at], *block, *order[at:]], moved=[])


def known_order(records: QuerySet[Record], named: Sequence[int]) -> list[int]:
    """The ids of `records`, having checked that `named` are among them, once each."""
    order = list(records.values_list("id", flat=True))
    if unknown := set(named).difference(order):
        raise NotFoundError(_("There is no record {id} in this list.").format(id=min(unknown)))
    if not named or len(set(named)) < len(named):
        raise InvalidFieldsError({"ids": _("Name at least one record, and each only once.")})
    return order


def _rank(session: Session, order: Sequence[int], moved: Sequence[int]) -> None:
    Record.objects.bulk_update([Record(pk=pk, rank=n) for n, pk in enumerate(order)], ["rank"])
    session.records.filter(pk__in=moved).update(chosen=True)
    db.changed(session, rewrite=True)


def texts_of_message(session: Session, item: int, *, pinned: bool) -> dict[str, str]:
    """A message as a record: whole, or only its start if it is too long and not to be pinned."""
    content = _message(session, item)
    text = redact(storable(content.words if content.kind is Kind.PERSON else content.text)).strip()
    if len(text) > LONGEST_RECORD and not pinned:
        text = gist(text, settings.of_session(session).max_summary_chars)
    return {"summary": text, "description": ""}


def create_from_message(session: Session, item: int, *, summary: str, description: str) -> Record:
    _message(session, item)  # Refuses an id that the log does not have.
    with db.writing():
        record = create(session, summary=summary, description=description, whole=True)
        record.items = [[item, item]]
        record.save(update_fields=["items"])
    return record


def _message(session: Session, item: int) -> Content:
    with states.opened(session) as state:
        return log.entries(session, [state.logged(item)])[0].content
