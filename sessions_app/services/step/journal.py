"""A step's transactions. Most steps are one; a long one is several, so that no agent waits.

A step holds its session's lock throughout, and the write lock only inside a transaction. Each
transaction that changes the view also stores that change, so a crash between two loses nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

from django.utils import timezone

from sessions_app.engine.billing import Billing, Cause
from sessions_app.engine.nodes import Node, total_tokens
from sessions_app.engine.splices import Mark
from sessions_app.formats import Json
from sessions_app.models import Message, Session, Step, sql

from .. import db, log, states
from ..errors import ResyncError
from ..state import State

# Reading more than this takes longer than other agents should wait for the write lock.
LONG_MESSAGES, LONG_TOKENS = 500, 50_000


def step_row(session: Session, *, at: datetime) -> dict[str, Any]:
    """The session's next row of `Step`, as far as the session itself tells it."""
    session.revision += 1
    copied = ("revision", "tokens", "system_item", "tools_item")
    return {name: getattr(session, name) for name in copied} | {"session_id": session.pk, "at": at}


class Journal:
    """Each transaction ends with a row of `Step`, so the stored view is whole after any crash."""

    def __init__(self, state: State, at: datetime | None) -> None:
        self.state, self.now = state, at or timezone.now()
        self.billing, self.rewriter = Billing(**state.session.billing), Cause.EDIT
        self.usage: Json | None = None
        self.unplanned: int | None = None  # `renders`, before we began to change the view
        self.transaction = ExitStack()
        self._begun = False
        self._history, self._view = Mark(state.history), Mark(state.view.nodes)
        self._stored = vars(state.session).copy()
        self._messages: list[sql.Row] = []

    def log(self, new: Sequence[log.New]) -> None:
        """Store messages. They change nothing until a step names them, so most can go ahead."""
        session, known = self.state.session, self.state.log
        if not self._begun and _is_long([each.node for each in new]):
            # First, so that other processes take these in even if the step is cut short.
            session.saves += 1
            with db.writing():
                self._update({"saves": session.saves})
            self._messages += db.insert_ahead(Message, log.rows(session, new, known=known))
        else:
            self._messages += log.rows(session, new, known=known)

    def begin(self) -> None:
        """Open a transaction. What is written from here on is stored with the next step row."""
        if not self._begun:
            self.transaction.enter_context(db.writing())
            self._begun = True
        sql.insert(Message, self._messages)
        self._messages = []

    def pause(self, nodes: Sequence[Node]) -> None:
        """Let other writers in while these nodes are read, if that will take long."""
        if self._begun and _is_long(nodes):
            self.commit()

    def commit(self, *, sent: bool = False) -> None:
        state, session = self.state, self.state.session
        history, view = self._history.move_to(state.history), self._view.move_to(state.view.nodes)
        rewrote = self.unplanned not in (None, state.renders)
        step = {"history": history, "view": view, "sent": sent, "rewrote": rewrote}
        session.length, session.tokens = len(state.view.nodes), state.tokens
        self._bill(view, sent=sent)
        self.begin()
        if any(step.values()) or self.usage or self._changed():
            sql.insert(Step, [step | step_row(session, at=self.now) | {"usage": self.usage}])
        session.saves, session.memo = session.saves + 1, state.memo
        session.last_seen = session.last_seen if session.imported else timezone.now()
        self._update(self._changed())
        db.announce(session.owner_id, session.key)
        self.transaction.close()
        self._begun, self.usage, self._stored = False, None, vars(session).copy()

    def _bill(self, view: Sequence[Sequence[Any]], *, sent: bool) -> None:
        if any(start < self.billing.length for start, *_ in view):
            self.billing.note(self.rewriter)
        if sent:
            self.note_request()
        self.state.session.billing = vars(self.billing).copy()

    def note_request(self) -> None:
        session = self.state.session
        apart = {"system": session.system_item, "tools": session.tools_item}
        self.billing.send(at=self.now.timestamp(), model=session.model, **apart)
        self.billing.length = len(self.state.view.nodes)

    def _changed(self) -> dict[str, Any]:
        fields = vars(self.state.session)
        return {name: now for name, was in self._stored.items() if (now := fields[name]) != was}

    def _update(self, fields: sql.Row) -> None:
        if not sql.update_session(self.state.session.pk, fields):
            raise ResyncError("This session has been deleted; send the whole history.")


def _is_long(nodes: Sequence[Node]) -> bool:
    return len(nodes) > LONG_MESSAGES or total_tokens(nodes) > LONG_TOKENS


@contextmanager
def opened(state: State, at: datetime | None = None) -> Iterator[Journal]:
    journal = Journal(state, at)
    try:
        with journal.transaction:
            yield journal
    except BaseException:
        # The transaction is rolled back, and the copy in memory must not outlive it.
        states.forget(state.session.pk)
        raise
