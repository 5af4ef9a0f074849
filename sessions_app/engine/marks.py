"""How our own text is marked, and keeping text that we copy from passing for it."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum

from .nodes import extent


class Opening(StrEnum):
    """The first words of each kind of message that we write."""

    INJECTION = "Standing context"
    NOTE = "Your working notes"
    NOTICE = "Context notice"
    SUMMARY = "Summary of earlier"

    def header(self, rest: str = "") -> str:
        return f"[{self}{rest}, not a new request]"


class Speaker(StrEnum):
    USER = "User"
    ASSISTANT = "Assistant"
    HARNESS = "Harness"

    def at(self, item: int) -> str:
        return f"{self} (#{item})"


class Title(StrEnum):
    """The first words of those sections of a handoff that carry authority."""

    GOAL = "Goal"
    TODOS = "Open todos"


class Label(StrEnum):
    """Of a numbered line of the injection."""

    PIN = "Pinned"
    RECORD = "Record"


RECEIPT = "clipping_receipt"


def _any(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(words)})"


_HEADING = re.compile(rf"\A\[{Opening.SUMMARY} messages #\d+-#\d+, not a new request\]\n")
_FORGED = re.compile(
    _any(
        [
            rf"\[(?={_any(Opening)}|#\d+ \w)",
            r"\((?=#\d)" + _any(rf"(?<={speaker} \()" for speaker in Speaker),
            rf"## (?={_any(Title)}\b)",
            rf"\. (?={_any(Label)}:)",
            rf"<(?=/?{RECEIPT})",
        ]
    )
)


def heading(items: Sequence[int]) -> str:
    """The first line of a summary. Its ids make it unique, and we recognise it by its hash."""
    first, last = extent(items)
    return Opening.SUMMARY.header(f" messages #{first}-#{last}") + "\n"


def without_heading(text: str) -> str:
    return _HEADING.sub("", text)


def defuse(text: str) -> str:
    """For text copied into a message of ours, where it could pass for our words or the person's."""
    return _FORGED.sub(r"\g<0>quoted: ", text)
