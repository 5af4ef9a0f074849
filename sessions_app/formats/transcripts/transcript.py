"""What every reader yields."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sessions_app.engine.parts import Content, Kind
from sessions_app.engine.tokens import Usage

from .. import FORMATS, usage
from ..base import Json, as_text
from ..limits import shallow


class Flaw(StrEnum):
    TORN = "torn"
    ENCODING = "encoding"
    NESTED = "nested"
    UNKNOWN = "unknown"
    MISSHAPEN = "misshapen"
    TOO_LARGE = "too_large"
    COMPRESSION = "compression"


class Skipped(NamedTuple):
    line: int  # within a JSON list, the number of the entry
    flaw: Flaw
    detail: str = ""


class JsonLine(NamedTuple):
    line: int
    value: Json


class NoTranscriptError(ValueError):
    def __init__(self, cause: Skipped | None = None) -> None:
        super().__init__(cause)
        self.cause = cause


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
    replaces: Sequence["Item"] = ()  # the part of the view that the harness compacted into it
    abandoned: bool = False  # rewound, so no part of the view
    derived: bool = False  # the file has no such message, only the record that we wrote it from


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
    subagents: list["Transcript"] = field(default_factory=list)  # those inside the same file
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def history(self) -> list[Item]:
        """The conversation as it would be, had the harness never compacted it."""
        return [item for item in self.items if not (item.abandoned or item.replaces)]

    @property
    def tool_calls(self) -> int:
        """Those for the harness to run; the provider runs a web search within its reply."""
        made = (i for i in self.items if i.message.get("type") != "web_search_call")
        return sum(len(item.content.of("call")) for item in made if not item.replaces)

    def add(self, line: int, message: Json, *, at: Any = None, kind: Kind | None = None) -> Item:
        content = FORMATS[self.format].read(shallow(message))
        item = Item(message, replace(content, kind=kind) if kind else content, line, moment(at))
        self.items.append(item)
        return item

    def derive(self, line: int, message: Json, *, at: Any, kind: Kind | None = None) -> Item:
        item = self.add(line, message, at=at, kind=kind)
        item.derived = True
        return item

    def describe(self, **facts: Any) -> None:
        """Keep those that are text, and not empty."""
        for name, value in facts.items():
            if value and isinstance(value, str):
                setattr(self, name, as_text(value))

    def unknown(self, line: int, name: Any) -> None:
        self.skipped.append(Skipped(line, Flaw.UNKNOWN, as_text(name)[:60]))

    def fill(self, lines: Iterable[JsonLine], take: Callable[[int, Json], object]) -> "Transcript":
        for line, value in lines:
            with self.reading(line):
                take(line, value)
        return self

    @contextmanager
    def reading(self, line: int) -> Iterator[None]:
        """A record whose fields are not what its type promises costs only itself."""
        try:
            yield
        except RecursionError:
            self.skipped.append(Skipped(line, Flaw.NESTED))
        except (AttributeError, LookupError, TypeError, ValueError):
            self.skipped.append(Skipped(line, Flaw.MISSHAPEN))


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
