"""What a call is about: the files that it names, whether it reads one, and the text it writes."""

import re
from collections.abc import Iterator
from typing import Any

from . import tasks
from .extract import TARGET_KEYS
from .parts import Part
from .text import clip, gist, redact, storable

FILE = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,4}\b(?![(.]\w*)")
PATCHED = re.compile(r"^((?:\*\*\* (?:Add|Update) File: |\+\+\+ ).+)", re.MULTILINE)
PRINTS_FILE = re.compile(r"(?:^|[;&] *|-lc ['\"]?)(?:cat|head|tail|nl|sed -n|type|Get-Content) ")
READERS = ("read", "view", "open")
PATH_KEYS = ("file_path", "filePath", "path")
PROSE = (".md", ".txt", ".rst", ".log")
LONGEST_SUBJECT = 300


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, name)


def fields(call: Part) -> list[tuple[str, str]]:
    """Each string in the arguments, with the name of its field."""
    arguments = tasks.arguments(call)
    return [(key, storable(text)) for key, text in _strings(arguments or call.text)]


def subject(call: Part) -> str:
    """The paths or the command, exactly, so that the model can use them again."""
    given = fields(call)
    patched = [header for _, text in given for header in PATCHED.findall(text)]
    named = [text for wanted in TARGET_KEYS for key, text in given if key == wanted]
    lines = [clip(redact(text.partition("\n")[0]), LONGEST_SUBJECT) for text in patched or named]
    return "\n".join(lines) or gist(" ".join(text for _, text in given), 80)


def files(call: Part) -> list[str]:
    """Their names, without folders."""
    return FILE.findall(subject(call))


def source_read(call: Part) -> str | None:
    """The source file that this call prints, if it does."""
    named = files(call)
    prints = any(word in call.name.lower() for word in READERS) or PRINTS_FILE.search(subject(call))
    return named[0] if named and prints and not named[0].lower().endswith(PROSE) else None


def written(call: Part) -> Iterator[str]:
    """Scripts, and the new text of an edit without the text that it replaced."""
    for key, text in fields(call):
        if key.lower().startswith("old") or not ("\n" in text or key.lower().startswith("new")):
            continue
        _, *patches = PATCHED.split(text)
        for patch in patches[1::2]:
            lines = (line for line in patch.split("\n") if not line.startswith(("-", "***")))
            yield "\n".join("" if line.startswith("@@") else line[1:] for line in lines)
        if not patches:
            yield text
