"""Which of our tools a session's model has."""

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
    if session.tools_item:
        if state.tools.item != session.tools_item:
            [schemas] = log.entries(session, [state.log.nodes[session.tools_item]])
            names = {name for name in FULL if f'"{name}"' in schemas.content.text}
            state.tools = ToolScratch(session.tools_item, names)
        return state.tools.held
    return set(SETS[session.tool_set] if session.offers_tools else ())


def retrieval_hint(state: State) -> str:
    """How the model gets back what has left its window."""
    tools = held(state)
    uses = {"search_history": "finds them", "history_read_item": "reads one by its #id"}
    listed = ", and ".join(f"{name} {use}" for name, use in uses.items() if name in tools)
    return listed and (state.settings.retrieval_hint or f"Earlier messages are kept: {listed}.")
