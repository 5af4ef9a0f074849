"""Records as files: Markdown and JSON out; that JSON, and the DSH plugin's, back in."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from sessions_app.engine.nodes import Runs, unpack
from sessions_app.engine.text import storable
from sessions_app.formats import limits
from sessions_app.formats.exports.markdown import escape
from sessions_app.models import Pin, Record, Session, Writer

from .. import db, states
from ..downloads import File
from ..errors import RefusedError
from ..setting_fields.topics import LONGEST_RECORD
from ..state import State
from . import pins, records

FORMAT, VERSION = "contextui-records", 1
MOST_RECORDS = 10_000


def _text(value: Any) -> Any:
    return storable(value).strip() if isinstance(value, str) else "" if value is None else value


Text = Annotated[str, Field(max_length=LONGEST_RECORD), BeforeValidator(_text)]


class Source(BaseModel):
    """A record's items, and a hash that tells whether a session has those very messages."""

    items: list[tuple[PositiveInt, PositiveInt]]
    fingerprint: str


class Saved(BaseModel):
    summary: Text = Field(min_length=1)
    description: Text = ""
    pinned: bool | None = Field(None, validation_alias=AliasChoices("pinned", "global"))
    project_only: bool = False
    project: Text = ""
    created: datetime | None = Field(None, validation_alias=AliasChoices("created", "createdAt"))
    source: Source | None = None
    # A file without these is taken as the person's own.
    writer: Writer = Writer.PERSON
    chosen: bool = True
    automatic: bool = False
    pin_place: PositiveInt | None = None  # among all of the owner's pins
    start_seq: int | None = Field(None, alias="startSeq")
    end_seq: int | None = Field(None, alias="endSeq")


@dataclass(frozen=True)
class ImportedRecords:
    imported: int
    skipped: int  # they were already there
    pinned: int


def export(session: Session, extension: str) -> File:
    """A session's records as a file. `extension` is "md" or "json"."""
    listed = list(records.of_session(session))
    ranges = records.ranges(session, listed)
    name = f"{slugify(session.key, allow_unicode=True)[:80] or 'session'}-records.{extension}"
    if extension == "md":
        return File(name, "text/markdown; charset=utf-8", _markdown(session, listed, ranges))
    with states.opened(session) as state:
        saved = [_saved(state, record, ranges.get(record.pk)) for record in listed]
    places = {pk: at for at, pk in enumerate(pins.order_of(session.owner), 1)}
    for record, entry in zip(listed, saved, strict=True):
        if record.pk in places:
            entry["pin_place"] = places[record.pk]
    document = {"format": FORMAT, "version": VERSION, "session": session.key, "records": saved}
    return File(name, "application/json", json.dumps(document, ensure_ascii=False, indent=2) + "\n")


def _saved(state: State, record: Record, found: records.Range | None) -> dict[str, Any]:
    saved: dict[str, Any] = {
        "summary": record.summary,
        "description": record.description,
        "pinned": record.pinned,
        "created": record.created.isoformat(),
        "range": found and asdict(found),
        "writer": record.writer,
        "chosen": record.chosen,
        "automatic": record.automatic,
    }
    if record.pinned and record.pin.project_only:
        saved |= {"project_only": True, "project": record.pin.project}
    if record.items:
        saved["source"] = {"items": record.items, "fingerprint": _fingerprint(state, record.items)}
    if record.seqs:
        saved["startSeq"], saved["endSeq"] = record.seqs
    return saved


def _fingerprint(state: State, runs: Runs) -> str:
    known = state.log.nodes
    if sum(abs(last - first) + 1 for first, last in runs) > len(known):
        return ""
    fingerprints = [known[item].fingerprint if item in known else None for item in unpack(runs)]
    return hashlib.blake2b(repr(fingerprints).encode(), digest_size=8).hexdigest()


def _markdown(session: Session, listed: Sequence[Record], ranges: dict[int, records.Range]) -> str:
    lines = [f"# {escape(str(session))}", ""]
    for number, record in enumerate(listed, 1):
        facts = [record.created.strftime("%Y-%m-%d %H:%M UTC")]
        if found := ranges.get(record.pk):
            span = _("messages {first}\N{EN DASH}{last}")
            facts.append(span.format(first=found.first_position, last=found.last_position))
        if record.pinned:
            facts.append(_("pinned"))
        lines += [f"## {number}. {escape(record.summary)}", ""]
        if record.description:
            lines += ["  \n".join(map(escape, record.description.splitlines())), ""]
        lines += [f"*{' · '.join(facts)}*", ""]
    return "\n".join(lines)


def import_file(session: Session, content: bytes) -> ImportedRecords:
    """Put a file's records, in its order, below the person's own. A faulty file adds none."""
    saved = _read(content)
    with states.opened(session) as state, db.writing():
        present = {(r.summary, r.description, r.created): r for r in session.records.all()}
        texts = {key[:2] for key in present}
        pinned = set(pins.of_owner(session.owner).values_list("summary", "description"))
        listed, new = [], []
        for entry in saved:
            text = entry.summary, entry.description
            if own := present.get((*text, _time(entry))):
                listed.append(own)
            elif (entry.created or text not in texts) and not (entry.pinned and text in pinned):
                listed.append(_record(state, entry))
                new.append((listed[-1], entry))
        Record.objects.bulk_create(record for record, _entry in new)
        new_pins = [(record, entry) for record, entry in new if entry.pinned]
        if new:
            records.put_together(session, [record.pk for record in listed])
        if new_pins:
            Pin.objects.bulk_create(_pin(session, *pair) for pair in new_pins)
            pins.put_at(session.owner, {r.pk: e.pin_place for r, e in new_pins if e.pin_place})
    return ImportedRecords(len(new), len(saved) - len(new), len(new_pins))


def _read(content: bytes) -> list[Saved]:
    too_many = _("A file may hold {most:,} records.").format(most=MOST_RECORDS)
    if limits.too_many_values(content):
        raise RefusedError(too_many)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RefusedError(_("This file is not JSON: {error}").format(error=error)) from None
    if isinstance(document, dict) and document.get("version", VERSION) != VERSION:
        raise RefusedError(_("This file comes from a newer contextui; upgrade to import it."))
    entries = document.get("records") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise RefusedError(_("Expected a contextui records export, or a JSON array of records."))
    if len(entries) > MOST_RECORDS:
        raise RefusedError(too_many)
    try:
        return TypeAdapter(list[Saved]).validate_python(entries)
    except ValidationError as error:
        problem = error.errors()[0]
        index, *path = problem["loc"]
        cause = ": ".join([*map(str, path[:1]), problem["msg"]])
        why = _("Record {number} cannot be read. {cause}.")
        raise RefusedError(why.format(number=int(index) + 1, cause=cause)) from None


def _time(entry: Saved) -> datetime:
    created = entry.created or timezone.now()
    return created if created.tzinfo else created.replace(tzinfo=UTC)


def _record(state: State, entry: Saved) -> Record:
    session = state.session
    items = [list(run) for run in entry.source.items] if entry.source else []
    same_messages = entry.source and _fingerprint(state, items) == (
        entry.source.fingerprint or None
    )
    seqs = [entry.start_seq, entry.end_seq]
    return Record(
        session=session,
        owner_id=session.owner_id,
        summary=entry.summary,
        description=entry.description,
        created=_time(entry),
        chosen=entry.chosen or bool(entry.pinned),
        writer=entry.writer,
        # No message has the id 0.
        turn=(items[0][0] if same_messages and items else 0) if entry.automatic else None,
        items=items if same_messages else [],
        seqs=None if None in seqs else seqs,
    )


def _pin(session: Session, record: Record, entry: Saved) -> Pin:
    project = entry.project or session.project
    return Pin(record=record, home=str(session), project=project, project_only=entry.project_only)
