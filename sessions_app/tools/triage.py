from pydantic import AliasChoices, Field

from sessions_app.models import Session
from sessions_app.services.edits import triage

from .base import Tool


class TriageHistory(Tool):
    """Report the stale, repeated, failed and oversized tool output in your context. With dry_run
    false, also shorten it at the next step; the originals stay readable."""

    name = "triage_history"

    dry_run: bool = Field(default=True, validation_alias=AliasChoices("dry_run", "dryRun"))

    def run(self, session: Session) -> str:
        report = (triage.dry_run if self.dry_run else triage.apply)(session, actor="model")
        return report.as_text()


TOOLS: list[type[Tool]] = [TriageHistory]
