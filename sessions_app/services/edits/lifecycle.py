"""An edit's life, from the queue to the audit. No other module changes where an edit stands.

        submit           hand_over            confirm        undo           withdraw
draft ────────▶ queued ────────────▶ running ────────▶ done ───────▶ undone ────────▶ undone
                │  ▲ │               in force        in force       in force
  start_summary │  │ │                  │
                ▼  │ ├─ fail ─▶ failed ◀┘
             running └─ cancel ─▶ cancelled
    (until end_summary)

submit                      The person, the model or the autopilot queues a group of drafts.
start_summary, end_summary  A model writes its summary. If that fails or takes too long, the extract
                            stays.
hand_over                   Just before a request, it passes the gauge and enters the view.
confirm                     The hook's next step builds on that answer.
fail                        It does not pass the gauge, or the harness cannot apply it.
cancel                      The person takes it back before it is in force.
undo, withdraw              The person takes it back afterwards; it leaves the view at the next
                            request.
imposed                     A harness's own compaction enters the audit, already done.

Each change is made under the session's lock, because a step reads the queue before it opens the
transaction that lands it. An imported session's queue lands whenever the session is opened.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Node, pack, unpack
from sessions_app.models import Edit, Job, Session, Writer, sql

from .. import db, locks, log
from ..errors import ConflictError
from .drafts import Draft

Status = Edit.Status


def next_group(session: Session) -> int:
    return session.edits.aggregate(last=Max("group", default=0))["last"] + 1


def queued_items(session: Session) -> dict[int, int]:
    """For each item that an edit in the queue will take, that edit's id."""
    rows = session.edits.pending().values_list("id", "items")
    return {item: edit_id for edit_id, runs in rows for item in unpack(runs)}


def refuse_overlap(session: Session, drafts: Sequence[Draft]) -> None:
    queued = queued_items(session)
    for item in (item for draft in drafts for item in draft.items if item in queued):
        why = _("Fold {id} is already queued for part of this range; cancel it first.")
        raise ConflictError(why.format(id=queued[item]))


def submit(
    session: Session,
    drafts: Sequence[Draft],
    *,
    actor: str,
    source: str = "",
    in_step: bool = False,
) -> QuerySet[Edit]:
    """Queue these as one group. `in_step`: the queue is empty, and this step lands them."""
    with locks.session(session.owner_id, session.key):
        if not in_step:
            refuse_overlap(session, drafts)
        number = next_group(session)
        shared = sql.defaults(Edit) | {"session_id": session.pk, "group": number, "actor": actor}
        last = db.insert_ahead(Edit, (shared | _columns(draft, source) for draft in drafts))
        group = session.edits.filter(group=number)
        with db.writing():
            sql.insert(Edit, last)
            if any(draft.jobs for draft in drafts):
                _add_jobs(group, drafts)
            if not in_step:
                db.changed(session)
    return group


def _columns(draft: Draft, source: str) -> dict[str, Any]:
    # A lent job starts when the hook takes it, and the hook may never come back.
    summarizing = draft.jobs and not draft.jobs[0].lent
    return {
        "action": Edit.Action.TRIM if draft.message else Edit.Action.FOLD,
        "status": Status.RUNNING if summarizing else Status.QUEUED,
        "source": draft.source or source,
        "items": pack(draft.items),
        "first_position": draft.span[0] + 1,
        "last_position": draft.span[-1] + 1,
        "summary": draft.summary,
        "body": log.dump(draft.message) if draft.message else "",
        "writer": draft.writer,
        "quoted": draft.quoted if draft.jobs else "",
        "reason": "\n".join(draft.remarks),
    }


def _add_jobs(group: Iterable[Edit], drafts: Sequence[Draft]) -> None:
    for edit, draft in zip(group, drafts, strict=True):
        for job in draft.jobs:
            job.edit = edit
            job.save()


def start_summary(job: Job) -> None:
    """Mark a job's edit as running, now that the hook has taken the job."""
    Edit.objects.filter(pk=job.edit_id or 0).update(status=Status.RUNNING)


def end_summary(edit: Edit, *, reason: str = "", **written: str) -> None:
    """Queue it again: with a model's `summary` and `writer`, or the `reason` for the extract."""
    edit.jobs.all().delete()
    reasons = f"{edit.reason}\n{reason}".strip()
    Edit.objects.filter(pk=edit.pk).update(status=Status.QUEUED, reason=reasons, **written)
    edit.refresh_from_db()


def hand_over(edits: Sequence[Edit]) -> None:
    """Put them in force, each with its `node` and figures, to await the harness's word."""
    landed = {"status": Status.RUNNING, "in_force": True}
    columns = ("node", "tokens_before", "tokens_after", "reason", "id")
    sql.update(Edit, [landed | {name: getattr(edit, name) for name in columns} for edit in edits])


def confirm(session: Session) -> None:
    _finish(session.edits.handed(), Status.DONE)


def fail(edits: QuerySet[Edit], reason: str) -> None:
    """Fail edits that no longer fit the history, or that the harness could not apply."""
    _finish(edits, Status.FAILED, in_force=False, reason=reason)


def cancel(edit: Edit) -> None:
    """Take an edit, and those made with it, out of the queue."""
    session = edit.session
    with locks.session(session.owner_id, session.key), db.writing():
        edit.refresh_from_db()
        if not edit.cancellable:
            raise ConflictError(_("Fold {id} is no longer in the queue.").format(id=edit.pk))
        cancel_all(session, session.edits.pending().filter(group=edit.group))


def cancel_all(session: Session, edits: QuerySet[Edit], *, reason: str = "") -> None:
    session.jobs.filter(edit__in=edits).delete()
    _finish(edits, Status.CANCELLED, reason=reason)
    db.changed(session)


def undo(edit: Edit) -> None:
    """Mark it and those made with it as undone. They stay in force until the next request."""
    with db.writing():
        _finish(edit.session.edits.standing().filter(group=edit.group), Status.UNDONE)
        db.changed(edit.session)


def withdraw(session: Session) -> Collection[int | None]:
    """Take the undone edits out of force. Returns their nodes."""
    undone = session.edits.restoring()
    nodes = set(undone.values_list("node", flat=True))
    undone.update(in_force=False)
    return nodes


def imposed(session: Session, node: Node, **fields: Any) -> Edit:
    """Make an edit that the harness left us no choice about. It is done, but not saved yet."""
    done = {"status": Status.DONE, "in_force": True, "finished": timezone.now(), "node": node.id}
    return Edit(session=session, actor=session.harness, items=pack(node.covers), **done, **fields)


def revoke(edits: QuerySet[Edit]) -> None:
    """The harness has gone back on these compactions of its own."""
    _finish(edits, Status.CANCELLED, in_force=False)


def witnessed(session: Session, **fields: Any) -> None:
    """Audit a compaction of the harness's that has no message of ours, and so no undo."""
    own = {"source": Edit.Source.HARNESS, "writer": Writer.HARNESS, "actor": session.harness}
    done = {"status": Status.DONE, "finished": timezone.now(), "group": next_group(session)}
    session.edits.create(**own, **done, **fields)


def _finish(edits: QuerySet[Edit], status: Status, **fields: Any) -> None:
    edits.update(status=status, finished=timezone.now(), **fields)
