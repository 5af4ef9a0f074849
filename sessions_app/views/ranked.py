"""Records and pins as a list shows them: numbered, and marked where injection stops."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sessions_app.engine.injection import Reason
from sessions_app.models import Record
from sessions_app.services.memory.injection import InjectionPreview, LeftOut
from sessions_app.services.records.records import Range

# These reasons hold for everything further down too; the others concern one record.
STOPPING = (Reason.OFF, Reason.RECORD_COUNT, Reason.PIN_COUNT, Reason.BUDGET)


@dataclass
class Ranked:
    record: Record
    place: int
    injected: bool = False
    left_out: LeftOut | None = None
    range: Range | None = None
    below_line: bool = False
    repeats: bool = False  # an entry above it was left out for the same reason

    @property
    def stopped(self) -> bool:
        return self.left_out is not None and self.left_out.reason in STOPPING


def entries(
    shown: Sequence[Record], order: Collection[int], preview: InjectionPreview | None = None
) -> list[Ranked]:
    """`order` is the whole list's ids, so that a filtered record keeps its number."""
    places = {record_id: place for place, record_id in enumerate(order, 1)}
    injected = set(preview.injected if preview else ())
    left_out = {item.record: item for item in (preview.left_out if preview else ())}
    listed = [
        Ranked(record, places.get(record.pk, 0), record.pk in injected, left_out.get(record.pk))
        for record in shown
    ]
    given = set()
    for entry in listed:
        if entry.left_out:
            entry.repeats = entry.left_out.reason in given
            given.add(entry.left_out.reason)
    return listed


def draw_line(listed: Sequence[Ranked]) -> None:
    """Put the line above the first record that is stopped."""
    first = next((entry for entry in listed if entry.stopped and not entry.record.pinned), None)
    if first:
        first.below_line = True
