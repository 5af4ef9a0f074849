"""Importing a file that has grown, at the cost of what is new.

A bookmark stands before the file's last reply. The next import reads from the reply before that
one, to find its bearings, and stores from the bookmark on. Whenever the new lines touch anything
earlier, as a compaction or a rewind does, it reads the whole file instead.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from django.contrib.auth.models import User

from sessions_app.engine.parts import Kind
from sessions_app.engine.text import gist
from sessions_app.formats.transcripts import GROWING, Item, Text, Transcript
from sessions_app.models import Session

from . import files, storing
from .files import Count
from .timeline import Halt


@dataclass(frozen=True)
class Bookmark:
    line: int
    offset: int
    checksum: int  # of all before it
    first_line: int  # to read from,
    start: int  # and its offset
    before: Count
    halt: Halt
    imported_to: int  # differs if another file has added to the session since


class Brought(NamedTuple):
    session: Session
    holds: Count
    added: int
    bookmark: Bookmark | None = None


def import_whole(owner: User, text: Text, transcript: Transcript, *, revive: bool) -> Brought:
    replies = _last_replies(transcript)
    halt_before = replies[-1] if replies else None
    stored = storing.store(owner, transcript, revive=revive, halt_before=halt_before)
    nothing = Count(stored.session.pk, transcript.source, 0, 0, 0, [])
    return _taken(stored, transcript, replies, nothing, read=text, whole=text)


def import_end(owner: User, text: Text, mark: Bookmark) -> Brought | None:
    known = Session.objects.filter(owner=owner, imported_to=mark.imported_to)
    session = known.filter(pk=mark.before.session).first()
    if not session or crc32(memoryview(text.data)[: mark.offset]) != mark.checksum:
        return None
    read = Text(text.data[mark.start :], text.damaged, mark.first_line)
    try:
        end = files.parse(read, mark.before.source)
    except files.UnfitError:
        return None
    replies = _last_replies(end)
    end.items = [item for item in end.items if item.line >= mark.line]
    end.skipped = [line for line in end.skipped if line.line >= mark.line]
    if not (replies and replies[-1] in end.items and _only_adds(session, end, mark)):
        return None
    for item in end.items:
        item.model = item.model or mark.halt.model
    stored = storing.store_end(session, end, mark.halt, halt_before=replies[-1])
    return stored and _taken(stored, end, replies, mark.before, read=read, whole=text)


def _only_adds(session: Session, end: Transcript, mark: Bookmark) -> bool:
    first, is_renamed = end.items[0], end.title and gist(end.title, 200) != session.title
    goes_on = first.line == mark.line and first.content.kind is Kind.ASSISTANT
    return goes_on and not (first.abandoned or is_renamed or end.looks_back >= mark.line)


def _last_replies(transcript: Transcript) -> list[Item]:
    """The first items of the last two, if a bookmark can stand before the last."""
    live = (item for item in transcript.items if not item.abandoned)
    starts = [
        item
        for before, item in pairwise(live)
        if item.content.kind is Kind.ASSISTANT and before.content.kind is not Kind.ASSISTANT
    ]
    is_plain = transcript.source in GROWING and not transcript.subagents
    return starts[-2:] if is_plain and starts and transcript.looks_back < starts[-1].line else []


def _taken(
    stored: storing.Stored,
    transcript: Transcript,
    replies: list[Item],
    before: Count,
    *,
    read: Text,
    whole: Text,
) -> Brought:
    def counted(until: float) -> Count:
        items = [item for item in transcript.items if item.line < until]
        skipped = [line for line in transcript.skipped if line.line < until]
        return before.plus(files.count_of(stored.session, before.source, items, skipped))

    taken = Brought(stored.session, counted(float("inf")), stored.added)
    if not stored.halt:
        return taken
    first, last, ahead = replies[0].line, replies[-1].line, len(whole.data) - len(read.data)
    offsets = read.offsets(last)
    mark = Bookmark(
        line=last,
        offset=(offset := ahead + offsets[-1]),
        checksum=crc32(memoryview(whole.data)[:offset]),
        first_line=first,
        start=ahead + offsets[: first - read.first_line + 1][-1],
        before=counted(last),
        halt=stored.halt,
        imported_to=stored.session.imported_to,
    )
    return taken._replace(bookmark=mark)
