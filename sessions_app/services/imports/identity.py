"""Which session a transcript belongs to. It is never one that a harness is running."""

import hashlib
import re
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from sessions_app.engine.parts import Kind
from sessions_app.formats.transcripts import Transcript
from sessions_app.models import Deletion, Session
from sessions_app.models.sessions import LOG

from .. import db, sessions

UNSAFE = re.compile(r"[^\w.-]+")


class DeletedError(Exception):
    def __init__(self, origin: str) -> None:
        self.origin = origin


def session_for(
    owner: User, transcript: Transcript, fingerprints: Sequence[int], *, revive: bool
) -> Session:
    """Unless told to `revive` it, raises `DeletedError` for one that the person has deleted."""
    origin = _origin(transcript, fingerprints)
    with db.writing():
        if session := _find(owner, transcript, origin, fingerprints):
            return session
        deletions = Deletion.objects.filter(_deleted(transcript, origin), owner=owner)
        if not deletions.exists():
            return _create(owner, transcript, origin)
        if revive:
            deletions.filter(name__in=[origin, sessions.hashed(_safe(transcript.id))]).delete()
            return _create(owner, transcript, origin)
        Deletion.objects.get_or_create(owner=owner, name=origin)
    raise DeletedError(origin)


def _find(
    owner: User, transcript: Transcript, origin: str, fingerprints: Sequence[int]
) -> Session | None:
    name, request = _safe(transcript.id), fingerprints[_first_request(transcript)]
    alike = Q(origin=origin) | Q(owner=owner, key__in=[name, name + LOG])
    for session in Session.objects.filter(alike, owner=owner, format=transcript.format):
        if session.origin == origin and (transcript.id or _agree(session, fingerprints)):
            return session
        # A newer reader may find more before the first request than the one that imported it.
        began_alike = session.imported and session.created == transcript.started
        if began_alike and session.messages.filter(digest=request).exists():
            return session
    return None


def _first_request(transcript: Transcript) -> int:
    kinds = (item.content.kind for item in transcript.items)
    return next((at for at, kind in enumerate(kinds) if kind is Kind.PERSON), 0)


def _deleted(transcript: Transcript, origin: str) -> Q:
    """A live session has no origin, and a subagent may have begun after its parent's deletion."""
    own, parent = (sessions.hashed(_safe(key)) for key in (transcript.id, transcript.parent))
    found = Q(name__in=[origin, parent])
    return found | Q(name=own, at__gte=transcript.started) if transcript.started else found


def _create(owner: User, transcript: Transcript, origin: str) -> Session:
    name = _name(owner, transcript.id) or f"{transcript.source}-{origin[:8]}"
    return sessions.create(
        owner,
        sessions.free_key(owner.pk, name),
        format=transcript.format,
        origin=origin,
        parent=_name(owner, transcript.parent),
        created=transcript.started or timezone.now(),
    )


def _origin(transcript: Transcript, fingerprints: Sequence[int]) -> str:
    """What stays the same as a file grows. Ids alone would not do: harnesses let people choose."""
    opening = fingerprints[: 1 if transcript.id else _first_request(transcript) + 1]
    facts = [transcript.source, transcript.id, str(transcript.started), *opening]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _agree(session: Session, fingerprints: Sequence[int]) -> bool:
    """Two runs of one task open alike, so lists without an id must agree as far as both go."""
    logged = session.messages.filter(written=False).order_by("item")
    return all(map(int.__eq__, logged.values_list("digest", flat=True), fingerprints))


def _safe(declared: str) -> str:
    return UNSAFE.sub("-", declared).strip(".-")[:150]


def _name(owner: User, declared: str) -> str:
    name = _safe(declared)
    is_live = name and Session.objects.filter(owner=owner, key=name, origin="").exists()
    return name + LOG if is_live else name
