"""Storing charges. A fork's log repeats its parent's requests, and an imported log those of its
live session, so every session has all of its own and only one copy is `counted`."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import batched, takewhile
from operator import eq, itemgetter
from typing import Any

from django.db.models import F

from sessions_app.engine.billing import Explanation
from sessions_app.engine.tokens import Usage
from sessions_app.models import Charge, Session, sql

from .. import db, price_list
from ..log import BATCH

Row = dict[str, Any]
# A hook tells when a request began, and a log when its reply came.
SAME_TIME = timedelta(minutes=15)
IDENTITY = ("pk", "session_id", "ref", "at", "prompt", "cached")
COMPARED = (
    "reply",
    "ref",
    "model",
    "prompt",
    "cached",
    "output",
    "written",
    "for_an_hour",
    "cause",
)


def row(
    session: Session,
    usage: Usage,
    explanation: Explanation | None = None,
    *,
    at: datetime,
    model: str,
    purpose: str = Charge.Purpose.STEP,
    reply: int = 0,
    ref: int = 0,
) -> Row:
    whose = {"owner_id": session.owner_id, "session_id": session.pk, "reply": reply, "ref": ref}
    what = {"at": at, "slot": price_list.slot_of(at), "model": model[:200], "purpose": str(purpose)}
    figures = {name: getattr(usage, name) for name in Usage.__match_args__}
    return whose | what | figures | (explanation or Explanation())._asdict() | {"counted": True}


def add(session: Session, charge: Row) -> None:
    """One that has just been made. The caller holds a transaction."""
    if sql.has_charge_of_size(session.owner_id, charge["prompt"], charge["cached"]):
        _mark_copies(session, [charge])
    sql.insert(Charge, [charge])


def add_side(session: Session, usage: Usage, *, at: datetime, model: str, purpose: str) -> None:
    with db.writing():
        add(session, row(session, usage, at=at, model=model, purpose=purpose))
        db.announce(session.owner_id, session.key)


def replace(session: Session, charges: Sequence[Row], *, after: int) -> None:
    """Make these an imported session's, after so many. Those that it has stay as they are."""
    logged = (Charge.Purpose.STEP, Charge.Purpose.SIDE)
    own = session.charges.filter(purpose__in=logged).order_by("pk")
    stored = list(own.values_list(*COMPARED)[after:])
    kept = sum(takewhile(bool, map(eq, stored, map(itemgetter(*COMPARED), charges))))
    if kept < len(stored):
        with db.writing():
            _delete(session, own.filter(pk__gte=own.values_list("pk", flat=True)[after + kept]))
    for start in range(kept, len(charges), BATCH):
        with db.writing():
            _mark_copies(session, batch := charges[start : start + BATCH])
            sql.insert(Charge, batch)


def forget(session: Session) -> None:
    """Before a session is deleted. The caller holds a transaction."""
    _delete(session, session.charges.all())


def _delete(session: Session, charges: Any) -> None:
    """Where another session has a copy of one that was counted, that counts from now on."""
    copies = Charge.objects.filter(owner_id=session.owner_id, counted=False).exclude(
        session=session
    )
    sizes = charges.filter(counted=True).values("prompt")
    waiting = list(_identities(copies.filter(prompt__in=sizes)).order_by("prompt", "pk"))
    charges.delete()
    for batch in batched(waiting, BATCH, strict=False):
        counted, heirs = _counted(session.owner_id, batch), []
        for copy in batch:
            if not _find(copy, counted):
                counted[copy["prompt"]].append(copy)
                heirs.append(copy["pk"])
        Charge.objects.filter(pk__in=heirs).update(counted=True)


def _mark_copies(session: Session, charges: Sequence[Row]) -> None:
    counted = _counted(session.owner_id, charges)
    for charge in charges:
        charge["counted"] = not _find(charge | {"origin": session.origin}, counted)


def _identities(charges: Any) -> Any:
    return charges.values(*IDENTITY, origin=F("session__origin"))


def _counted(owner_id: int, charges: Sequence[Row]) -> dict[int, list[Row]]:
    """Those that may be the same as these."""
    prompts, refs = ({charge[name] for charge in charges} for name in ("prompt", "ref"))
    found = Charge.objects.filter(owner_id=owner_id, prompt__in=prompts, counted=True)
    found = found if 0 in refs else found.filter(ref__in=[0, *refs])
    by_prompt = defaultdict(list)
    for each in _identities(found):
        by_prompt[each["prompt"]].append(each)
    return by_prompt


def _find(charge: Row, counted: dict[int, list[Row]]) -> bool:
    return any(_is_same(charge, other) for other in counted.get(charge["prompt"], ()))


def _is_same(one: Row, other: Row) -> bool:
    are_live = not (one["origin"] or other["origin"])
    if are_live or one["session_id"] == other["session_id"] or one["cached"] != other["cached"]:
        return False
    if one["ref"] and other["ref"]:
        return one["ref"] == other["ref"]
    return abs(one["at"] - other["at"]) < SAME_TIME
