"""Reviewing sessions for what their tools cost and what the saver would have saved. It takes too
long for a page, so it is done in the background and kept."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import IntegrityError, connection
from django.db.models import Exists, OuterRef, Sum

from sessions_app.engine.nodes import unpack
from sessions_app.engine.requests import Request
from sessions_app.models import Charge, Review, Session

from .. import db, settings, states
from ..charges import tallies
from ..errors import RefusedError
from ..reports import requests, schemas
from ..state import State
from . import background

LEASE_SECONDS = 120
# A running session is reviewed again once it has grown by this share.
GROWTH = 1.1
logger = logging.getLogger(__name__)


def basis(owner: User) -> str:
    return background.basis(settings.of_owner(owner))


def due(owner: User, *, saver: bool) -> list[int]:
    """The sessions with charges whose review is missing or out of date."""
    charged = Exists(Charge.objects.filter(session=OuterRef("pk"), counted=True))
    listed, present = Session.objects.filter(charged, owner=owner), basis(owner)
    column = "review__saver_basis" if saver else "review__basis"
    rows = listed.order_by("-last_seen").values_list("pk", "revision", column)
    return [pk for pk, revision, done in rows if not _is_current(done or "", revision, present)]


def _is_current(done: str, revision: int, present: str) -> bool:
    was_revision, _, was = done.partition(" ")
    return was == present and revision <= int(was_revision) * GROWTH


def is_running(owner: User, *, saver: bool) -> bool:
    return cache.has_key(_lease(owner, saver=saver))


def start(owner: User, *, saver: bool) -> None:
    """Review the sessions that are due, unless that is under way."""
    if due(owner, saver=saver) and cache.add(_lease(owner, saver=saver), True, LEASE_SECONDS):
        work = threading.Thread(target=_work, args=[owner, saver], name="reviews", daemon=True)
        work.start()


def _lease(owner: User, *, saver: bool) -> str:
    return f"reviews:{owner.pk}:{saver}"


def _work(owner: User, saver: bool) -> None:
    try:
        for _ in catch_up(owner, saver=saver):
            cache.set(_lease(owner, saver=saver), True, LEASE_SECONDS)
            time.sleep(0.01)  # Agents come first.
    except Exception:
        logger.exception("Could not review the sessions")
    cache.delete(_lease(owner, saver=saver))
    db.announce(owner.pk)
    connection.close()


def catch_up(owner: User, *, saver: bool) -> Iterator[int]:
    """Yields after each session."""
    present, pks = basis(owner), due(owner, saver=saver)
    review: Callable[[State], dict[str, object]] = _with_saver if saver else _tools
    for session in (found for pk in pks for found in Session.objects.filter(pk=pk)):
        # It may be deleted meanwhile.
        with suppress(RefusedError, IntegrityError), states.in_passing(session):
            fields = review(states.snapshot(session))
            fields["saver_basis" if saver else "basis"] = f"{session.revision} {present}"
            with db.writing():
                Review.objects.update_or_create(session=session, defaults=fields)
        if saver:
            db.announce(owner.pk, session.key)
        yield session.pk


def _with_saver(state: State) -> dict[str, object]:
    with suppress(RefusedError):
        found = background.compare(state, "--autopilot", "saver")
        return {"saver": 1 - found.outcomes[0].cost_share if found.measured else None}
    return {"saver": None}


def _tools(state: State) -> dict[str, object]:
    """A token costs one write and then a read at each request that has it, at the mean prices."""
    session, scale = state.session, state.meter.scale
    steps = session.charges.filter(purpose=Charge.Purpose.STEP)
    priced = [(t, t.tariff) for t in tallies.of(steps, state.settings) if t.tariff]
    counted = steps.filter(counted=True).aggregate(size=Sum("prompt", default=0))["size"]
    prompt, count = sum(t.usage.prompt for t, _ in priced), sum(t.requests for t, _ in priced)
    if not prompt:
        return {"unused": {}, "outputs": {}, "tokens": counted}
    # What a fork repeats is its parent's.
    share = scale * min(counted / prompt, 1)
    read = sum(tariff.read * t.usage.prompt for t, tariff in priced) / prompt
    write = sum(tariff.fresh_token(t.usage) * t.requests for t, tariff in priced) / count

    def usd(tokens: int, times: int) -> float:
        return share * tokens * (write + read * (times - 1))

    offered, outputs = schemas.of_session(session), dict[str, float]()
    named = {c: t for node in state.log.items for c, t in zip(node.calls, node.tools, strict=True)}
    for item, times in _times_sent(requests.of_session(session)).items():
        node = state.log.nodes[item]
        for tool in filter(None, map(named.get, node.results)):
            outputs[tool] = outputs.get(tool, 0) + usd(node.tokens, times) / len(node.results)
    unused = {schema.name: usd(schema.tokens, count) for schema in offered if not schema.calls}
    return {"unused": unused, "outputs": outputs, "tokens": counted}


def _times_sent(listed: list[Request]) -> Counter[int]:
    """By item, in how many requests it was."""
    view, times = list[int](), Counter[int]()
    for left, request in zip(range(len(listed), 0, -1), listed, strict=True):
        for start, stop, runs in (s for step in request.steps for s in reversed(step)):
            times.subtract(dict.fromkeys(view[start:stop], left))
            times.update(dict.fromkeys(come := unpack(runs), left))
            view[start:stop] = come
    return +times
