"""What Claude Code added to a request. Older versions log the data, and not the wording."""

from sessions_app.engine.parts import Kind

from ..base import Json, as_blocks, as_text
from ..limits import shallow

# The fields that reach the model. Other kinds, such as most hook output, are for the screen.
SENT = {
    "agent_listing_delta": ("addedLines",),
    "deferred_tools_delta": ("addedLines",),
    "diagnostics": ("files",),
    "edited_text_file": ("filename", "snippet"),
    "file": ("filename", "content"),
    "hook_additional_context": ("content",),
    "instructions": ("files",),
    "invoked_skills": ("skills",),
    "mcp_instructions_delta": ("addedBlocks",),
    "nested_memory": ("path", "content"),
    "queued_command": ("prompt",),
    "skill_listing": ("content",),
    "total_tokens_reminder": ("text",),
}
OPENING, CLOSING = "<system-reminder>", "</system-reminder>"


def read(record: Json) -> tuple[Json, Kind | None] | None:
    """A message, and its kind where the message does not tell."""
    attachment = record["attachment"]
    name, rendered = attachment["type"], shallow(record.get("rendered"))
    if name == "queued_command" and attachment.get("commandMode") == "prompt":
        return {"role": "user", "content": attachment["prompt"]}, None
    if rendered:
        blocks = [block for message in rendered for block in as_blocks(message["content"])]
        if record.get("renderedRole") == "system":
            return {"role": "system", "content": "\n\n".join(map(_unwrapped, blocks))}, None
        return {"role": "user", "content": blocks}, Kind.CONTEXT
    values = [shallow(attachment.get(field)) for field in SENT.get(name, ())]
    lines = [_line(v) for value in values for v in (value if isinstance(value, list) else [value])]
    if not any(lines):
        return None
    return {"role": "user", "content": "\n".join([OPENING, *lines, CLOSING])}, Kind.CONTEXT


def _unwrapped(block: Json) -> str:
    return block["text"].removeprefix(OPENING).removesuffix(CLOSING).strip("\n")


def _line(value: object) -> str:
    match value:
        case {"path": str(path), "content": str(content), "type": "Project" | "User" | "Local"}:
            return f"Contents of {path}:\n\n{content}"
    return as_text(value)
