"""Importing one file, and saying what came of it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sessions_app.formats import limits, transcripts
from sessions_app.formats.transcripts import Flaw, Skipped, Transcript

from ..errors import RefusedError
from . import folders, storing

LISTED_LINES = 1000
EXPECTED = gettext_lazy(
    "This is not a transcript. Expected a Claude Code, Codex or DeepSeek Harness log, a list or "
    "request body of OpenAI or Anthropic messages, or a replay file, with at least one message."
)
FLAWS = {
    Flaw.TORN: gettext_lazy("It is not complete JSON."),
    Flaw.ENCODING: gettext_lazy("It is not UTF-8 text."),
    Flaw.NESTED: gettext_lazy("It is nested more than {levels} levels deep."),
    Flaw.UNKNOWN: gettext_lazy("It is a record of an unknown type: {detail}"),
    Flaw.MISSHAPEN: gettext_lazy("It lacks the fields of a message or record."),
    Flaw.TOO_LARGE: gettext_lazy(
        "The file is over the limit of {megabytes} MB, {lines:,} lines or {values:,} JSON values, "
        "uncompressed."
    ),
    Flaw.COMPRESSION: gettext_lazy("The compressed data is damaged from here on."),
}


@dataclass(frozen=True)
class SkippedLine:
    line: int
    reason: str


@dataclass(frozen=True)
class Imported:
    id: str
    format: str  # the kind of file
    title: str
    parent: str
    messages: int  # in the file, compacted and abandoned ones too
    tool_calls: int
    added: int  # messages that no earlier import had brought
    skipped: int
    skipped_lines: list[SkippedLine]


def load(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(transcripts.LARGEST_FILE + 1)
    except OSError as error:
        raise RefusedError(_("It cannot be read: {why}.").format(why=error.strerror)) from None
    if len(data) > transcripts.LARGEST_FILE:
        raise RefusedError(_reason(Skipped(0, Flaw.TOO_LARGE)))
    return data


def parse(data: bytes) -> Transcript:
    """Read a file as a transcript, without the database. Anything else is refused in words."""
    try:
        return transcripts.read(data)
    except transcripts.NoTranscriptError as error:
        raise RefusedError(_refusal(error.cause)) from None


def import_file(owner: User, data: bytes) -> list[Imported]:
    """Import a file's session, and then any subagents that were logged inside it."""
    transcript = parse(data)
    return [_import(owner, found) for found in [transcript, *transcript.subagents]]


def import_found(owner: User, name: str) -> list[Imported]:
    """Import a session from the usual folders, with those of its subagents that have messages."""
    path, *subagents = folders.with_subagents(folders.offered(name))
    imported = import_file(owner, load(path))
    for subagent in subagents:
        with suppress(RefusedError):
            imported += import_file(owner, load(subagent))
    return imported


def _import(owner: User, transcript: Transcript) -> Imported:
    session, added = storing.store(owner, transcript)
    return Imported(
        id=session.key,
        format=transcript.source,
        title=session.title,
        parent=session.parent,
        messages=sum(not item.derived for item in transcript.items),
        tool_calls=transcript.tool_calls,
        added=added,
        skipped=len(transcript.skipped),
        skipped_lines=[SkippedLine(s.line, _reason(s)) for s in transcript.skipped[:LISTED_LINES]],
    )


def _reason(skipped: Skipped) -> str:
    return FLAWS[skipped.flaw].format(
        detail=skipped.detail or "?",
        levels=limits.DEEPEST,
        megabytes=transcripts.LARGEST_FILE // 2**20,
        lines=transcripts.MOST_LINES,
        values=limits.MOST_VALUES,
    )


def _refusal(cause: Skipped | None) -> str:
    if cause is None:
        return str(EXPECTED)
    if cause.flaw is Flaw.TOO_LARGE:
        return _reason(cause)
    return f"{EXPECTED} " + _("Line {line}: {why}").format(line=cause.line, why=_reason(cause))
