"""Previewing, queueing, opening, cancelling and undoing folds."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from sessions_app.models import Edit, Session
from sessions_app.services.edits import audit, folds, lifecycle, undo
from sessions_app.services.errors import OverflowWarningError, RefusedError
from sessions_app.services.reports import conversation

from . import lines
from .http import ACTOR, Context, changed, flag, number, queued, rejected, view

ORIGINALS_AT_ONCE = MEMBERS_AT_ONCE = 100
# A longer preview takes too long to work out again at every step.
LONGEST_LIVE_PREVIEW = 1000


@view("GET")
def preview(request: HttpRequest, session: Session) -> HttpResponse:
    first, last = number(request.GET, "first"), number(request.GET, "last")
    context = {"first": first, "last": last}
    return render(request, "folds/_preview.html", _previewed(session, **context) | context)


@view("GET")
def compact(request: HttpRequest, session: Session) -> HttpResponse:
    """Compact only proposes its range; the person confirms it like any other."""
    first, last = folds.oldest_useful(session)
    context = {"first": first, "last": last, "compact": True}
    shown = _previewed(session, first=first, last=last, source=Edit.Source.COMPACT)
    return render(request, "folds/_preview.html", shown | context)


@view("POST")
def figures(request: HttpRequest, session: Session) -> HttpResponse:
    return render(request, "folds/_figures.html", _previewed(session, **_asked(request)))


def _previewed(session: Session, **asked: Any) -> Context:
    """That a range cannot be folded is an answer to show, not a failed request."""
    try:
        found = folds.preview(session, **asked)
    except RefusedError as error:
        return {"session": session, "errors": error.fields, "problem": str(error)}
    return {"session": session, "preview": found, "live": found.messages <= LONGEST_LIVE_PREVIEW}


def _asked(request: HttpRequest) -> dict[str, Any]:
    summary, proposed = (request.POST.get(name, "") for name in ("summary", "proposed"))
    return {
        "first": number(request.POST, "first"),
        "last": number(request.POST, "last"),
        # Left as proposed, it is not the person's text, and a model may still improve on it.
        "summary": "" if summary.split() == proposed.split() else summary,
        "source": Edit.Source.COMPACT if flag(request.POST, "compact") else Edit.Source.RANGE,
    }


@view("POST")
def queue(request: HttpRequest, session: Session) -> HttpResponse:
    try:
        effect = folds.preview(session, **_asked(request))
        folds.queue(session, **_asked(request), actor=ACTOR)
    except RefusedError as error:
        return rejected(request, "folds/_figures.html", {"session": session}, error)
    later = _("Fold queued. It applies at the next step.")
    return queued(session, at_once=_("Folded."), later=later, effect=effect)


@view("GET")
def detail(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    edit = audit.get(session, edit_id)
    # A handoff holds more than its summary.
    sent = edit.window.text if edit.is_handoff else ""
    return render_fold(request, edit, summary=sent or edit.summary)


def render_fold(
    request: HttpRequest, edit: Edit, *, summary: str, row: conversation.Row | None = None
) -> HttpResponse:
    """`row` is its message, if it was opened from the list."""
    context = _originals(edit, 0) | {"summary": summary, "row": row}
    return render(request, "folds/_detail.html", context)


@view("GET")
def card(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    context = {"session": session, "edit": audit.get(session, edit_id), "opened": True}
    return render(request, "folds/_card.html", context)


@view("GET")
def group(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    edit, offset = audit.get(session, edit_id), number(request.GET, "offset", 0)
    members = audit.members(edit, offset=offset, limit=MEMBERS_AT_ONCE + 1)
    stop = offset + MEMBERS_AT_ONCE if len(members) > MEMBERS_AT_ONCE else None
    context = {"session": session, "edit": edit, "members": members[:MEMBERS_AT_ONCE], "stop": stop}
    return render(request, "folds/_members.html" if offset else "folds/_group_detail.html", context)


@view("GET")
def originals(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    context = _originals(audit.get(session, edit_id), number(request.GET, "offset", 0))
    return render(request, "folds/_originals.html", context)


def _originals(edit: Edit, offset: int) -> Context:
    page = conversation.originals(edit, offset=offset, limit=ORIGINALS_AT_ONCE)
    context = {"session": edit.session, "edit": edit, "lines": lines.of(page.rows)}
    return context | {"count": page.count, "stop": offset + ORIGINALS_AT_ONCE}


@view("POST")
def cancel(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    lifecycle.cancel(audit.get(session, edit_id))
    return changed(_("Fold cancelled."))


@view("POST")
def undo_fold(request: HttpRequest, session: Session, edit_id: int) -> HttpResponse:
    try:
        undo.request(audit.get(session, edit_id), force=flag(request.POST, "force"))
    except OverflowWarningError as warning:
        return render(request, "folds/_overflow.html", {"warning": str(warning)})
    later = _("Undone. The messages return at the next step.")
    return queued(session, at_once=_("Undone."), later=later)
