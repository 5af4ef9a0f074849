"""Whether a request still showed what the model went on to use.

A recorded model saw its whole history, so this stands in for harm; it is no measure of success.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from . import calls
from .parts import Content
from .summaries import digest

# What a viewer, a search or a diff puts before a line of a file.
GUTTER = re.compile(r"\s*\d+[→\t:|-]|[^\s:]+[:-]\d+[:-]|[+-]")
# Shorter lines, such as "return None", turn up everywhere.
TELLING_LINE = 24


class Clues(NamedTuple):
    names: frozenset[str]
    lines: frozenset[str]


class Loss(NamedTuple):
    name: bool
    line: bool


def shown_by(content: Content) -> Clues:
    said = [part.text for part in content.of("text", "context", "result")]
    return _clues([*said, *_arguments(content)])


def used_by(reply: Sequence[Content]) -> Clues:
    return _clues([text for content in reply for text in _arguments(content)])


def _arguments(content: Content) -> list[str]:
    return [text for call in content.of("call") for _, text in calls.fields(call)]


def _clues(texts: Sequence[str]) -> Clues:
    text = "\n".join(texts)
    return Clues(frozenset(digest.names(text)), frozenset(_lines(text)))


def _lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        gutter = GUTTER.match(line)
        if len(bare := line[gutter.end() if gutter else 0 :].strip()) >= TELLING_LINE:
            yield bare


class History:
    """Every name and line that the conversation has held so far."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.lines: set[str] = set()

    def add(self, clues: Clues) -> None:
        self.names |= clues.names
        self.lines |= clues.lines

    def loss(self, used: Clues, request: Iterable[Clues]) -> Loss:
        """What the model made up itself cannot have been lost."""
        names, lines = used.names & self.names, used.lines & self.lines
        for shown in request:
            if not (names or lines):
                break
            names, lines = names - shown.names, lines - shown.lines
        return Loss(bool(names), bool(lines))
