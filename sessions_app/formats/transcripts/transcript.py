"""What every reader yields."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.tokens import Usage

from .. import FORMATS, usage
from ..base import Json, as_text
from ..limits import MOST_MESSAGES, shallow

CLEARED = "[Old tool result content cleared]"
# What a record raises whose fields are not what its type promises. It costs only itself.
MISREADINGS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Flaw(StrEnum):
    TORN = "torn"
    ENCODING = "encoding"
    NESTED = "nested"
    UNKNOWN = "unknown"
    MISSHAPEN = "misshapen"
    TOO_LARGE = "too_large"
    COMPRESSION = "compression"
    NO_BASE = "no_base"


class Skipped(NamedTuple):
    line: int  # within a JSON list, the number of the entry
    flaw: Flaw
    detail: str = ""


class JsonLine(NamedTuple):
    line: int
    value: Json


class NoTranscriptError(Exception):
    def __init__(self, cause: Skipped | None = None) -> None:
        super().__init__(cause)
        self.cause = cause


class SideUsage(NamedTuple):
    """Of a request that is no step, such as a compaction."""

    usage: Usage
    model: str


@dataclass(slots=True, eq=False)
class Item:
    message: Json  # in the transcript's `format`
    content: Content  # its kind also reflects what the log says beside the message
    line: int
    at: datetime | None = None
    usage: Usage | None = None  # of the request that this reply answered
    model: str = ""  # that answered, where the file says so for each reply
    ref: str = ""  # the provider's id for the reply
    cause: str = ""  # of a cache break, where the file knows it
    side: Sequence[SideUsage] = ()  # between it and the next
    replaces: Sequence[Item] = ()  # the part of the view that the harness compacted into it
    abandoned: bool = False  # rewound, so no part of the view
    derived: bool = False  # the file has no such message, only the record that we wrote it from

    @property
    def tool_calls(self) -> int:
        """Those for the harness to run; the provider runs a web search within its reply."""
        is_made = not self.replaces and self.message.get("type") != "web_search_call"
        return len(self.content.of("call")) if is_made else 0


@dataclass
class Transcript:
    source: str  # the kind of file
    format: str  # a key of FORMATS
    harness: str = ""
    id: str = ""
    parent: str = ""
    title: str = ""
    project: str = ""
    model: str = ""
    window: int | None = None
    started: datetime | None = None
    system: Any = None  # where it travels apart from the messages
    tools: Any = None
    items: list[Item] = field(default_factory=list)  # in the order of the file
    subagents: list[Transcript] = field(default_factory=list)  # those inside the same file
    skipped: list[Skipped] = field(default_factory=list)
    looks_back: int = 0  # the last line that may have changed what came long before it

    @property
    def history(self) -> list[Item]:
        """The conversation as it would be, had the harness never compacted it."""
        return [item for item in self.items if not (item.abandoned or item.replaces)]

    def add(self, line: int, message: Json, *, at: Any = None, kind: Kind | None = None) -> Item:
        if len(self.items) >= MOST_MESSAGES:
            raise NoTranscriptError(Skipped(0, Flaw.TOO_LARGE))
        content = FORMATS[self.format].read(shallow(message))
        item = Item(message, replace(content, kind=kind) if kind else content, line, moment(at))
        self.items.append(item)
        return item

    def derive(self, line: int, message: Json, *, at: Any, kind: Kind | None = None) -> Item:
        item = self.add(line, message, at=at, kind=kind)
        item.derived = True
        return item

    def look_back(self, line: int) -> None:
        self.looks_back = max(self.looks_back, line)

    def shortened(
        self, line: int, view: Iterable[Item], texts: Mapping[str, str], *, at: Any
    ) -> list[Item]:
        """The view after the harness has put these texts in place of these calls' results."""

        def stand_in(item: Item) -> Item:
            results = item.content.of("result")
            own = {r.call_id: texts[r.call_id] for r in results if r.call_id in texts}
            if all(result.text == own.get(result.call_id, result.text) for result in results):
                return item
            stub = self.derive(line, FORMATS[self.format].shorten(item.message, own), at=at)
            stub.replaces = [item]
            return stub

        self.look_back(line)
        return [stand_in(item) for item in view]

    def fold(self, summary: Item, view: list[Item], stop: int) -> list[Item]:
        """The view after the harness has put this summary in place of its start."""
        self.look_back(summary.line)
        summary.replaces = view[:stop]
        return [summary, *view[stop:]]

    def abandon(self, line: int, items: Iterable[Item]) -> None:
        """They leave the view, with all that they stood in for."""
        self.look_back(line)
        left = list(items)
        while left:
            item = left.pop()
            item.abandoned = True
            left += item.replaces

    def describe(self, **facts: Any) -> None:
        """Keep those that are text, and not empty."""
        for name, value in facts.items():
            if value and isinstance(value, str):
                setattr(self, name, as_text(value))

    def unknown(self, line: int, name: Any) -> None:
        self.skipped.append(Skipped(line, Flaw.UNKNOWN, as_text(name)[:60]))

    def pass_over(self, line: int, record: Json) -> None:
        """A record of a type that we do not read. That is a loss only if it holds a message."""
        holders = [record, *(inner for inner in record.values() if isinstance(inner, dict))]
        if any("role" in holder and "content" in holder for holder in holders):
            self.unknown(line, record.get("type"))

    def fill(self, lines: Iterable[JsonLine], take: Callable[[int, Json], object]) -> Transcript:
        for line, value in lines:
            try:
                take(line, value)
            except MISREADINGS as error:
                self._skip(line, error)
        return self

    @contextmanager
    def reading(self, line: int) -> Iterator[None]:
        try:
            yield
        except MISREADINGS as error:
            self._skip(line, error)

    def _skip(self, line: int, error: Exception) -> None:
        flaw = Flaw.NESTED if isinstance(error, RecursionError) else Flaw.MISSHAPEN
        self.skipped.append(Skipped(line, flaw))


def entries_of(records: Sequence[JsonLine], name: str) -> Sequence[JsonLine]:
    """One document that lists its entries under `name`, as if each had a line of its own."""
    entries = records[0].value.get(name) if len(records) == 1 else None
    if not isinstance(entries, list):
        return records
    header = JsonLine(0, records[0].value | {name: None})
    return [header, *(JsonLine(number, entry) for number, entry in enumerate(entries, 1))]


def usage_of(figures: Any) -> Usage | None:
    return usage.read(figures) if isinstance(figures, dict) else None


def window_of(size: Any) -> int | None:
    return size if isinstance(size, int) and 0 < size <= 10**9 else None


def moment(value: Any) -> datetime | None:
    """From ISO 8601, or from milliseconds since 1970."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str):
            found = datetime.fromisoformat(value)
            return found.replace(tzinfo=found.tzinfo or UTC).astimezone(UTC)
        if value and isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000, UTC)
    return None
