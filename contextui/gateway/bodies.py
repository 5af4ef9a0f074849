"""A request's body. Only what it adds to an earlier one is parsed, and what we leave alone goes
out in the bytes that it came in."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import zstandard

from .protocols import Protocol
from .replies import Json

Coder = Callable[[bytes], bytes]
COMMA, TEXT_COMMA = re.compile(rb"\s*,\s*"), re.compile(r"\s*,\s*")
# It takes the history's place while the other fields are parsed.
GAP = "contextui: history"
_decode = json.JSONDecoder().raw_decode


class Coding(NamedTuple):
    decode: Coder
    encode: Coder


def _from_zstd(data: bytes) -> bytes:
    return zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()


CODINGS = {
    "identity": Coding(bytes, bytes),
    "gzip": Coding(gzip.decompress, partial(gzip.compress, compresslevel=1)),
    "deflate": Coding(zlib.decompress, partial(zlib.compress, level=1)),
    "zstd": Coding(_from_zstd, zstandard.compress),
}


class Message(NamedTuple):
    raw: bytes
    value: Json
    normal: Json


@dataclass
class Body:
    protocol: Protocol
    head: bytes  # up to the first message
    messages: list[Message]
    foot: bytes  # from the end of the last
    fields: Json  # all but the history

    @cached_property
    def history(self) -> list[Json]:
        return [message.normal for message in self.messages]

    @cached_property
    def system(self) -> Any:
        return self.protocol.system_of(self.fields)

    @cached_property
    def tools(self) -> list[Any]:
        return self.protocol.tools_of(self.fields)

    @property
    def model(self) -> str:
        return str(self.fields.get("model") or "")[:200]

    def holding(self, request: Sequence[Json]) -> bytes:
        """The body with these messages in place of its own."""
        raws = {id(message.value): message.raw for message in self.messages}
        listed = [raws.get(id(each)) or json.dumps(each).encode() for each in request]
        listed[0] = self.head + listed[0]
        listed[-1] += self.foot
        return b",".join(listed)


def read(data: bytes, protocol: Protocol, earlier: Sequence[Body]) -> Body | None:
    """None unless it has a list of messages. `earlier` are bodies that it may go on from."""
    for start in _openings(data, protocol.history):
        matches = [(*_shared(data, start, body), body) for body in earlier]
        count, stop, like = max(matches, key=lambda match: match[0], default=(0, start, None))
        new, foot = _rest(data[stop:].decode(), protocol, is_first=not count)
        head, messages = data[:start], [*(like.messages[:count] if like else ()), *new]
        if like and (head, foot) == (like.head, like.foot):
            return Body(protocol, head, messages, foot, like.fields)
        fields = json.loads(b"%b%b%b" % (head, json.dumps(GAP).encode(), foot))
        if isinstance(fields, dict) and fields.pop(protocol.history, None) == [GAP]:
            return Body(protocol, head, messages, foot, fields)
    return None


def _openings(data: bytes, key: str) -> Iterator[int]:
    """Where a list of objects with this name begins. It may be one inside another field."""
    found = re.finditer(rb'"%b"\s*:\s*\[\s*(?=\{)' % key.encode(), data)
    return (match.end() for match in found)


def _shared(data: bytes, start: int, earlier: Body) -> tuple[int, int]:
    """How many of an earlier body's messages come again, and where the last of them ends."""
    count, stop = 0, start
    for raw, _value, _normal in earlier.messages:
        if not data.startswith(raw, start):
            break
        count, stop = count + 1, start + len(raw)
        if not (comma := COMMA.match(data, stop)):
            break
        start = comma.end()
    return count, stop


def _rest(text: str, protocol: Protocol, *, is_first: bool) -> tuple[list[Message], bytes]:
    messages, stop = list[Message](), 0
    while (comma := TEXT_COMMA.match(text, stop)) or (is_first and not messages):
        start = comma.end() if comma else 0
        value, stop = _decode(text, start)
        messages.append(Message(text[start:stop].encode(), value, protocol.normal(value)))
    return messages, text[stop:].encode()
