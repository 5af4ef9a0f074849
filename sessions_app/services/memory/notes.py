"""A session's notes. Past a limit they are refused, and never evicted."""

import hashlib
import re

from django.db.models import Count, QuerySet, Sum
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.models import Note, Session, sql

from .. import db
from ..errors import ConflictError, InvalidFieldsError, NotFoundError, too_long

WORKING, HANDOFF, HANDOFF_LOG = "working.md", "handoff.md", "handoff-log.md"
# We write these two ourselves, so they take nothing from the model's allowance.
OURS = (HANDOFF, HANDOFF_LOG)
WORKING_CHARS = 8000
FILE_BYTES, MOST_FILES, TOTAL_BYTES = 1_000_000, 64, 4_000_000
ROOT = "self/notes/"
PATH = re.compile(r"(?:(?!\.\.?(?:/|\Z))[^/\\\x00-\x1f]+(?:/(?!\Z)|\Z))+")


def of_session(session: Session, *, prefix: str = "") -> QuerySet[Note]:
    return session.notes.filter(path__startswith=storable(prefix).removeprefix(ROOT))


def get(session: Session, path: str) -> Note:
    note = session.notes.filter(path=checked(path)).first()
    if note is None:
        raise NotFoundError(_("This session has no note “{path}”.").format(path=path))
    return note


def text_of(session: Session, path: str) -> str:
    return sql.note_text(session.pk, path)


def write(session: Session, path: str, text: str) -> Note:
    path, text = checked(path), storable(text)
    with db.writing():
        if problem := _past_limit(session, path, text):
            raise InvalidFieldsError({"text": problem})
        db.changed(session)
        return _store(session, {path: text})[0]


def create(session: Session, path: str, text: str) -> Note:
    with db.writing():
        if text_of(session, _persons(path)):
            raise InvalidFieldsError({"path": _("There is already a note at this path.")})
        return write(session, path, text)


def _persons(path: str) -> str:
    if (path := checked(path)) in OURS:
        why = _("Each handoff writes this note anew. To tell the model more, use the working note.")
        raise InvalidFieldsError({"path": why})
    return path


def version(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def revise(session: Session, path: str, text: str, *, seen: str) -> Note:
    """Write a note, unless the model has changed it since the person opened it."""
    with db.writing():
        if version(text_of(session, _persons(path))) != seen:
            why = _("This note changed while you were editing it. Save again to replace it.")
            raise ConflictError(why, fields={"text": why})
        return write(session, path, text)


def append(session: Session, path: str, text: str) -> Note:
    with db.writing():
        return write(session, path, text_of(session, checked(path)) + text)


def delete(session: Session, path: str) -> None:
    with db.writing():
        get(session, path).delete()
        db.changed(session)


def record_handoff(session: Session, *, whole: str, line: str) -> None:
    _store(session, {HANDOFF: whole, HANDOFF_LOG: f"{text_of(session, HANDOFF_LOG)}{line}\n"})


def copy(*, source: str, to: Session) -> None:
    """Give a fork its own copy of the notes of the session that it came from."""
    originals = Note.objects.filter(session__owner_id=to.owner_id, session__key=source)
    rows = originals.exclude(path__in=to.notes.values("path")).values("path", "size", "text")
    Note.objects.bulk_create(Note(session=to, **row) for row in rows)


def _store(session: Session, texts: dict[str, str]) -> list[Note]:
    return Note.objects.bulk_create(
        [Note(session=session, path=p, text=t, size=len(t.encode())) for p, t in texts.items()],
        update_conflicts=True,
        unique_fields=("session", "path"),
        update_fields=("text", "size", "updated"),
    )


def checked(path: str) -> str:
    path = storable(path).strip().removeprefix(ROOT)
    if len(path) > 200 or not PATH.fullmatch(path):
        why = _("Use a relative path of up to 200 characters, such as plan.md, without “..”.")
        raise InvalidFieldsError({"path": why})
    return path


def _past_limit(session: Session, path: str, text: str) -> str:
    size = len(text.encode())
    counted = session.notes.exclude(path__in=(path, *OURS))
    others = counted.aggregate(files=Count("id"), size=Sum("size", default=0))
    if path == WORKING and (why := too_long(text, WORKING_CHARS)):
        return why
    if size > FILE_BYTES:
        return _("A note holds {most:,} bytes; this has {size:,}.").format(
            most=FILE_BYTES, size=size
        )
    if others["files"] >= MOST_FILES and path not in (WORKING, *OURS):
        return _("A session holds {most} notes; reuse one of them.").format(most=MOST_FILES)
    if others["size"] + size > TOTAL_BYTES:
        return _("A session's notes hold {most:,} bytes in all.").format(most=TOTAL_BYTES)
    return ""
