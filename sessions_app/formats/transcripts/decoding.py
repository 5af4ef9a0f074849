"""From the bytes of a file to numbered JSON objects."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from typing import Any

import zstandard

from ..limits import let_others_run, too_many_values
from .transcript import Flaw, JsonLine, NoTranscriptError, Skipped

LARGEST_FILE = 256 * 2**20
MOST_LINES = 5_000_000
GZIP_HEADER = b"\x1f\x8b"
CLOSING = {b"{": b"}", b"[": b"]"}
# NaN is not JSON, and no browser or provider would take it back.
_parse = json.JSONDecoder(parse_constant=lambda _: None, object_hook=let_others_run).decode


def may_be_transcript(start: bytes) -> bool:
    """Judged by a file's first bytes, so that the rest of a folder need not be read."""
    if start.startswith(GZIP_HEADER):
        start, _damaged = _decompress(start)
    text = start.decode(json.detect_encoding(start), "replace")
    return start.startswith(zstandard.FRAME_HEADER) or text.lstrip()[:1] in ("{", "[")


def decode(data: bytes) -> Iterator[JsonLine | Skipped]:
    """Reads one JSON document, or one a line, or several pretty-printed ones."""
    damaged = False
    if data.startswith((zstandard.FRAME_HEADER, GZIP_HEADER)):
        data, damaged = _decompress(data)
    _limit(len(data), LARGEST_FILE)
    data = _as_utf8(data)
    _limit(lines := data.count(b"\n"), MOST_LINES)
    if too_many_values(data):
        raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))
    for line, value in _values(data):
        if isinstance(value, dict):
            yield JsonLine(line, value)
        else:
            yield value if isinstance(value, Skipped) else Skipped(line, Flaw.MISSHAPEN)
    if damaged:
        yield Skipped(lines + 1, Flaw.COMPRESSION)


def _limit(size: int, most: int) -> None:
    if size > most:
        raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))


def _decompress(data: bytes) -> tuple[bytes, bool]:
    """Up to just past the limit, or up to the damage, and whether there was any."""
    reader = (
        gzip.GzipFile(fileobj=io.BytesIO(data))
        if data.startswith(GZIP_HEADER)
        else zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    )
    plain = io.BytesIO()
    try:
        while plain.tell() <= LARGEST_FILE and plain.write(reader.read1(2**20)):
            pass
    except (zstandard.ZstdError, gzip.BadGzipFile, zlib.error, EOFError):
        return plain.getvalue(), True
    return plain.getvalue(), False


def _as_utf8(data: bytes) -> bytes:
    """UTF-8 is decoded line by line, so that one bad byte costs one line."""
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-8"):
        data = data.decode(encoding, "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _values(data: bytes) -> Iterator[tuple[int, Any]]:
    whole = _value(1, data)
    if not isinstance(whole, Skipped):
        return enumerate(whole if isinstance(whole, list) else [whole], 1)
    return ((line, _value(line, text)) for line, text in _documents(data))


def _value(line: int, text: bytes) -> Any:
    try:
        return _parse(text.decode())
    except UnicodeDecodeError as error:
        flaw = Flaw.TORN if error.end == len(text.rstrip()) else Flaw.ENCODING
        return Skipped(line + text.count(b"\n", 0, error.start), flaw)
    except json.JSONDecodeError as error:
        return Skipped(line + min(error.lineno - 1, text.rstrip().count(b"\n")), Flaw.TORN)
    except ValueError:
        return Skipped(line, Flaw.MISSHAPEN)
    except RecursionError:
        return Skipped(line, Flaw.NESTED)


def _documents(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line is one, except that a bracket alone on its line opens a longer one."""
    first, closing, lines = 0, b"", list[bytes]()
    for number, line in enumerate(io.BytesIO(data), 1):
        bare = line.rstrip()
        if lines and closing == b"}" and bare.startswith(b"{"):
            yield first, b"".join(lines)
            lines = []
        if lines or bare in CLOSING:
            first, closing = (first, closing) if lines else (number, CLOSING[bare])
            lines.append(line)
        elif bare:
            yield number, bare
        if lines and bare == closing:
            yield first, b"".join(lines)
            lines = []
    if lines:
        yield first, b"".join(lines)
