"""What the pages call kinds of content, changes and the choices of settings."""

from datetime import timedelta

from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _

from sessions_app.engine.billing import Cause
from sessions_app.engine.parts import Kind
from sessions_app.engine.requests import Change
from sessions_app.services.reports.breaks import CacheBreak

KIND_NAMES = {
    Kind.SYSTEM: _("System"),
    Kind.TOOLS: _("Tool schemas"),
    Kind.PERSON: _("User"),
    Kind.CONTEXT: _("Harness"),
    Kind.ASSISTANT: _("Assistant"),
    "reasoning": _("Reasoning"),
    "call": _("Tool call"),
    Kind.RESULT: _("Tool result"),
    Kind.SUMMARY: _("Summary"),
    Kind.INJECTION: _("Injection"),
    "unseen": _("Unseen prefix"),
}
PART_NAMES = {
    "output": _("Output"),
    "prefix": _("Fixed prefix"),
    "history": _("History read again"),
    "input": _("New input"),
    "misses": _("Cache misses"),
    "summaries": _("Our summaries"),
    "side": _("Titles and compactions"),
}
CAUSE_NAMES = {
    Cause.MODEL: _("Changed model"),
    Cause.IDLE: _("Idle time"),
    Cause.TOOLS: _("Changed tools"),
    Cause.SYSTEM: _("Changed system prompt"),
    Cause.HISTORY: _("Changed history"),
    Cause.EDIT: _("An edit"),
    Cause.UNEXPLAINED: _("Unexplained"),
}
# Those that the chart marks. Where several fall together, it shows the first.
MARKS = {Change.HANDOFF: _("Handoff"), Change.FOLD: _("Fold"), Change.TRIM: _("Trim")}
CHANGE_NAMES = {
    Change.HANDOFF: _("A handoff broke the cache."),
    Change.FOLD: _("A fold broke the cache."),
    Change.TRIM: _("A trim broke the cache."),
    Change.UNDO: _("An undo broke the cache."),
    Change.INJECTION: _("A change to the injection broke the cache."),
    Change.HISTORY: _("The harness rewrote its history, which broke the cache."),
    Change.PREAMBLE: _("A change to the system prompt or the tools broke the cache."),
}
CHOICE_NAMES = {
    "manual": _("Manual"),
    "guard": _("Guard"),
    "saver": _("Saver"),
    "sliding": _("Sliding window"),
    "core": _("Core set"),
    "full": _("Full set"),
    "none": _("No tools"),
    "generated": _("By a model"),
    "extractive": _("Extract"),
    "window": _("Our handoff"),
    "message": _("A message"),
    "system": _("The system prompt"),
    "native": _("The harness's own"),
}
PART_HINTS = {
    "output": _("Replies, calls and reasoning"),
    "prefix": _("The system prompt and tools, at every step"),
    "history": _("Earlier messages, at every step"),
    "input": _("Your words and tool results, the first time"),
    "misses": _("Earlier messages that the cache no longer had"),
    "summaries": _("Those that a model wrote for us"),
    "side": _("What an agent asks beside its steps"),
}
CAUSE_HINTS = {
    Cause.MODEL: _("Each model has a cache of its own."),
    Cause.IDLE: _("The cache had expired. Fold before a pause, or ask for a cache of one hour."),
    Cause.TOOLS: _("Tools come first in a request, so adding or removing one costs all of it."),
    Cause.SYSTEM: _("Keep whatever changes, such as the time, out of the system prompt."),
    Cause.HISTORY: _("The harness compacted, rewound or rewrote its messages."),
    Cause.EDIT: _("A fold, trim or injection. It pays once the steps after it have saved as much."),
    Cause.UNEXPLAINED: _(
        "Nothing that we can see had changed, and the cache was not due to expire."
    ),
}


def why_broken(broken: CacheBreak) -> str:
    name = str(CAUSE_NAMES[Cause(broken.cause)])
    if broken.cause != Cause.IDLE:
        return name
    now = timezone.now()
    return f"{name} ({timesince(now - timedelta(seconds=broken.idle), now)})"
