"""The text that opens a new window."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import tokens
from ..marks import RECEIPT, Title
from ..text import quotable
from . import sections
from .sections import Clipped, Section

INSTRUCTIONS, INSTRUCTION_CHARS = 4, 1000
NOTES, NOTE_CHARS = 8, 1800
LISTED_WINDOWS = 8
MOST_SECTIONS = 12
RECEIPT_CHARS = 360
SMALLEST = 600
# The state of the task outweighs any summary, and within that, lists of files give way first.
STATE = 30
WEIGHTS = {"Critical Context": 6, "Next Step": 6, "Pending Jobs": 5, "Current Work": 5}
WEIGHTS |= {"Files and Code": 1}


class Quote(NamedTuple):
    item: int
    text: str


class Facts(NamedTuple):
    """What is known without a model."""

    goal: Quote | None
    todos: Sequence[str]
    instructions: Sequence[Quote]
    notes: Sequence[tuple[str, str]]
    directory: Sequence[str]

    def sections(self) -> list[Section]:
        quoted = [quote for quote in self.instructions[-INSTRUCTIONS:] if quote != self.goal]
        notes = [
            f"### {quotable(path)}\n{_safe(text, NOTE_CHARS)}" for path, text in self.notes[:NOTES]
        ]
        listed = [
            Section(
                Title.GOAL, _quote(self.goal, 4 * INSTRUCTION_CHARS) if self.goal else "", STATE
            ),
            Section("Open todos", quotable("\n".join(self.todos)), STATE),
            Section(
                f"{Title.INSTRUCTIONS} the user (later ones win)",
                "\n".join(_quote(quote, INSTRUCTION_CHARS) for quote in quoted),
                STATE,
                keeps_end=True,
            ),
            Section("Notes", "\n".join(notes), 3),
            Section("Windows", "\n".join(self.directory), 3, keeps_end=True),
        ]
        return [section for section in listed if section.text]


class Handoff(NamedTuple):
    text: str
    whole: str
    clipped: list[Clipped]


def _safe(text: str, length: int) -> str:
    return sections.close_fence(sections.shorten(quotable(text), length))


def _quote(quote: Quote, length: int) -> str:
    return f"(#{quote.item})\n{_safe(quote.text, length)}"


def chronicle(earlier: str, extract: str, *, window: int) -> str:
    """A summary that needs no model: what the last one said, and this window's extract."""
    carried = sections.split(earlier, untitled="Summary")
    work = [section for section in carried if section.title.startswith(Title.WORK)]
    kept = [section for section in carried if section not in work[:-1]]
    # The person's own headings must not pass for sections of ours.
    own = Section(f"{Title.WORK} {window}", extract.replace("\n## ", "\n ## "))
    return sections.join([*kept, own])


def _weighed(summary: str) -> list[Section]:
    found = sections.split(summary, untitled="Summary")
    if len(found) > MOST_SECTIONS:
        found = [Section("Summary", summary)]
    return [
        section._replace(weight=6 if section is found[-1] else 1, keeps_end=True)
        if section.title.startswith(Title.WORK)
        else section._replace(weight=WEIGHTS.get(section.title, 2))
        for section in found
    ]


def write(
    opening: str, facts: Sequence[Section], summary: str, *, most_chars: int, most_tokens: int
) -> Handoff:
    """The fullest handoff within both bounds, down to the smallest that is of any use."""
    listed = [*facts, *_weighed(summary)]
    whole = f"{opening}\n\n{sections.join(listed)}"
    result, chars = Handoff(whole, whole, []), most_chars
    while len(result.text) > chars or tokens.of_text(result.text) > most_tokens:
        fitting = len(result.text) * most_tokens // tokens.of_text(result.text)
        chars = max(min(chars, fitting) * 49 // 50, SMALLEST + len(opening))
        fitted, clipped = sections.fit(listed, chars - len(opening) - RECEIPT_CHARS)
        text = f"{opening}\n\n{sections.join(fitted)}\n\n{_receipt(clipped)}"
        result = Handoff(text.rstrip(), whole, clipped)
        if chars == SMALLEST + len(opening):
            break
    return result


def _receipt(clipped: Sequence[Clipped]) -> str:
    cuts = "; ".join(f"{cut.title[:24]} {cut.kept}/{cut.of}" for cut in clipped)
    return f"<{RECEIPT}>Characters kept: {cuts[:290]}</{RECEIPT}>" if clipped else ""
