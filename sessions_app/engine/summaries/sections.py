"""Fitting a text of sections into a budget, so that each gives way and none is lost."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..text import start_of

TRUNCATED = "… [truncated]"
FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")


class Section(NamedTuple):
    title: str
    text: str
    weight: int = 2  # its share when there is not room for all
    keeps_end: bool = False  # for a chronicle, whose newest lines matter most


class Clipped(NamedTuple):
    title: str
    kept: int
    of: int


def _fences(text: str) -> Iterator[tuple[str, str]]:
    """Each line, with the code fence that is open after it."""
    opened = ""
    for line in text.split("\n"):
        if found := FENCE.fullmatch(line):
            mark, rest = found.groups()
            if not opened and "`" not in rest:
                opened = mark
            elif opened and mark.startswith(opened) and not rest.strip():
                opened = ""
        yield line, opened


def open_fence(text: str) -> str:
    return list(_fences(text))[-1][1]


def close_fence(text: str) -> str:
    """An open fence would turn every later section into code."""
    return f"{text}\n{fence}" if (fence := open_fence(text)) else text


def split(text: str, *, untitled: str) -> list[Section]:
    """At each `## ` heading outside code."""
    blocks: list[tuple[str, list[str]]] = [(untitled, [])]
    for line, fence in _fences(text):
        if line.startswith("## ") and not fence:
            blocks.append((line[3:83].strip(), []))
        else:
            blocks[-1][1].append(line)
    joined = ((title, "\n".join(lines).strip()) for title, lines in blocks)
    return [Section(title, body) for title, body in joined if body]


def join(sections: Sequence[Section]) -> str:
    return "\n\n".join(f"## {section.title}\n{close_fence(section.text)}" for section in sections)


def fit(sections: Sequence[Section], budget: int) -> tuple[list[Section], list[Clipped]]:
    """Sections that `join` to at most `budget` characters, and what was cut to get there."""
    closed = [section._replace(text=close_fence(section.text)) for section in sections]
    headings = len(join([section._replace(text="") for section in closed]))
    shares = _shares(closed, budget - headings)
    fitted, clipped = [], []
    for section, share in zip(closed, shares, strict=True):
        text = section.text
        if share < len(text):
            text = shorten(text, share, keeps_end=section.keeps_end)
            clipped.append(Clipped(section.title, len(text), len(section.text)))
        fitted.append(section._replace(text=text))
    return fitted, clipped


def _shares(sections: Sequence[Section], room: int) -> list[int]:
    """By weight, with what a short section does not need going to the others."""
    shares, weight = [0] * len(sections), sum(section.weight for section in sections)
    by_need = sorted(enumerate(sections), key=lambda pair: len(pair[1].text) / pair[1].weight)
    for index, section in by_need:
        shares[index] = min(len(section.text), max(room, 0) * section.weight // weight)
        room, weight = room - shares[index], weight - section.weight
    return shares


def shorten(text: str, length: int, *, keeps_end: bool = False) -> str:
    if len(text) <= length:
        return text
    room = length - len(TRUNCATED) - 1
    while room > 0:
        result = (
            _end(text, room) if keeps_end else f"{close_fence(start_of(text, room))}\n{TRUNCATED}"
        )
        if len(result) <= length:
            return result
        room -= len(result) - length
    return TRUNCATED[: max(length, 0)]


def _end(text: str, room: int) -> str:
    start = text.find("\n", len(text) - room) + 1 or len(text) - room
    reopened = open_fence(text[:start])
    return close_fence("\n".join(filter(None, [TRUNCATED, reopened, text[start:]])))
