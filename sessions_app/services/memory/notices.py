"""Our messages beside the injection: the working note, and notices of the budget."""

from collections.abc import Sequence

from sessions_app.engine import budget, calls
from sessions_app.engine.budget import Budget
from sessions_app.engine.injection import Block, Line
from sessions_app.engine.marks import Opening
from sessions_app.engine.nodes import total_tokens
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import quotable, storable
from sessions_app.models import Injection

from .. import log
from ..state import State
from . import injection, notes, toolsets

ADVICE = "Save what you will need with update_notes now."


def settle_note(state: State, *, uncached: int | None = None) -> bool:
    """See that the working note is in the view. Returns whether that changed it."""
    text = notes.text_of(state.session, notes.WORKING) if state.settings.enabled else ""
    placed = [block for block in state.asides if block.lines[0].source == "note"]
    standing = [block for block in placed if state.log.nodes[block.node] in state.view.nodes]
    if [block.lines[0].text for block in standing] == [text]:
        return False
    if text and _in_its_own_call(state, text):
        # An outdated copy stays until a landing edit has cost the cache from there anyway.
        free = [block for block in placed if injection.is_uncached(state, block, uncached)]
        return _replace(state, free, [])
    new = _block(state, "note", text, _note_message(state, text), rewrites=True) if text else []
    state.checks.injection |= bool(text and not new)
    return _replace(state, placed, new)


def _in_its_own_call(state: State, text: str) -> bool:
    calling = (node for node in reversed(state.view.nodes) if "update_notes" in node.tools)
    entries = log.entries(state.session, [node for node in [next(calling, None)] if node])
    made = [call for entry in entries for call in entry.content.of("call")]
    values = [value for call in made for value in calls.arguments(call).values()]
    return any(isinstance(value, str) and storable(value) == text for value in values)


def _note_message(state: State, text: str) -> str:
    hint = state.settings.notes_hint if "update_notes" in toolsets.held(state) else ""
    return "\n".join(filter(None, [Opening.NOTE.header(), quotable(text), hint]))


def budget_of(state: State) -> Budget | None:
    limit = state.settings.limit(state.session)
    if limit is None:
        return None
    baseline = state.meter.correct(state.session.baseline or _opening(state))
    return Budget(state.tokens, baseline, limit, state.settings.fallback_buffer_tokens)


def _opening(state: State) -> int:
    """The first window begins with the system prompt, the tools and the first request."""
    head = state.view.nodes[:8]
    replies = (at for at, node in enumerate(head) if node.kind in (Kind.ASSISTANT, Kind.SUMMARY))
    return total_tokens([*state.preamble, *head[: next(replies, len(head))]])


def start_window(state: State) -> None:
    """Remove the last window's notices after a handoff, and start the count again."""
    if _replace(state, [block for block in state.asides if block.is_notice], []):
        state.refresh()
    state.session.baseline, state.session.noticed = state.view.tokens, 0


def settle_notice(state: State, *, window: int) -> bool:
    """Add the notice that is due, if it can go behind everything that is cached."""
    settings, session = state.settings, state.session
    wanted = settings.budget_notices and settings.autopilot in ("guard", "saver")
    wanted = wanted and not session.imported
    spent = budget_of(state) if wanted and settings.hands_off(session.model) else None
    if spent is None or spent.level <= session.noticed:
        return False
    advice = ADVICE if "update_notes" in toolsets.held(state) else ""
    text = budget.notice(spent, window=window, advice=advice)
    new = _block(state, "notice", "", text, rewrites=not session.noticed)
    session.noticed = spent.level if new else session.noticed
    return _replace(state, [], new)


def _block(state: State, source: str, text: str, message: str, *, rewrites: bool) -> list[Block]:
    gap = injection.gap_for_block(state, may_rewrite=rewrites)
    return [] if gap is None else [injection.block_at(state, gap, message, [Line(source, 0, text)])]


def _replace(state: State, old: Sequence[Block], new: Sequence[Block]) -> bool:
    if old or new:
        state.asides = [*(block for block in state.asides if block not in old), *new]
        Injection.objects.filter(session=state.session).update(asides=state.asides)
    return bool(old or new)
