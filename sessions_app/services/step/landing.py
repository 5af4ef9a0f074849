"""Bringing the queue and the injection into the view, just before a request."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F
from django.utils import timezone

from sessions_app.engine import marks
from sessions_app.engine.gauge import Gauge, Problem
from sessions_app.engine.nodes import Node, unpack
from sessions_app.engine.parts import Kind
from sessions_app.formats import Json
from sessions_app.models import Edit

from .. import db, log
from ..edits import autopilot, drafts, handoffs, lifecycle, summaries, windows
from ..edits.reasons import GONE, NO_SAVING, NOT_WHOLE, UNBOUND
from ..memory import injection, notices, pointers
from ..protocol import Hook
from ..state import State
from . import harness_edits
from .journal import Journal

AT_ONCE = 1000  # edits in one transaction
REASONS = {Problem.GONE: GONE, Problem.NOT_WHOLE: NOT_WHOLE, Problem.NO_SAVING: NO_SAVING}


class Landing(NamedTuple):
    edit: Edit
    message: log.New
    saved: int


def hear(journal: Journal, hook: Hook) -> None:
    """Take the harness's word on what it was last handed."""
    state, session = journal.state, journal.state.session
    if hook.amends:
        session.steps.filter(revision=session.revision).update(sent=False)
    elif state.unconfirmed and hook.base and not (hook.failed or hook.continues):
        confirm(journal)
    if hook.failed and not harness_edits.restore_as_text(state, hook.failed):
        _reject(state, hook.failed)


def confirm(journal: Journal) -> None:
    state = journal.state
    journal.begin()
    lifecycle.confirm(state.session)
    if state.opening:
        windows.confirm(state)
    state.unconfirmed = state.opening = False


def _reject(state: State, reason: str) -> None:
    handed = state.session.edits.handed()
    nodes = set(handed.values_list("node", flat=True))
    lifecycle.fail(handed, reason)
    state.edits = [node for node in state.edits if node.id not in nodes]
    state.unconfirmed = state.opening = False
    # Or the autopilot would plan the same again at every step.
    state.autopilot.tolerated += state.tokens // 20
    state.autopilot.screened = 0
    state.refresh()


def land(journal: Journal, *, overflowed: bool = False) -> float:
    """Make the view ready for a request. Returns for how many seconds a summary may delay that."""
    state, journal.unplanned = journal.state, journal.state.renders
    state.is_cold = journal.billing.is_cold(journal.now.timestamp())
    managed = state.settings.enabled or state.session.imported

    def pause(nodes: Sequence[Node]) -> None:
        # Should this step be cut short, the next must find what the planner has queued.
        state.checks.edits = True
        journal.pause(nodes)
        state.checks.edits = False

    if managed and state.checks.edits and (pending := _land_queue(journal)):
        return pending
    if state.checks.injection:
        _settle(journal)
    for _ in autopilot.submissions(state, overflowed=overflowed, pause=pause) if managed else ():
        if pending := _land_queue(journal):
            return pending
    journal.begin()
    if state.pointers and pointers.settle(state):
        state.refresh()
    number, trigger = (
        state.session.window_number + state.opening,
        autopilot.situation(state).trigger,
    )
    if managed and notices.settle_notice(state, window=number, trigger=trigger):
        state.refresh()
    if state.unconfirmed:
        _restate_figures(state)
    return 0


def _land_queue(journal: Journal) -> float:
    state, due = journal.state, journal.state.session.edits.due()
    state.checks.edits = due.exists()
    if not state.checks.edits:
        return 0
    journal.pause(state.view.nodes)
    edits = sorted(due.select_related("window"), key=lambda edit: edit.pk)
    if pending := _await_summaries(state, edits):
        return pending
    if undid := any(edit.restoring for edit in edits):
        journal.begin()
        undone = lifecycle.withdraw(state.session)
        state.edits = [node for node in state.edits if node.id not in undone]
        state.refresh()
    queued = [edit for edit in edits if not edit.restoring]
    _apply(journal, queued[:AT_ONCE], undid=undid)
    for start in range(AT_ONCE, len(queued), AT_ONCE):
        journal.commit()
        _apply(journal, queued[start : start + AT_ONCE])
    state.checks.edits = False
    return 0


def _settle(journal: Journal, *, uncached: int | None = None) -> None:
    """`uncached`: the place in the branch from which a landing edit has cost the cache."""
    state, changed = journal.state, False
    journal.begin()
    may_tidy = any(injection.is_uncached(state, block, uncached) for block in state.blocks[:1])
    if may_tidy or state.checks.injection:
        changed = injection.settle(state, uncached=uncached)
    if notices.settle_note(state, uncached=uncached) or changed:
        state.refresh()


def _await_summaries(state: State, edits: Sequence[Edit]) -> float:
    asked = dict(state.session.jobs.values_list("edit_id", "timeout_ms"))
    if not (waiting := [edit for edit in edits if edit.pk in asked]):
        return 0
    now, timeout = timezone.now(), max(asked[edit.pk] for edit in waiting) / 1000
    # One clock for all, so that folds queued during the wait cannot prolong it.
    since = min((edit.awaited for edit in edits if edit.awaited), default=now)
    left = max(timeout - (now - since).total_seconds(), 0)
    with db.writing():
        Edit.objects.filter(pk__in=[e.pk for e in waiting if not e.awaited]).update(awaited=since)
        for edit in () if left else waiting:
            lifecycle.end_summary(edit, reason=summaries.timed_out(timeout))
    return left


def _apply(journal: Journal, queued: Sequence[Edit], *, undid: bool = False) -> None:
    state = journal.state
    gauge = Gauge(state.layout, state.view, since=_start(state, queued))
    landed = [landing for edit in queued if (landing := _write(state, edit, gauge))]
    journal.log([landing.message for landing in landed])
    state.edits = state.edits + [landing.message.node for landing in landed]
    state.refresh()
    _add_figures(state, landed, before=gauge.view.tokens)
    if landed and (lost := drafts.reasoning_lost(state, gauge.view.nodes, state.view.nodes)):
        first = landed[0].edit
        first.reason = f"{first.reason}\n{UNBOUND.format(f'{lost:,}')}".strip()
    journal.begin()
    lifecycle.hand_over([landing.edit for landing in landed])
    state.unconfirmed |= bool(landed)
    uncached = _start(state, [landing.edit for landing in landed])
    opens = any(landing.edit.is_handoff for landing in landed)
    if (landed or undid) and notices.outdate(state, uncached=-1 if opens else uncached):
        state.refresh()
    state.checks.injection |= opens  # Turns have left the view.
    _settle(journal, uncached=uncached)
    if opens:
        state.opening = True
        notices.start_window(state)


def _start(state: State, edits: Sequence[Edit]) -> int:
    """The first place in the branch that these edits touch."""
    end = len(state.branch)
    return min((state.layout.index.get(edit.items[0][0], end) for edit in edits), default=end)


def _write(state: State, edit: Edit, gauge: Gauge) -> Landing | None:
    """Write the edit's message, or fail the edit."""
    items = unpack(edit.items)
    kind = None if edit.body else Kind.SUMMARY
    new = state.describe(_message(state, edit, items), kind, covers=items)
    if problem := gauge.problem(items, new.node.tokens, fold=not edit.body):
        with db.writing():
            lifecycle.fail(Edit.objects.filter(pk=edit.pk), REASONS[problem])
        return None
    state.log.add(new.node, written=True)
    edit.node = new.node.id
    return Landing(edit, new, gauge.weight(items) - new.node.tokens)


def _message(state: State, edit: Edit, items: Sequence[int]) -> Json:
    if edit.body:
        return json.loads(edit.body)
    summary = handoffs.finish(state, edit) if edit.is_handoff else edit.summary
    return state.format.write(marks.heading(items) + summary)


def _add_figures(state: State, landed: Sequence[Landing], *, before: int) -> None:
    """They run from the request without these edits down to the one with them."""
    meter = state.meter
    for edit, _message, saved in landed:
        after = state.view.tokens if edit is landed[-1].edit else before - saved
        edit.tokens_before, edit.tokens_after = meter.correct(before), meter.correct(after)
        before = after


def _restate_figures(state: State) -> None:
    """Each group's figures end at the request that goes out. Other groups and notices have changed
    it since the group landed, and after a lost answer it is a later one."""
    handed = state.session.edits.handed()
    for group, after in dict(handed.order_by("id").values_list("group", "tokens_after")).items():
        if shift := state.tokens - (after or 0):
            handed.filter(group=group).update(
                tokens_before=F("tokens_before") + shift, tokens_after=F("tokens_after") + shift
            )
