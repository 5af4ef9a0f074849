"""The chain of a session's windows, and asking for the next."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from sessions_app.engine.summaries.sections import split
from sessions_app.engine.text import clip
from sessions_app.models import Edit, Session, Window, sql

from .. import db, settings
from ..errors import ConflictError, NotFoundError
from ..memory import notes
from ..state import State


@dataclass(frozen=True)
class Listed:
    number: int
    first_item: int
    last_item: int
    handoff_item: int | None  # the message that opened it

    @property
    def line(self) -> str:
        opened = f", opened by #{self.handoff_item}" if self.handoff_item else ""
        return f"- win_{self.number}: #{self.first_item}-#{self.last_item}{opened}"


def get(session: Session, window_id: int) -> Window:
    window = session.windows.filter(pk=window_id).first()
    if window is None:
        raise NotFoundError(_("This session has no such handoff."))
    return window


def texts(window: Window) -> list[str]:
    """Its handoff, a text for each fold, in the order that the model reads them."""
    if window.edit is None:
        return []
    group = window.session.edits.filter(group=window.edit.group).values_list("id", "summary")
    return [window.text if pk == window.edit_id else summary for pk, summary in group]


def requested(session: Session) -> QuerySet[Window]:
    return session.windows.filter(edit=None)


def request(session: Session, trigger: Window.Trigger) -> Window:
    """Ask for a handoff at the next step. Asking twice gets one."""
    with db.writing():
        db.changed(session)
        return requested(session).first() or session.windows.create(trigger=trigger)


def check_replaces_compaction(session: Session) -> None:
    chosen = settings.of_session(session)
    if not (chosen.enabled and chosen.hands_off(session.model)):
        raise ConflictError("The settings leave this session to its harness's own compaction.")


def withdraw(session: Session) -> None:
    with db.writing():
        requested(session).delete()
        db.changed(session)


def directory(state: State, *, newest: int | None = None) -> list[Listed]:
    opened = state.session.windows.exclude(number=None)
    later = opened.reverse().values_list("number", "first_item", "edit__node")
    first_window = (1, 1, None)
    rows = [*later[:newest], first_window][:newest]
    rows.reverse()
    ends = [first - 1 for _number, first, _node in rows[1:]] + [state.log.last_id]
    return [
        Listed(number or 1, first, last, node)
        for (number, first, node), last in zip(rows, ends, strict=True)
    ]


def confirm(state: State) -> None:
    """Number the windows whose handoff the harness has confirmed, and write their notes."""
    session = state.session
    landed = session.windows.filter(number=None, edit__status=Edit.Status.DONE)
    for pk, whole, item, summary in landed.values_list(
        "id", "whole", "edit__node", "edit__summary"
    ):
        session.window_number += 1
        notes.record_handoff(session, whole=whole, line=_log_line(session, item, summary))
        sql.update(Window, [{"number": session.window_number, "whole": "", "id": pk}])


def _log_line(session: Session, item: int | None, summary: str) -> str:
    start = "".join(section.text for section in split(summary, untitled="")[-1:])
    at = f"{timezone.now():%Y-%m-%d %H:%M} UTC"
    return f"- win_{session.window_number} | {at} | #{item} | {clip(' '.join(start.split()), 120)}"
