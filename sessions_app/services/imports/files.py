"""Reading one file, and saying what came of its import."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from django.contrib.auth.models import User
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from sessions_app.formats import limits, transcripts
from sessions_app.formats.transcripts import Flaw, Item, Skipped, Text, Transcript
from sessions_app.models import Session

from ..errors import RefusedError
from . import storing

LISTED_LINES = 1000
EXPECTED = gettext_lazy(
    "This is not a transcript in a format that contextui knows. Expected a log of Claude Code, "
    "Codex, DeepSeek Harness, Gemini CLI, OpenCode or pi, a list or request body of OpenAI or "
    "Anthropic messages, or a replay file, with at least one message."
)
FLAWS = {
    Flaw.TORN: gettext_lazy("It is not complete JSON."),
    Flaw.ENCODING: gettext_lazy("It is not UTF-8 text."),
    Flaw.NESTED: gettext_lazy("It is nested more than {levels} levels deep."),
    Flaw.UNKNOWN: gettext_lazy("It is a record of an unknown type: {detail}"),
    Flaw.MISSHAPEN: gettext_lazy("It lacks the fields of a message or record."),
    Flaw.TOO_LARGE: gettext_lazy(
        "The file is over the limit of {megabytes} MB uncompressed, {lines:,} lines, {messages:,} "
        "messages, {values:,} JSON values or {text} MB of text in memory."
    ),
    Flaw.COMPRESSION: gettext_lazy(
        "The compressed data is cut off or damaged here, so the rest of the session is missing."
    ),
    Flaw.NO_BASE: gettext_lazy(
        "The session begins in the rollout {detail}, so its start is missing. "
        "Import the folder that holds both."
    ),
}
LOSSES = (Flaw.COMPRESSION, Flaw.NO_BASE)


class UnfitError(RefusedError):
    """The file's content is refused, so it will be until that changes."""


class Count(NamedTuple):
    """What a file holds of one session."""

    session: int
    source: str
    messages: int
    tool_calls: int
    skipped: int
    listed: Sequence[Skipped]

    def plus(self, later: Count) -> Count:
        return self._replace(
            messages=self.messages + later.messages,
            tool_calls=self.tool_calls + later.tool_calls,
            skipped=self.skipped + later.skipped,
            listed=_worth_listing([*self.listed, *later.listed]),
        )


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
    missing: str  # what part of the session the file lacks, if any


def load(path: Path, *, at_most: int | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(at_most or transcripts.LARGEST_FILE + 1)
    except OSError as error:
        raise RefusedError(_("It cannot be read: {why}.").format(why=error.strerror)) from None
    if len(data) > transcripts.LARGEST_FILE:
        raise UnfitError(_reason(Skipped(0, Flaw.TOO_LARGE)))
    return data


def unpack(data: bytes) -> Text:
    try:
        return transcripts.unpack(data)
    except transcripts.NoTranscriptError as error:
        raise UnfitError(_refusal(error.cause)) from None


def parse(text: Text, source: str = "") -> Transcript:
    """Read a file as a transcript, without the database. Anything else is refused in words."""
    try:
        return transcripts.read(text, source)
    except transcripts.NoTranscriptError as error:
        raise UnfitError(_refusal(error.cause)) from None


def import_file(owner: User, data: bytes) -> list[Imported]:
    """Import a file's session, and then any subagents that were logged inside it."""
    transcript, imported = parse(unpack(data)), []
    for found in [transcript, *transcript.subagents]:
        session, added, _halt = storing.store(owner, found, revive=True, halt_before=None)
        count = count_of(session, found.source, found.items, found.skipped)
        imported.append(report(session, count, added=added))
    return imported


def count_of(
    session: Session, source: str, items: Sequence[Item], skipped: Sequence[Skipped]
) -> Count:
    messages, calls = sum(not item.derived for item in items), sum(i.tool_calls for i in items)
    return Count(session.pk, source, messages, calls, len(skipped), _worth_listing(skipped))


def _worth_listing(skipped: Sequence[Skipped]) -> list[Skipped]:
    losses = [line for line in skipped[LISTED_LINES:] if line.flaw in LOSSES]
    return [*skipped[: LISTED_LINES - len(losses)], *losses]


def report(session: Session, count: Count, *, added: int) -> Imported:
    listed = count.listed
    return Imported(
        id=session.key,
        format=count.source,
        title=session.title,
        parent=session.parent,
        messages=count.messages,
        tool_calls=count.tool_calls,
        added=added,
        skipped=count.skipped,
        skipped_lines=[SkippedLine(line.line, _reason(line)) for line in listed],
        missing=missing(listed),
    )


def missing(skipped: Sequence[Skipped]) -> str:
    return " ".join(_reason(line) for line in skipped if line.flaw in LOSSES)


def _reason(skipped: Skipped) -> str:
    return FLAWS[skipped.flaw].format(
        detail=skipped.detail or "?",
        levels=limits.DEEPEST,
        megabytes=transcripts.LARGEST_FILE // 2**20,
        lines=transcripts.MOST_LINES,
        messages=limits.MOST_MESSAGES,
        text=limits.MOST_TEXT // 2**20,
        values=limits.MOST_VALUES,
    )


def _refusal(cause: Skipped | None) -> str:
    if cause is None:
        return str(EXPECTED)
    if cause.flaw is Flaw.TOO_LARGE:
        return _reason(cause)
    return f"{EXPECTED} " + _("Line {line}: {why}").format(line=cause.line, why=_reason(cause))
