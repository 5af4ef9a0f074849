"""What the pages call kinds of content, changes and the choices of settings."""

from django.utils.translation import gettext_lazy as _

from sessions_app.engine.parts import Kind
from sessions_app.engine.requests import Change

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
    "unseen": _("Other"),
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
