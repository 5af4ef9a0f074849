"""Runs summary jobs on the configured endpoint, and gives up on those that take too long.

One process does it for all. When that one ends, another takes over.
"""

import logging
import threading
import time
from contextlib import closing, suppress
from datetime import datetime

from django.conf import settings as deployment
from django.db import connection, transaction
from django.db.models import F, Min
from django.db.models.signals import post_save
from django.utils import timezone

from sessions_app.models import Job, Session

from .. import db, locks
from ..errors import NotFoundError
from . import summaries
lazy from . import endpoint

PARALLEL_CALLS = 16 if deployment.TEAM else 4
RETRY_SECONDS = 1

logger = logging.getLogger(__name__)
_calls: set[int] = set()


def start() -> None:
    post_save.connect(lambda **_: transaction.on_commit(locks.ring), sender=Job, weak=False)
    threading.Thread(target=_loop, name="summaries", daemon=True).start()


def _loop() -> None:
    while True:
        try:
            locks.claim(locks.SUMMARY_JOBS)
            _lead()
        except Exception:
            logger.exception("Could not dispatch summary jobs")
            connection.close()  # It may be broken, and must not keep the claim.
        time.sleep(RETRY_SECONDS)


def _lead() -> None:
    # Calls that were under way in a process that has ended are made again.
    with db.writing():
        Job.objects.filter(lent=False, answer="").exclude(pk__in=[*_calls]).update(expires=None)
    while True:
        expires = _dispatch()
        locks.await_ring(max((expires - timezone.now()).total_seconds(), 0.01) if expires else None)


def _dispatch() -> datetime | None:
    """Returns when the next job expires. One that waits for its harness has no such time."""
    unanswered = Job.objects.filter(answer="").select_related("session")
    for job in unanswered.filter(expires__lt=timezone.now()):
        summaries.expire(job)
    # A hook may be waiting for a fold, but never for a record.
    folds_first = F("record_id").asc(nulls_first=True)
    waiting = unanswered.filter(lent=False, expires=None).order_by(folds_first, "id")
    free = PARALLEL_CALLS - len(_calls)
    for job_id, owner_id in waiting.values_list("pk", "session__owner")[:free]:
        with locks.acting_for(owner_id):
            taken = summaries.take(waiting.filter(pk=job_id))
        for job in taken:
            _calls.add(job.pk)
            threading.Thread(target=_run, args=[job], name="summary", daemon=True).start()
    return unanswered.aggregate(first=Min("expires"))["first"]


def _run(job: Job) -> None:
    try:
        with suppress(NotFoundError, Session.DoesNotExist):
            summaries.finish(job, endpoint.ask(job))
    finally:
        _calls.discard(job.pk)
        with closing(connection):
            locks.ring()
