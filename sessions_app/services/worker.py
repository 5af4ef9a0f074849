"""Runs summary jobs on the configured endpoint, and gives up on those that take too long."""

import logging
import threading
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings as deployment
from django.db import connection
from django.utils import timezone

from sessions_app.models import Job, Session

from . import db, summaries
from .errors import NotFoundError
from .protocol import JobResult

if TYPE_CHECKING:
    from openai import OpenAI

PARALLEL_CALLS = 4
POLL_SECONDS = 0.25

logger = logging.getLogger(__name__)
_wake = threading.Event()
_calls: set[int] = set()


def start() -> None:
    # Calls that were under way when the server stopped are made again.
    with db.writing():
        Job.objects.filter(lent=False, answer="").update(expires=None)
    summaries.jobs_added.connect(lambda **_: _wake.set(), weak=False)
    threading.Thread(target=_loop, name="summaries", daemon=True).start()


def _loop() -> None:
    if deployment.SUMMARY_URL:
        _client()
    while True:
        _wake.clear()
        try:
            busy = _dispatch()
        except Exception:
            logger.exception("Could not dispatch summary jobs")
            busy = True
        _wake.wait(POLL_SECONDS if busy else None)


def _dispatch() -> bool:
    """Returns whether any job is still open."""
    unanswered = Job.objects.filter(answer="").select_related("session")
    for job in unanswered.filter(expires__lt=timezone.now()):
        summaries.expire(job)
    # A hook may be waiting for a fold, but never for a record.
    waiting = unanswered.filter(lent=False, expires=None).order_by("record_id", "id")
    if waiting.exists():
        for job in summaries.take(waiting, most=PARALLEL_CALLS - len(_calls)):
            _calls.add(job.pk)
            threading.Thread(target=_run, args=[job], name="summary", daemon=True).start()
    return unanswered.exists()


def _run(job: Job) -> None:
    try:
        with suppress(NotFoundError, Session.DoesNotExist):
            summaries.finish(job, _ask(job))
    finally:
        connection.close()
        _calls.discard(job.pk)
        _wake.set()


@cache
def _client() -> "OpenAI":
    # Importing the SDK takes longer than the rest of start-up, and most people never need it.
    from openai import OpenAI

    # An explicit key, or the SDK would send OPENAI_API_KEY to whichever endpoint this is.
    key = deployment.SUMMARY_API_KEY or "none"
    return OpenAI(base_url=deployment.SUMMARY_URL, api_key=key, max_retries=0)


def _ask(job: Job) -> JobResult:
    if not deployment.SUMMARY_URL:
        return JobResult(error="no endpoint is configured any more")
    try:
        reply = _client().chat.completions.create(
            model=job.model or deployment.SUMMARY_MODEL,
            messages=[
                {"role": "system", "content": job.system},
                {"role": "user", "content": job.prompt},
            ],
            timeout=job.timeout_ms / 1000,
            **_length_limit(job),
        )
        usage = reply.usage.model_dump() if reply.usage else None
        return JobResult(text=reply.choices[0].message.content or "", usage=usage)
    except Exception as error:
        return JobResult(error=str(error) or type(error).__name__)


def _length_limit(job: Job) -> dict[str, Any]:
    # OpenAI's reasoning models refuse the older name, and most other servers know only that.
    official = _client().base_url.host == "api.openai.com"
    return {"max_completion_tokens" if official else "max_tokens": job.max_tokens}
