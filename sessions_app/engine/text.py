"""Making text short, safe to quote, or safe to store."""

import json
import re
from functools import lru_cache

from .marks import defuse
from .secrets import redact

TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)")
FILE_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(/[^()\s]{1,400}\)")
GAP = re.compile(
    r"\n\[… (\d[\d,]{0,14}) characters left out; the whole \w+ is message #(\d+) …\]\n"
)
JSON_START = re.compile(r'(?:\S+ )?(?:\[ ?)*[\[{] ?"')  # a call has its tool's name first
ESCAPE = r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])'
JSON_ESCAPES = re.compile(rf"({ESCAPE}(?:{ESCAPE})*)")  # Led by a fixed character, it scans fast.
LEAST_LEFT_OUT = 200


def quotable(text: str) -> str:
    """Arguments are parsed from JSON text, whose escapes can stand for anything."""
    return defuse(redact(storable(plain(text))))


def plain(text: str) -> str:
    """Without the codes that colour a terminal."""
    return TERMINAL_CODE.sub("", text) if "\x1b" in text else text


def start_of(text: str, length: int) -> str:
    """At most this much of its start, up to the end of a line or else a word, if one is near."""
    if len(text) <= length:
        return text
    stops = (text.rfind(gap, length * 3 // 4, length + 1) for gap in "\n ")
    return text[: next((stop for stop in stops if stop > 0), length)]


def end_of(text: str, length: int) -> str:
    return text if len(text) <= length else start_of(text[: -length - 2 : -1], length)[::-1]


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else start_of(text, max(length - 1, 0)).rstrip() + "…"


def clip_middle(text: str, *, head: int, tail: int, item: int, what: str = "output") -> str:
    """Both ends of a text, if that leaves out enough. The marker names the item with all of it."""
    if len(text) - head - tail < LEAST_LEFT_OUT:
        return text
    start, end = start_of(text, head), end_of(text, tail)
    middle = text[len(start) : len(text) - len(end)]
    # An earlier gap stands for more than its own length.
    earlier = (gap for gap in GAP.finditer(middle) if gap[2] == str(item))
    omitted = len(middle) + sum(int(g[1].replace(",", "")) - len(g[0]) for g in earlier)
    gap = f"[… {omitted:,} characters left out; the whole {what} is message #{item} …]"
    return f"{start}\n{gap}\n{end}"


def gist(text: str, length: int) -> str:
    """One safe, short line."""
    # The margin keeps whole any credential that starts within reach, and skips the megabytes.
    line = " ".join(redact(plain(text[: 4 * length + 400])).split())
    return clip(defuse(storable(line[: length + 40])), length)


def gist_of_ends(text: str, length: int) -> str:
    """The same with the text's end as well, where a reply has its verdict or its question."""
    if len(text := FILE_LINK.sub(r"\1", text)) <= length:
        return gist(text, length)
    # Masked first, so that the cut parts no credential from its label.
    end = end_of(redact(text[-length - 2000 :]), length // 3)
    return f"{gist(text, length - len(end)).removesuffix('…')} … {gist(end, length)}"


def storable(text: str) -> str:
    """Text that any database and page can hold: no lone surrogate and no NUL."""
    if not text.isascii():
        try:
            text.encode()  # Most text passes, and then needs no copy.
        except UnicodeEncodeError:
            text = text.encode("utf-8", "replace").decode()
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


def searchable(text: str) -> str:
    """The text as the model reads it, and then its JSON once more without the escapes."""
    escaped = [line for line in text.split("\n") if "\\" in line] if "\\" in text else []
    return "\n".join([text, *(new for line in escaped if (new := _unescaped(line)) != line)])


def _unescaped(line: str) -> str:
    if JSON_START.match(line) and ("}" in line or "]" in line):
        return _without_escapes(line)
    # One line of indented JSON looks like code, whose own escapes are what a person looks for.
    if line.lstrip().startswith('"'):
        return JSON_ESCAPES.sub(lambda run: _decoded(run[0]) if "u" in run[0] else run[0], line)
    return line


def _without_escapes(text: str) -> str:
    pieces = JSON_ESCAPES.split(text)
    pieces[1::2] = map(_decoded, pieces[1::2])
    return "".join(pieces)


@lru_cache(maxsize=256)
def _decoded(escapes: str) -> str:
    return storable(json.loads(f'"{escapes}"'))
