"""From the bytes of a file to numbered JSON objects."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from compression import zstd
from itertools import accumulate, islice
from typing import Any, NamedTuple

from ..limits import loads, too_many_values
from .transcript import Flaw, JsonLine, NoTranscriptError, Skipped

LARGEST_FILE = 256 * 2**20
MOST_LINES = 2_000_000
GZIP_HEADER, ZSTD_HEADER = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
CLOSING = {b"{": b"}", b"[": b"]"}
NOT_BLANK = re.compile(rb"\S")


class Text(NamedTuple):
    """A file as UTF-8, or its end."""

    data: bytes
    damaged: bool = False  # the compressed data ended too soon, so the rest is missing
    first_line: int = 1

    def offsets(self, last: int) -> list[int]:
        """Where each line begins, up to this one."""
        sizes = map(len, islice(io.BytesIO(self.data), last - self.first_line))
        return list(accumulate(sizes, initial=0))


def may_be_transcript(start: bytes) -> bool:
    """Judged by a file's first bytes, so that the rest of a folder need not be read."""
    if start.startswith(GZIP_HEADER):
        start, _damaged = _decompress(start)
    text = start.decode(json.detect_encoding(start), "replace")
    return start.startswith(ZSTD_HEADER) or text.lstrip()[:1] in ("{", "[")


def unpack(data: bytes) -> Text:
    damaged = False
    if data.startswith((ZSTD_HEADER, GZIP_HEADER)):
        data, damaged = _decompress(data)
    _limit(len(data), LARGEST_FILE)
    return Text(_as_utf8(data), damaged)


def decode(text: Text) -> Iterator[JsonLine | Skipped]:
    """Reads one JSON document, or one a line, or several pretty-printed ones."""
    data = text.data
    _limit(len(data), LARGEST_FILE)
    if len(data) > MOST_LINES:
        _limit(data.count(b"\n"), MOST_LINES)
    if too_many_values(data):
        raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))
    last = text.first_line + data.count(b"\n") if text.damaged else 0
    for line, value in _values(data, text.first_line):
        if isinstance(value, dict):
            yield JsonLine(line, value)
        elif line != last:
            yield value if isinstance(value, Skipped) else Skipped(line, Flaw.MISSHAPEN)
    if text.damaged:
        yield Skipped(last, Flaw.COMPRESSION)


def _limit(size: int, most: int) -> None:
    if size > most:
        raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))


def _decompress(data: bytes) -> tuple[bytes, bool]:
    """Up to just past the limit, or up to the damage, and whether there was any."""
    plain = io.BytesIO()
    try:
        with (gzip if data.startswith(GZIP_HEADER) else zstd).open(io.BytesIO(data)) as reader:
            while plain.tell() <= LARGEST_FILE and (piece := reader.read1(2**20)):
                plain.write(piece)
    except zstd.ZstdError, gzip.BadGzipFile, zlib.error, EOFError:
        return plain.getvalue(), True
    return plain.getvalue(), False


def _as_utf8(data: bytes) -> bytes:
    """UTF-8 is decoded line by line, so that one bad byte costs one line."""
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-8"):
        data = data.decode(encoding, "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _values(data: bytes, first: int) -> Iterator[tuple[int, Any]]:
    end = data.find(b"\n")
    has_lines = end > 0 and NOT_BLANK.search(data, end) and isinstance(_value(1, data[:end]), dict)
    if not has_lines and not isinstance(whole := _value(first, data), Skipped):
        return enumerate(whole if isinstance(whole, list) else [whole], first)
    return ((line, _value(line, text)) for line, text in _documents(data, first))


def _value(line: int, text: bytes) -> Any:
    try:
        # NaN is not JSON, and no browser or provider would take it back.
        return loads(text, constant=lambda _: None)
    except UnicodeDecodeError as error:
        flaw = Flaw.TORN if error.end == len(text.rstrip()) else Flaw.ENCODING
        return Skipped(line + text.count(b"\n", 0, error.start), flaw)
    except json.JSONDecodeError as error:
        return Skipped(line + min(error.lineno - 1, text.rstrip().count(b"\n")), Flaw.TORN)
    except ValueError:
        return Skipped(line, Flaw.MISSHAPEN)
    except RecursionError:
        return Skipped(line, Flaw.NESTED)


def _documents(data: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """Each line is one, except that a bracket alone on its line opens a longer one."""
    first, closing, lines = 0, b"", list[bytes]()
    for number, line in enumerate(io.BytesIO(data), start):
        bare = line.rstrip()
        if lines and closing == b"}" and bare.startswith(b"{"):
            yield first, b"".join(lines)
            lines = []
        if lines or (len(bare) == 1 and bare in CLOSING):
            first, closing = (first, closing) if lines else (number, CLOSING[bare])
            lines.append(line)
        elif bare:
            yield number, bare
        if lines and bare == closing:
            yield first, b"".join(lines)
            lines = []
    if lines:
        yield first, b"".join(lines)
