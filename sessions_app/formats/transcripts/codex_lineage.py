"""A fork or a revert begins a new rollout, which names the place in an older one that it goes on
from. Such rollouts are read as one text, oldest first, each after a line that names it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ..base import Json, as_text, field
from .transcript import JsonLine

MARK = "contextui/rollout"


class Lineage(NamedTuple):
    records: list[JsonLine]  # of the last rollout's thread, and what it inherits
    reverted: set[int]  # the lines among those that were taken back
    missing: str = ""  # the rollout that it goes on from, if that is not here


def mark(rollout: str) -> bytes:
    return b"\n%s\n" % json.dumps({"type": MARK, "id": rollout}).encode()


def base_of(header: Json) -> Json:
    return field(field(header, "payload"), "history_base")


def trace(records: Sequence[JsonLine]) -> Lineage:
    rollouts = _split(records)
    *_, own = rollouts.values()
    ends, base = dict[str, int](), base_of(own[0].value)
    while (name := as_text(base.get("thread_id"))) in rollouts.keys() - ends.keys() and name:
        ends[name] = _number(base.get("end_ordinal_exclusive"))
        base = base_of(rollouts[name][0].value)
    # A thread has the header of its first rollout, whatever it inherits.
    header = next(lines[0] for lines in rollouts.values() if _thread(lines) == _thread(own))
    lineage = Lineage([header], set(), name)
    for name, lines in rollouts.items():
        for record in lines:
            stays = lines is own or _number(record.value.get("ordinal")) < ends.get(name, 0)
            if record is not header and (stays or _thread(lines) == _thread(own)):
                lineage.records.append(record)
                lineage.reverted.update([] if stays else [record.line])
    return lineage


def _split(records: Sequence[JsonLine]) -> dict[str, list[JsonLine]]:
    rollouts, name = dict[str, list[JsonLine]](), ""
    for record in records:
        if record.value.get("type") == MARK:
            name = as_text(record.value.get("id"))
        else:
            rollouts.setdefault(name, []).append(record)
    return rollouts or {"": [JsonLine(0, {})]}


def _thread(lines: list[JsonLine]) -> object:
    return field(lines[0].value, "payload").get("id")


def _number(value: object) -> int:
    return value if isinstance(value, int) else 0
