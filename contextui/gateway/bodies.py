"""A request's body. Only what it adds to an earlier one is parsed, and what we leave alone goes
out in the bytes that it came in."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from .protocols import Protocol
from .replies import Json

Coder = Callable[[bytes], bytes]
COMMA = re.compile(r"\s*,\s*")
CHANGING = 6  # of the newest messages, since cache marks move
# It takes the history's place while the other fields are parsed.
GAP = "contextui: history"
_decode = json.JSONDecoder().raw_decode


class Coding(NamedTuple):
    decode: Coder
    encode: Coder


CODINGS = {
    "identity": Coding(bytes, bytes),
    "gzip": Coding(gzip.decompress, partial(gzip.compress, compresslevel=1)),
    "deflate": Coding(zlib.decompress, partial(zlib.compress, level=1)),
    "zstd": Coding(zstd.decompress, zstd.compress),
}


class Message(NamedTuple):
    start: int  # these two count bytes from the first message
    stop: int
    value: Json
    normal: Json


@dataclass
class Body:
    protocol: Protocol
    data: bytes
    head: bytes  # up to the first message
    messages: list[Message]
    foot: bytes  # from the end of the last
    fields: Json  # all but the history
    system: Any
    tools: list[Any]

    @cached_property
    def history(self) -> list[Json]:
        """As the server gets it."""
        return list(map(attrgetter("normal"), self.messages))

    @cached_property
    def own(self) -> list[Json]:
        """As the agent sent it."""
        return list(map(attrgetter("value"), self.messages))

    @property
    def listed(self) -> memoryview:
        return memoryview(self.data)[len(self.head) :]

    @property
    def model(self) -> str:
        return str(self.fields.get("model") or "")[:200]

    def holding(self, request: Sequence[Json]) -> bytes:
        """The body with these messages in place of its own."""
        known, listed = dict(zip(map(id, self.own), self.messages, strict=True)), self.listed
        pieces: list[bytes | memoryview] = [self.head]
        for each in request:
            own = known.get(id(each))
            pieces += listed[own.start : own.stop] if own else json.dumps(each).encode(), b","
        pieces[-1] = self.foot
        return b"".join(pieces)


def read(data: bytes, protocol: Protocol, earlier: Sequence[Body]) -> Body | None:
    """None unless it has a list of messages. `earlier` are bodies that it may go on from."""
    for start in _openings(data, protocol.history):
        matches = ((_shared(data, start, body), body) for body in earlier)
        count, like = max(matches, key=itemgetter(0), default=(0, None))
        messages = like.messages[:count] if like else []
        foot = _read_on(messages, data, start, protocol)
        if like and (data[:start], foot) == (like.head, like.foot):
            return replace(like, data=data, messages=messages)
        fields = json.loads(b"%b%b%b" % (data[:start], json.dumps(GAP).encode(), foot))
        if isinstance(fields, dict) and fields.pop(protocol.history, None) == [GAP]:
            system, tools = protocol.system_of(fields), protocol.tools_of(fields)
            return Body(protocol, data, data[:start], messages, foot, fields, system, tools)
    return None


def _openings(data: bytes, key: str) -> Iterator[int]:
    """Where a list of objects with this name begins. It may be one inside another field."""
    found = re.finditer(rb'"%b"\s*:\s*\[\s*(?=\{)' % key.encode(), data)
    return (match.end() for match in found)


def _shared(data: bytes, start: int, earlier: Body) -> int:
    """How many of an earlier body's messages come again."""
    messages, listed = earlier.messages, earlier.listed
    count = max(len(messages) - CHANGING, 0)
    if count and not data.startswith(listed[: messages[count - 1].stop], start):
        count = 0
    for message in messages[count:]:
        done = messages[count - 1].stop if count else 0
        if not data.startswith(listed[done : message.stop], start + done):
            break
        count += 1
    return count


def _read_on(messages: list[Message], data: bytes, start: int, protocol: Protocol) -> bytes:
    """Add the messages that follow these. Returns what is left."""
    done = messages[-1].stop if messages else 0
    text, stop = data[start + done :].decode(), 0
    while (comma := COMMA.match(text, stop)) or not messages:
        first = comma.end() if comma else 0
        value, after = _decode(text, first)
        begun = done + first - stop
        done, stop = begun + len(text[first:after].encode()), after
        messages.append(Message(begun, done, value, protocol.normal(value)))
    return data[start + done :]
