"""Which session a transcript belongs to. It is never one that a harness is running."""

import hashlib
import re
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.utils import timezone

from sessions_app.engine.parts import Kind
from sessions_app.formats.transcripts import Transcript
from sessions_app.models import Session

from .. import db, sessions

UNSAFE = re.compile(r"[^\w.-]+")


def session_for(owner: User, transcript: Transcript, fingerprints: Sequence[int]) -> Session:
    origin = _origin(transcript, fingerprints)
    with db.writing():
        for session in sessions.of_owner(owner).filter(origin=origin):
            if session.format == transcript.format and (
                transcript.id or _agree(session, fingerprints)
            ):
                return session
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
    kinds = (item.content.kind for item in transcript.items)
    request = next((at for at, kind in enumerate(kinds) if kind is Kind.PERSON), 0)
    opening = fingerprints[: 1 if transcript.id else request + 1]
    facts = [transcript.source, transcript.id, str(transcript.started), *opening]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _agree(session: Session, fingerprints: Sequence[int]) -> bool:
    """Two runs of one task open alike, so lists without an id must agree as far as both go."""
    logged = session.messages.filter(written=False).order_by("item")
    return all(map(int.__eq__, logged.values_list("digest", flat=True), fingerprints))


def _name(owner: User, declared: str) -> str:
    name = UNSAFE.sub("-", declared).strip(".-")[:150]
    live = sessions.of_owner(owner).filter(key=name, origin="").exists()
    return name + sessions.LOG if live else name
