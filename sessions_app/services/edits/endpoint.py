"""Asking the configured Chat Completions endpoint for a summary. No SDK stands between, since
OpenAI's would add the headers and keys of its environment variables to any endpoint's requests."""

import asyncio
import re
from typing import Any

import httpx2
from django.conf import settings as deployment

from sessions_app.formats import Json, base
from sessions_app.models import Job

from ..protocol import JobResult
from . import summaries

BUSY = (429, 500, 502, 503, 504, 529)
TRIES = 4
THINKING_TOKENS = 4000

# By model: what an endpoint has taught us by refusing, or by thinking.
_quirks: dict[str, set[str]] = {}


def ask(job: Job) -> JobResult:
    """The timeout covers all of it: retries, and an answer that trickles in."""
    if not deployment.SUMMARY_URL:
        return JobResult(error="no endpoint is configured any more")
    try:
        return asyncio.run(asyncio.wait_for(_ask(job), job.timeout_ms / 1000))
    except TimeoutError:
        return JobResult(error=summaries.timed_out(job.timeout_ms / 1000))
    except Exception as error:
        return JobResult(error=str(error) or type(error).__name__)


async def _ask(job: Job) -> JobResult:
    model = job.model or deployment.SUMMARY_MODEL
    quirks = _quirks.setdefault(model, set())
    key = deployment.SUMMARY_API_KEY
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    url = httpx2.URL(deployment.SUMMARY_URL)
    url = url.copy_with(path=f"{url.path.rstrip('/')}/chat/completions")
    async with httpx2.AsyncClient(headers=headers, timeout=None) as client:
        for attempt in range(TRIES):
            known = quirks.copy()
            response = await client.post(url, json=_body(job, model, known))
            result = _read(response)
            quirks |= _lessons(response, result)
            wait = _wait(response, attempt)
            if quirks == known and not 0 < wait < job.timeout_ms / 4000:
                break
            await asyncio.sleep(wait if quirks == known else 0)
    return result


def _body(job: Job, model: str, quirks: set[str]) -> Json:
    messages = [{"role": "system", "content": job.system}, {"role": "user", "content": job.prompt}]
    limit = "max_completion_tokens" if "new limit" in quirks else "max_tokens"
    body = {"model": model, "messages": messages}
    if "deepseek" in model.lower() and "no switch" not in quirks:
        return body | {limit: job.max_tokens, "thinking": {"type": "disabled"}}
    return body | {limit: job.max_tokens + (THINKING_TOKENS if "thinks" in quirks else 0)}


def _lessons(response: httpx2.Response, result: JobResult) -> set[str]:
    if response.status_code in (400, 422):
        cues = {"new limit": "max_completion_tokens", "no switch": "thinking"}
        return {quirk for quirk, cue in cues.items() if cue in response.text}
    only_thought = result.finish_reason == "length" and not summaries.spoken(result.text)
    return {"thinks"} if only_thought else set()


def _wait(response: httpx2.Response, attempt: int) -> float:
    """Seconds until another try, or 0 for none."""
    asked = re.fullmatch(r"\d+(\.\d+)?", response.headers.get("Retry-After", ""))
    seconds = max(float(asked[0]), 0.01) if asked else 0.25 * 2**attempt
    return seconds if response.status_code in BUSY and attempt + 1 < TRIES else 0


def _read(response: httpx2.Response) -> JobResult:
    if response.is_error:
        return JobResult(error=f"{response.status_code} {response.text[:300]}")
    answer: Any = response.json()
    match answer:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            parts = base.plain_parts(message.get("content"))
            return JobResult(
                text="".join(part.text for part in parts if part.type == "text"),
                usage=base.field(answer, "usage") or None,
                finish_reason=base.as_text(choice.get("finish_reason")),
            )
    return JobResult(error=f"its answer is no chat completion: {response.text[:200]}")
