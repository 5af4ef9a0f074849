from sessions_app.models import Session, Window
from sessions_app.services import states
from sessions_app.services.edits import windows

from .base import Tool, as_json


class NewContext(Tool):
    """Start a fresh context window at the next step. Older messages give way to a handoff and stay
    searchable. Save what you need with update_notes first."""

    name = "new_context"

    def run(self, session: Session) -> str:
        if not states.snapshot(session).settings.enabled:
            return "Error: context management is switched off."
        windows.request(session, Window.Trigger.MODEL)
        return as_json({"status": "requested"})


class ListWindows(Tool):
    """List this session's context windows, with the range of message ids in each."""

    name = "history_list_windows"

    def run(self, session: Session) -> str:
        with states.opened(session) as state:
            return "\n".join(window.line for window in windows.directory(state))


TOOLS: list[type[Tool]] = [NewContext, ListWindows]
