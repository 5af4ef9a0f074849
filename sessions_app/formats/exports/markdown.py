"""A view as a document to read."""

import re
from collections.abc import Iterator, Sequence

from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.engine.summaries.sections import close_fence

HEADINGS = {
    Kind.SYSTEM: "System",
    Kind.PERSON: "User",
    Kind.CONTEXT: "Added by the harness",
    Kind.ASSISTANT: "Assistant",
    Kind.RESULT: "Tool result",
    Kind.SUMMARY: "Summary of earlier messages",
    Kind.INJECTION: "Injection",
}
# What a viewer would run, fetch or hide, or show as a heading of ours.
ACTIVE = re.compile(rf"<[A-Za-z/!?]|!\[|\][(:](?!https?://)|# +(?:{'|'.join(HEADINGS.values())})\b")
MARKUP = re.compile(r"[\\`*_\[\]<>#|~&!$]|^[-+=]|(?<=\d)[.)](?= |$)")


def escape(text: str) -> str:
    """As one line of plain text."""
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def write(title: str, view: Sequence[Content]) -> str:
    blocks, heading = [f"# {escape(title)}"], ""
    for content in view:
        written = [block for part in content.parts for block in _blocks(part, content.kind)]
        if written and not (content.joins and heading == HEADINGS[content.kind]):
            heading = HEADINGS[content.kind]
            blocks.append(f"## {heading}")
        blocks += written
    return "\n\n".join(blocks) + "\n"


def _blocks(part: Part, kind: Kind) -> Iterator[str]:
    if part.type == "call":
        yield f"**Call:** `{' '.join(part.name.replace('`', ' ').split())}`"
    if part.failed:
        yield "**Failed**"
    if not part.text.strip():
        return
    if ACTIVE.search(part.text):
        yield _fenced(part.text)
    elif part.type == "reasoning":
        yield "\n".join(f"> {line}" for line in part.text.splitlines())
    elif part.type in ("text", "image") and kind is not Kind.CONTEXT:
        yield close_fence(part.text.strip())
    else:
        yield _fenced(part.text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"
