"""What Claude Code added to a request. It logs the data, and not the wording around it."""

from sessions_app.engine.parts import Kind

from ..base import Json, as_text
from ..limits import shallow

# The fields that reach the model. Other kinds, such as most hook output, are for the screen.
SENT = {
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedLines",),
    "diagnostics": ("files",),
    "edited_text_file": ("filename", "snippet"),
    "file": ("filename", "content"),
    "hook_additional_context": ("content",),
    "mcp_instructions_delta": ("addedBlocks",),
    "nested_memory": ("path", "content"),
    "queued_command": ("prompt",),
    "skill_listing": ("content",),
}


def read(attachment: Json) -> tuple[Json, Kind | None] | None:
    """A message, and its kind where the message does not tell."""
    name = attachment["type"]
    if name == "queued_command" and attachment.get("commandMode") == "prompt":
        return {"role": "user", "content": attachment["prompt"]}, None
    values = [shallow(attachment.get(field)) for field in SENT.get(name, ())]
    lines = [
        as_text(v) for value in values for v in (value if isinstance(value, list) else [value])
    ]
    if not any(lines):
        return None
    text = "\n".join(["<system-reminder>", *lines, "</system-reminder>"])
    return {"role": "user", "content": text}, Kind.CONTEXT
