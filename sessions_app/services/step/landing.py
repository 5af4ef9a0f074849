"""Bringing the queue and the injection into the view, just before a request."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F
from django.utils import timezone

from sessions_app.engine import marks
from sessions_app.engine.layout import Layout
from sessions_app.engine.nodes import total_tokens, unpack
from sessions_app.engine.parts import Kind
from sessions_app.engine.view import View
from sessions_app.formats import FORMATS, Json
from sessions_app.models import Edit, sql

from .. import log
from ..edits import autopilot, handoffs, summaries, windows
from ..edits.reasons import GONE, NO_SAVING, NOT_WHOLE
from ..memory import injection, notices
from ..state import State


class Landing(NamedTuple):
    edit: Edit
    message: log.New
    saved: int


def land(state: State, *, overflowed: bool = False) -> float:
    """Returns how many seconds the hook should go on asking for; 0 when the view is ready."""
    managed = state.settings.enabled or state.session.imported
    if managed and state.check_edits and (pending := _land_queue(state)):
        return pending
    if state.check_injection:
        _settle(state)
    for _round in autopilot.rounds(state, overflowed=overflowed) if managed else ():
        if pending := _land_queue(state):
            return pending
    number = state.session.window_number + state.opening
    if managed and notices.settle_notice(state, window=number):
        state.refresh()
    if state.unconfirmed:
        _restate_figures(state)
    return 0


def _land_queue(state: State) -> float:
    edits = sorted(state.session.edits.due().select_related("window"), key=lambda edit: edit.pk)
    pending = _await_summaries(state, edits)
    state.check_edits = bool(pending)
    if edits and not pending:
        _apply(state, edits)
    return pending


def _settle(state: State, *, uncached: int | None = None) -> None:
    """`uncached`: the place in the branch from which a landing edit has cost the cache."""
    may_tidy = any(injection.is_uncached(state, block, uncached) for block in state.blocks[:1])
    changed = False
    if may_tidy or state.check_injection:
        changed = injection.settle(state, uncached=uncached)
    if notices.settle_note(state, uncached=uncached) or changed:
        state.refresh()


def confirm(state: State) -> None:
    state.session.edits.handed().update(status=Edit.Status.DONE, finished=timezone.now())
    if state.opening:
        windows.confirm(state)
    state.unconfirmed = state.opening = False


def reject(state: State, reason: str) -> None:
    """The harness could not apply the edits that it was handed."""
    handed = state.session.edits.handed()
    nodes = set(handed.values_list("node", flat=True))
    handed.update(status=Edit.Status.FAILED, in_force=False, reason=reason, finished=timezone.now())
    state.edits = [node for node in state.edits if node.id not in nodes]
    state.unconfirmed = state.opening = False
    # Or the autopilot would plan the same again at every step.
    state.tolerated += state.tokens // 20
    state.screened = 0
    state.refresh()


def _await_summaries(state: State, edits: Sequence[Edit]) -> float:
    now, timeout = timezone.now(), state.settings.summarize_timeout_ms / 1000
    asked = set(state.session.jobs.values_list("edit_id", flat=True)) if edits else ()
    waiting = [edit for edit in edits if edit.pk in asked]
    # One clock for all, so that folds queued during the wait cannot prolong it.
    since = min((edit.awaited for edit in edits if edit.awaited), default=now)
    left = timeout - (now - since).total_seconds()
    if waiting and left > 0:
        fresh = [edit.pk for edit in waiting if not edit.awaited]
        Edit.objects.filter(pk__in=fresh).update(awaited=since)
        return left
    for edit in waiting:
        summaries.give_up_on_fold(edit, summaries.timed_out(timeout))
    return 0


def _apply(state: State, edits: Sequence[Edit]) -> None:
    if undone := {edit.node for edit in edits if edit.restoring}:
        state.session.edits.filter(node__in=undone).update(in_force=False)
        state.edits = [node for node in state.edits if node.id not in undone]
        state.refresh()
    queued = [edit for edit in edits if edit.status == Edit.Status.QUEUED]
    gauge = Gauge(state.layout, state.view, since=_start(state, queued))
    landed = [landing for edit in queued if (landing := _write(state, edit, gauge))]
    log.store(state.session, [landing.message for landing in landed], written=True)
    state.edits = state.edits + [landing.message.node for landing in landed]
    state.refresh()
    _audit(state, landed, before=gauge.view.tokens)
    _settle(state, uncached=_start(state, [landing.edit for landing in landed]))
    if any(hasattr(landing.edit, "window") for landing in landed):
        state.opening = True
        notices.start_window(state)


def _start(state: State, edits: Sequence[Edit]) -> int:
    """The first place in the branch that these edits touch."""
    end = len(state.branch)
    return min((state.layout.index.get(edit.items[0][0], end) for edit in edits), default=end)


class Gauge:
    """What a range of the branch, from the place `since` on, weighs in a view."""

    def __init__(self, layout: Layout, view: View, *, since: int) -> None:
        self.layout, self.view, self.edges = layout, view, layout.edges(view, since)

    def problem(self, items: Sequence[int], size: int, *, fold: bool) -> str:
        span = self.layout.span(items)
        if span is None:
            return GONE
        whole = span.start in self.edges and span.stop in self.edges
        if not whole or (fold and not self.layout.may_fold(span)):
            return NOT_WHOLE
        return "" if self.weight(items) > size else NO_SAVING

    def weight(self, items: Sequence[int]) -> int:
        start = self.layout.index[items[0]]
        nodes = self.view.nodes[self.edges[start] : self.edges[start + len(items)]]
        return total_tokens(node for node in nodes if node.kind is not Kind.INJECTION)


def _write(state: State, edit: Edit, gauge: Gauge) -> Landing | None:
    """Write the edit's message, or fail the edit."""
    items = unpack(edit.items)
    kind = None if edit.body else Kind.SUMMARY
    new = state.describe(_message(state, edit, items), kind, covers=items)
    if problem := gauge.problem(items, new.node.tokens, fold=not edit.body):
        edit.status, edit.reason, edit.finished = Edit.Status.FAILED, problem, timezone.now()
        edit.save()
        return None
    state.log.add(new.node, written=True)
    edit.status, edit.node, edit.in_force = Edit.Status.RUNNING, new.node.id, True
    state.unconfirmed = True
    return Landing(edit, new, gauge.weight(items) - new.node.tokens)


def _message(state: State, edit: Edit, items: Sequence[int]) -> Json:
    if edit.body:
        return json.loads(edit.body)
    summary = handoffs.finish(state, edit) if hasattr(edit, "window") else edit.summary
    return FORMATS[state.session.format].write(marks.heading(items) + summary)


def _audit(state: State, landed: Sequence[Landing], *, before: int) -> None:
    """Figures that run from the request without these edits down to the one with them."""
    for edit, _message, saved in landed:
        after = state.view.tokens if edit is landed[-1].edit else before - saved
        edit.tokens_before, edit.tokens_after = map(state.meter.correct, (before, after))
        before = after
    columns = ("status", "node", "in_force", "tokens_before", "tokens_after", "id")
    sql.update(Edit, [{name: getattr(edit, name) for name in columns} for edit, *_ in landed])


def _restate_figures(state: State) -> None:
    """Each group's figures end at the request that goes out. Other groups and notices have changed
    it since the group landed, and after a lost answer it is a later one."""
    handed = state.session.edits.handed()
    for group, after in dict(handed.order_by("id").values_list("group", "tokens_after")).items():
        if shift := state.tokens - (after or 0):
            handed.filter(group=group).update(
                tokens_before=F("tokens_before") + shift, tokens_after=F("tokens_after") + shift
            )
