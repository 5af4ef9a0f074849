"""Summary jobs. The extract is always written first, and a model's answer replaces it."""

import re
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings as deployment
from django.db.models import F, QuerySet
from django.utils import timezone

from sessions_app.engine import marks, tokens
from sessions_app.engine.nodes import Node, total_tokens, unpack
from sessions_app.engine.summaries import prompts
from sessions_app.engine.text import gist, quotable
from sessions_app.formats import FORMATS, usage
from sessions_app.models import Charge, Edit, Job, Record, Session, Writer

from .. import db, locks, log, settings, states
from ..charges import books
from ..errors import NotFoundError
from ..protocol import Behind, JobResult, LentJob
from ..state import State
from . import lifecycle
from .reasons import EMPTY, FAILED, TIMED_OUT, TOO_LONG, UNFINISHED

CHUNK_TOKENS = 2000  # that a model may write for one chunk of a range
# A template may open the tag by itself, and an answer that is cut off never closes it.
THINKING = re.compile(
    r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)|\A(?!.*<think>).*?</think>", re.DOTALL
)
CUT_SHORT = re.compile(
    r"length|max.?(?:output.?)?tokens|filter|refusal|safety|incomplete|abort|exceeded|tool",
    re.IGNORECASE,
)


def timed_out(seconds: float) -> str:
    return TIMED_OUT.format(f"{seconds:g}")


def writer(state: State) -> Writer:
    """Who writes this session's summaries, when the person does not."""
    if state.settings.summarize and deployment.SUMMARY_URL:
        return Writer.ENDPOINT
    return Writer.LENT if state.settings.summarize and state.session.lends_model else Writer.EXTRACT


def has_model(state: State) -> bool:
    return writer(state) != Writer.EXTRACT


def job_for(state: State, *, system: str, prompt: str, max_tokens: int) -> Job:
    """One call to this session's summary model. It is not saved yet."""
    job = Job(session=state.session, system=system, prompt=prompt, max_tokens=max_tokens)
    job.lent, job.model = writer(state) == Writer.LENT, state.settings.summarization_model
    job.provider, job.timeout_ms = (
        state.settings.summarization_provider,
        state.settings.summarize_timeout_ms,
    )
    return job


def fold_jobs(state: State, nodes: Sequence[Node]) -> list[Job]:
    entries = log.entries(state.session, nodes if has_model(state) else [])
    chunks = prompts.in_chunks(entries, chunk_chars=state.settings.summarize_chunk_chars)
    return [job_for(state, system=prompts.FOLD, prompt=c, max_tokens=CHUNK_TOKENS) for c in chunks]


def ask_for_record(state: State, record: Record, turn: Sequence[Node]) -> None:
    if not has_model(state):
        return
    limits, entries = state.settings, log.entries(state.session, turn)
    prompt = prompts.for_record(entries, max_chars=limits.summarize_max_input_chars)
    most = limits.summarize_max_output_tokens
    job = job_for(state, system=prompts.RECORD, prompt=prompt, max_tokens=most)
    job.record, record.summarizing = record, True
    with db.writing():
        record.jobs.all().delete()
        job.save()
        record.save(update_fields=["summarizing"])


def take(jobs: QuerySet[Job]) -> list[Job]:
    """Claim jobs that nobody has; each must be answered before it expires."""
    with db.writing():
        taken = list(jobs.filter(expires=None))
        for job in taken:
            job.expires = timezone.now() + timedelta(milliseconds=job.timeout_ms)
            job.save(update_fields=["expires"])
            if job.lent:
                lifecycle.start_summary(job)
    return taken


def lend(session: Session) -> list[LentJob]:
    instruction = FORMATS[session.format].write(prompts.HANDOFF_BEHIND)
    return [
        LentJob(
            id=job.pk,
            system=job.system,
            prompt=job.prompt,
            model=job.model,
            provider=job.provider,
            behind=Behind(length=job.behind, message=instruction) if job.behind else None,
            max_tokens=job.max_tokens,
            timeout=job.timeout_ms / 1000,
        )
        for job in take(session.jobs.filter(lent=True))
    ]


def finish_lent(session: Session, job_id: int, result: JobResult) -> None:
    job = session.jobs.filter(pk=job_id, lent=True).first()
    if job is None:
        raise NotFoundError(f"Job {job_id} is no longer wanted.")
    finish(job, result)


def spoken(text: str) -> str:
    """An answer without the thinking that some servers leave in it."""
    return THINKING.sub("", text).strip()


def _problem(job: Job, result: JobResult) -> str:
    if result.error:
        is_late = result.error == timed_out(job.timeout_ms / 1000)
        return result.error if is_late else FAILED.format(gist(result.error, 300))
    spent = usage.read(result.usage or {})
    is_full = not result.finish_reason and spent and spent.output == job.max_tokens
    return UNFINISHED if is_full or CUT_SHORT.search(result.finish_reason) else ""


def finish(job: Job, result: JobResult) -> None:
    problem = _problem(job, result)
    answer = "" if problem else quotable(spoken(result.text)).strip()
    problem = problem or EMPTY
    with states.opened(job.session) as state, db.writing():
        _charge(job, result)
        # The job is gone if the person edited or cancelled, or the hook stopped waiting.
        if Job.objects.filter(pk=job.pk, answer="").update(answer=answer):
            if job.edit_id:
                _finish_fold(state, job, problem="" if answer else problem)
            else:
                _finish_record(state.settings, job, answer, problem)
        db.changed(job.session)


def expire(job: Job) -> None:
    reason = timed_out(job.timeout_ms / 1000)
    with locks.session(job.session.owner_id, job.session.key), db.writing():
        if not Job.objects.filter(pk=job.pk, answer="").exists():
            return
        if job.edit:
            lifecycle.end_summary(job.edit, reason=reason)
        else:
            _finish_record(settings.of_session(job.session), job, "", reason)
        db.changed(job.session)


def _charge(job: Job, result: JobResult) -> None:
    spent = usage.read(result.usage or {})
    if spent is None and result.text:
        asked = tokens.of_text(job.system + job.prompt)
        spent = tokens.Usage(asked, output=tokens.of_text(result.text))
    if spent:
        usual = job.session.model if job.lent else deployment.SUMMARY_MODEL
        about = {"model": job.model or usual, "purpose": Charge.Purpose.SUMMARY}
        books.add_side(job.session, spent, at=timezone.now(), **about)
        Session.objects.filter(pk=job.session_id).update(
            summary_input_tokens=F("summary_input_tokens") + spent.prompt,
            summary_output_tokens=F("summary_output_tokens") + spent.output,
        )
        edit = Edit.objects.filter(pk=job.edit_id or 0)
        edit.update(summary_tokens=F("summary_tokens") + spent.prompt + spent.output)


def _finish_fold(state: State, job: Job, *, problem: str) -> None:
    edit = Edit.objects.get(pk=job.edit_id or 0)
    answers = list(edit.jobs.values_list("answer", flat=True))
    if not problem and not all(answers):
        return
    # A handoff is put together as it lands.
    parts = answers if edit.is_handoff else [edit.quoted, *answers]
    summary, items = "\n\n".join(filter(None, parts)), unpack(edit.items)
    covered = set(items)
    weight = total_tokens(n for n in state.view.nodes if n.first_item in covered)
    if problem or tokens.of_summary(marks.heading(items) + summary) >= weight:
        lifecycle.end_summary(edit, reason=problem or TOO_LONG)
    else:
        lifecycle.end_summary(edit, summary=summary, writer=_writer_of(job))


def _finish_record(limits: settings.Settings, job: Job, answer: str, problem: str) -> None:
    record = Record.objects.get(pk=job.record_id or 0)
    record.jobs.all().delete()
    summary, description = prompts.read_record(
        answer, summary=limits.max_summary_chars, description=limits.max_description_chars
    )
    record.summarizing, record.reason = False, "" if summary else problem
    if summary:
        record.summary, record.description, record.writer = summary, description, _writer_of(job)
    record.save()
    _merge_into_equal(record)


def _merge_into_equal(record: Record) -> None:
    text = {"summary": record.summary, "description": record.description}
    earlier = Record.objects.filter(session=record.session, turn__lt=record.turn, **text)
    if not record.chosen and (equal := earlier.first()):
        equal.turn, equal.items, equal.created = record.turn, record.items, record.created
        equal.save()
        record.delete()


def _writer_of(job: Job) -> Writer:
    return Writer.LENT if job.lent else Writer.ENDPOINT
