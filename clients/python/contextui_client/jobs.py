"""Lending the agent's own model to the server, for summaries."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from .connection import Connection
from .mirror import freeze

PARALLEL_CALLS = 4


@dataclass(frozen=True)
class SummaryJob:
    system: str
    prompt: str
    max_tokens: int
    timeout: float  # seconds; a later answer is not used
    model: str = ""  # the `summarization_model` setting
    # The same job as the last request and one more message, which the model reads from its cache.
    messages: list[Any] | None = None


@dataclass(frozen=True)
class Summary:
    """A summarizer may return this in place of plain text, so that its cost is exact."""

    text: str
    usage: Any = None
    finish_reason: str | None = None  # the provider's; a text that was cut off is not used


Summarizer = Callable[[SummaryJob], str | Summary | None]


class Lender:
    """Runs each job in the background, so that a record's summary never delays a step."""

    def __init__(self, summarizer: Summarizer, connection: Connection, path: str) -> None:
        self._summarizer, self._connection, self._path = summarizer, connection, path
        self._slots = threading.Semaphore(PARALLEL_CALLS)

    def start(self, offer: dict[str, Any], request: list[Any] | None) -> None:
        asked = {
            name: offer[name] for name in ("system", "prompt", "max_tokens", "timeout", "model")
        }
        if request and (behind := offer.get("behind")):
            asked["messages"] = freeze([*request[: behind["length"]], behind["message"]])
        job = SummaryJob(**asked)
        threading.Thread(target=self._run, args=(offer["id"], job), daemon=True).start()

    def _run(self, job_id: int, job: SummaryJob) -> None:
        if not self._slots.acquire(timeout=job.timeout):
            return
        try:
            result = self._ask(job)
        finally:
            self._slots.release()
        # If the answer does not get through, the job expires and the extract stays.
        with suppress(Exception), closing(self._connection.another()) as connection:
            connection.call("POST", f"{self._path}/jobs/{job_id}", result)

    def _ask(self, job: SummaryJob) -> dict[str, Any]:
        try:
            answer = self._summarizer(job)
        except Exception as error:
            return {"error": str(error) or type(error).__name__}
        if isinstance(answer, Summary):
            ended = {"finish_reason": answer.finish_reason} if answer.finish_reason else {}
            return {"text": answer.text or "", "usage": answer.usage, **ended}
        return {"text": answer or ""}
