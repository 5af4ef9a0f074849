"""Making text short, safe to quote, or safe to store."""

from .marks import defuse
from .secrets import redact


def quotable(text: str) -> str:
    """Arguments are parsed from JSON text, whose escapes can stand for anything."""
    return defuse(redact(storable(text)))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def gist(text: str, length: int) -> str:
    """One safe, short line."""
    # The margin keeps whole any credential that starts within reach, and skips the megabytes.
    line = " ".join(redact(text[: 4 * length + 400]).split())
    return clip(defuse(storable(line[: length + 40])), length)


def storable(text: str) -> str:
    """Text that any database and page can hold: no lone surrogate and no NUL."""
    if not text.isascii():
        text = text.encode("utf-8", "replace").decode()
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
