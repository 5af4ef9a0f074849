"""Saved sessions, read into one neutral `Transcript`. The source is told from the content."""

from itertools import islice

from ..limits import too_much_text
from . import claude_code, codex, dsh, gemini, lists, opencode, pi, replay, stored
from .decoding import LARGEST_FILE, MOST_LINES, Text, decode, may_be_transcript, unpack
from .transcript import Flaw, Item, JsonLine, NoTranscriptError, Skipped, Transcript

__all__ = [
    "GROWING",
    "LARGEST_FILE",
    "MOST_LINES",
    "Flaw",
    "Item",
    "NoTranscriptError",
    "Skipped",
    "Text",
    "Transcript",
    "may_be_transcript",
    "read",
    "unpack",
]

# Those that are written line by line, so that their ends can be read alone.
GROWING = {
    "claude-code": claude_code,
    "codex": codex,
    "pi": pi,
    "dsh": dsh,
    "gemini-cli": gemini,
    "opencode": opencode,
}
READERS = (stored, *GROWING.values(), replay, lists)
# A file with nothing familiar in this many lines is something else.
PATIENCE = 10_000


def read(text: Text, source: str = "") -> Transcript:
    """Raises `NoTranscriptError` unless the file holds at least one message. The end of a file
    needs its `source` named."""
    decoded = decode(text)
    lines = list(islice(decoded, PATIENCE))
    values = [line.value for line in lines if isinstance(line, JsonLine)]
    fitting = (reader for value in values for reader in READERS if reader.recognises(value))
    if not (reader := GROWING.get(source) or next(fitting, None)):
        raise NoTranscriptError(next((line for line in lines if isinstance(line, Skipped)), None))
    lines += decoded
    transcript: Transcript = reader.read([line for line in lines if isinstance(line, JsonLine)])
    if too_much_text([item.message for item in transcript.items], size=len(text.data)):
        raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))
    # Another program's log may have a few lines that look like those of one we know.
    if transcript.items and len(transcript.skipped) > max(2 * len(transcript.items), 2):
        raise NoTranscriptError
    transcript.skipped += [line for line in lines if isinstance(line, Skipped)]
    transcript.skipped.sort()
    if not transcript.history:
        raise NoTranscriptError(next(iter(transcript.skipped), None))
    return transcript
