"""What single features keep in memory about a session, beside its view."""

import threading
from dataclasses import dataclass, field

from sessions_app.engine.nodes import Node
from sessions_app.engine.outline import Outline
from sessions_app.engine.planners.saver import Use
from sessions_app.engine.requests import Ledger
from sessions_app.engine.summaries.digest import Shown


@dataclass
class Checks:
    """What the next request must look at again."""

    edits: bool = True
    windows: bool = True
    injection: bool = True


@dataclass
class AutopilotScratch:
    tolerated: int = 0  # tokens past its trigger that it lets be
    triaged: int = 0  # the size of the request at the guard's last triage
    quoted: int = 0  # tokens that the last handoff carried word for word
    overflows: int = 0  # since the last reply
    aged: int = 0  # the last item whose digest has been made brief
    screened: int = 0  # the place in the branch up to which triage has nothing left to find


@dataclass
class SaverScratch:
    uses: dict[Node, Use] = field(default_factory=dict)  # the files in recent calls
    start: list[Node] = field(default_factory=list)  # the view ahead of its last batch,
    shown: Shown = field(default_factory=Shown)  # and what that holds


@dataclass
class ToolScratch:
    item: int = 0  # the tool schemas that were last looked through,
    held: set[str] = field(default_factory=set)  # and those of ours among them


@dataclass
class ReportScratch:
    """Indexes and running totals, made by whoever reads them, so that no step pays for them."""

    outline: Outline = field(default_factory=Outline)
    ledger: Ledger | None = None
    # Not the session's lock: the agent must not wait for a first, long replay of the ledger.
    ledger_lock: threading.Lock = field(default_factory=threading.Lock)
    revision: int = 0  # up to which the provider's figures have been added up
    prompt_tokens: int = 0
    cached_tokens: int = 0
