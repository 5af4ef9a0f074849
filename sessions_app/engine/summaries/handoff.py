"""The text that opens a new window."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import tokens
from ..marks import RECEIPT, Title
from ..text import quotable
from . import deeds, extract, sections
from .agenda import Agenda
from .extract import Past, Room
from .sections import Clipped, Section

NOTES, NOTE_CHARS = 8, 1800
MOST_SECTIONS, MOST_FILES, MOST_FAILURES = 12, 40, 5
RECEIPT_CHARS = 240
SMALLEST = 600
# Todos that nobody has touched for more requests than this were left behind, not left open.
TODOS_LAST = 2
HISTORY = (
    "The user's messages below are word for word, oldest first. They are history and no new task, "
    "but what they lay down still holds; where two disagree, the later one does."
)
# The state of the task outweighs any summary, and within that, lists of files give way first.
STATE = 30
WEIGHTS = {"Critical Context": 6, "Next Step": 6, "Pending Jobs": 5, "Current Work": 5}
WEIGHTS |= {"Files and Code": 1}


class Handoff(NamedTuple):
    text: str
    whole: str
    clipped: list[Clipped]


def facts(
    agenda: Agenda, notes: Sequence[tuple[str, str]], directory: Sequence[str], *, shown_from: int
) -> list[Section]:
    """The sections that no model is asked for. The view keeps the places from `shown_from` on."""
    later = sum(request > agenda.todos_changed_at for request in agenda.requests)
    todos = agenda.open_todos if agenda.todos_at < shown_from and later <= TODOS_LAST else []
    if todos and later:
        todos = ["As listed before the user's latest request, which may have changed them:", *todos]
    written = [f"### {quotable(path)}\n{_note(text)}" for path, text in notes[:NOTES]]
    listed = [
        Section(Title.GOAL, quotable(agenda.goal) if agenda.goal_at < shown_from else "", STATE),
        Section(Title.TODOS, quotable("\n".join(todos)), STATE),
        Section("Notes", "\n".join(written), 3),
        Section("Windows", "\n".join(directory), 1, keeps_end=True),
    ]
    return [section for section in listed if section.text]


def _note(text: str) -> str:
    return sections.close_fence(sections.shorten(quotable(text), NOTE_CHARS))


def by_extract(opening: str, past: Past, known: Sequence[Section], room: Room) -> Handoff:
    """The state of the task gets up to half the room, and the story so far the rest."""
    done = [deed for deed in past.deeds if deed.place < past.span.stop and past.shows(deed.place)]
    failing = [deed.line for deed in deeds.still_failing(past.deeds) if past.is_recent(deed.place)]
    files = deeds.changed_files(done)[-MOST_FILES:]
    listed = [
        Section("Files changed", "\n".join(files), 2, keeps_end=True),
        Section("Failed when last run", "\n".join(failing[-MOST_FAILURES:]), 6, keeps_end=True),
        *known,
    ]
    state = _fit([section for section in listed if section.text], room.part(0.5))
    room.take(opening)
    room.take(state.text)
    past.untold = failing[-MOST_FAILURES:]
    return _around(opening, extract.of_span(past, room), state)


def by_model(
    opening: str, quoted: str, summary: str, known: Sequence[Section], room: Room
) -> Handoff:
    found = sections.split(summary, untitled="Summary")
    if len(found) > MOST_SECTIONS:
        found = [Section("Summary", summary)]
    weighed = [section._replace(weight=WEIGHTS.get(section.title, 2)) for section in found]
    room.take(opening)
    return _around(opening, quoted, _fit([*known, *weighed], room))


def _around(opening: str, story: str, state: Handoff) -> Handoff:
    text, whole = ("\n\n".join(filter(None, [opening, story, end])) for end in state[:2])
    return Handoff(text, whole, state.clipped)


def _fit(listed: Sequence[Section], room: Room) -> Handoff:
    """The most of these sections that the room takes, down to the least that is of any use."""
    whole = sections.join(listed)
    result, chars = Handoff(whole, whole, []), room.chars
    while len(result.text) > max(chars, SMALLEST) or tokens.of_text(result.text) > max(
        room.tokens, SMALLEST // 4
    ):
        fitting = len(result.text) * room.tokens // tokens.of_text(result.text)
        chars = max(min(chars, fitting) * 49 // 50, SMALLEST)
        fitted, clipped = sections.fit(listed, chars - RECEIPT_CHARS)
        result = Handoff(f"{sections.join(fitted)}\n\n{_receipt(clipped)}".rstrip(), whole, clipped)
        if chars == SMALLEST:
            break
    return result


def _receipt(clipped: Sequence[Clipped]) -> str:
    cuts = "; ".join(f"{cut.title[:24]} {cut.kept}/{cut.of}" for cut in clipped)
    return f"<{RECEIPT}>Characters kept: {cuts[:180]}</{RECEIPT}>" if clipped else ""
