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
    tool = toolsets.spelled(state, "update_notes")
    calling = (node for node in reversed(state.view.nodes) if tool in node.tools)
    entries = log.entries(state.session, [node for node in [next(calling, None)] if node])
    made = [call for entry in entries for call in entry.content.of("call")]
    values = [value for call in made for value in calls.arguments(call).values()]
    return any(isinstance(value, str) and storable(value) == text for value in values)


def _note_message(state: State, text: str) -> str:
    hint = state.settings.notes_hint if "update_notes" in toolsets.held(state) else ""
    return "\n".join(
        filter(None, [Opening.NOTE.header(), quotable(text), toolsets.spelled(state, hint)])
    )


def _budget(state: State, limit: int) -> Budget:
    baseline = state.meter.correct(state.session.baseline or _opening(state))
    return Budget(state.tokens, baseline, limit, state.settings.fallback_buffer_tokens)


def _opening(state: State) -> int:
    """The first window begins with the system prompt, the tools and the first request."""
    head = state.view.nodes[:8]
    replies = (at for at, node in enumerate(head) if node.kind in (Kind.ASSISTANT, Kind.SUMMARY))
    return total_tokens([*state.preamble, *head[: next(replies, len(head))]])


def start_window(state: State) -> None:
    """Start the count again after a handoff."""
    state.session.baseline, state.session.noticed = state.view.tokens, 0


def outdate(state: State, *, uncached: int) -> bool:
    """Take out the notices that an edit has made false, as far as that costs no cache, and make a
    true one due. Returns whether that changed the view."""
    placed = [block for block in state.asides if block.is_notice]
    if placed:
        state.session.noticed = 0
    return _replace(state, [b for b in placed if injection.is_uncached(state, b, uncached)], [])


def _is_wanted(state: State) -> bool:
    """A model that cannot save notes can do nothing about a full window."""
    return state.settings.budget_notices and "update_notes" in toolsets.held(state)


def owes_warning(state: State) -> bool:
    return state.session.noticed < budget.WARNING and _is_wanted(state)


def settle_notice(state: State, *, window: int, trigger: int | None) -> bool:
    """Add the notice that is due, if it can go behind everything that is cached."""
    settings, session = state.settings, state.session
    if trigger is None or (spent := _budget(state, trigger)).level <= session.noticed:
        return False
    # A sliding window moves too often for anything but the warning.
    is_due = settings.autopilot != "sliding" or spent.level == budget.WARNING
    is_due = is_due or any(block.is_notice for block in state.asides)
    if not (is_due and _is_wanted(state)):
        return False
    own = {"wording": settings.budget_notice_text, "warning": settings.budget_warning_text}
    text = toolsets.spelled(state, budget.notice(spent, window=window, **own))
    new = _block(state, "notice", "", text, rewrites=not session.noticed)
    session.noticed = spent.level if new else session.noticed
    return _replace(state, [], new)


def add_content(state: State, item: int, text: str) -> bool:
    """Add the text of an item that has left the view, behind the newest results."""
    gap = injection.gap_for_block(state, may_rewrite=True)
    if gap is None:
        return False
    message, line = state.format.write(text), Line("content", item, "")
    return _replace(state, [], [injection.block_at(state, gap, message, [line])])


def _block(state: State, source: str, text: str, message: str, *, rewrites: bool) -> list[Block]:
    gap = injection.gap_for_block(state, may_rewrite=rewrites)
    return (
        []
        if gap is None
        else [injection.block_at(state, gap, state.format.write(message), [Line(source, 0, text)])]
    )


def _replace(state: State, old: Sequence[Block], new: Sequence[Block]) -> bool:
    if old or new:
        state.asides = [*(block for block in state.asides if block not in old), *new]
        Injection.objects.filter(session=state.session).update(asides=state.asides)
    return bool(old or new)
