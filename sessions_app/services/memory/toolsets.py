"""Which of our tools a session's model has."""

import re

from sessions_app.models import Session

from .. import db, log, settings
from ..scratch import ToolScratch
from ..state import State

CORE = ("new_context", "update_notes", "search_history", "history_read_item")
FULL = (
    *CORE,
    "triage_history",
    *("history_list_windows", "history_list_items", "history_search_contents"),
    *("notes_write_file", "notes_append_to_file", "notes_read_file"),
    *("notes_list_files_by_prefix", "notes_search_contents"),
)
SETS = {"core": CORE, "full": FULL, "none": ()}
NAME = re.compile(rf"\b(?:{'|'.join(FULL)})\b")


def offer(owner_id: int, session: Session | None) -> tuple[str, ...]:
    """The tools to offer. A new global setting reaches only new sessions, so that caches hold."""
    if session is None:
        return SETS[settings.Settings(**settings.global_overrides(owner_id)).tools]
    chosen = settings.overrides(session).get("tools", session.tool_set)
    if chosen != session.tool_set:
        with db.writing():
            Session.objects.filter(pk=session.pk).update(tool_set=chosen)
            db.changed(session)
    return SETS[chosen]


def held(state: State) -> set[str]:
    """The tools of ours that the model has. What we write may name no others."""
    session = state.session
    # A harness may keep the tools of an MCP server out of its list until the model asks for them.
    if session.tools_item and not (session.tool_prefix and session.offers_tools):
        if state.tools.item != session.tools_item:
            [schemas] = log.entries(session, [state.log.nodes[session.tools_item]])
            names = {n for n in FULL if f'"{session.tool_prefix}{n}"' in schemas.content.text}
            state.tools = ToolScratch(session.tools_item, names)
        return state.tools.held
    return set(SETS[session.tool_set] if session.offers_tools else ())


def spelled(state: State, text: str) -> str:
    """Our own words, with each tool named as this model knows it."""
    return NAME.sub(lambda name: state.session.tool_prefix + name[0], text)


def retrieval_hint(state: State) -> str:
    """How the model gets back what has left its window."""
    tools = held(state)
    uses = {"search_history": "finds them", "history_read_item": "reads one by its #id"}
    listed = ", and ".join(f"{name} {use}" for name, use in uses.items() if name in tools)
    hint = state.settings.retrieval_hint or f"Earlier messages are kept: {listed}."
    return listed and spelled(state, hint)
