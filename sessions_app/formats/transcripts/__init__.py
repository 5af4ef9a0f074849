"""Saved sessions, read into one neutral `Transcript`. The source is told from the content."""

from itertools import islice

from . import claude_code, codex, dsh, lists, replay, stored
from .decoding import LARGEST_FILE, MOST_LINES, decode, may_be_transcript
from .transcript import Flaw, Item, JsonLine, NoTranscriptError, Skipped, Transcript

__all__ = [
    "LARGEST_FILE",
    "MOST_LINES",
    "Flaw",
    "Item",
    "NoTranscriptError",
    "Skipped",
    "Transcript",
    "may_be_transcript",
    "read",
]

READERS = (stored, claude_code, codex, dsh, replay, lists)
# A file with nothing familiar in this many lines is something else.
PATIENCE = 10_000


def read(data: bytes) -> Transcript:
    """Raises `NoTranscriptError` unless the file holds at least one message."""
    decoded = decode(data)
    lines = list(islice(decoded, PATIENCE))
    values = [line.value for line in lines if isinstance(line, JsonLine)]
    reader = next((r for value in values for r in READERS if r.recognises(value)), None)
    if reader is None:
        raise NoTranscriptError(next((line for line in lines if isinstance(line, Skipped)), None))
    lines += decoded
    records = [line for line in lines if isinstance(line, JsonLine)]
    skipped = [line for line in lines if isinstance(line, Skipped)]
    transcript: Transcript = reader.read(records)
    transcript.skipped = sorted(skipped + transcript.skipped)
    if not transcript.history:
        raise NoTranscriptError(next(iter(transcript.skipped), None))
    return transcript
