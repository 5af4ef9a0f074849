"""The files of one Codex thread. Each revert adds one, and a fork lacks what came before it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sessions_app.formats.transcripts import Text, codex_lineage

from . import files

NAME = re.compile(r"rollout-.{19}-(?P<thread>[\w-]{36})(?:_(?P<own>[\w-]{36}))?\.jsonl(?:\.zst)?")
FOLDERS = ("sessions", "archived_sessions")


def newest(path: Path) -> Path:
    """The rollout that its thread goes on in."""
    named = NAME.fullmatch(path.name)
    return max([path, *_of_thread(path, named["thread"])], key=_name) if named else path


def joined(path: Path, text: Text) -> Text:
    """The rollout after all those that it needs."""
    if not _base_of(text):
        return text
    texts, named = {path: text}, NAME.fullmatch(path.name)
    wanted = [_base_of(text), named["thread"] if named else ""]
    while wanted:
        found = {file for name in filter(None, wanted) for file in _of_thread(path, name)}
        more = {file: files.unpack(files.load(file)) for file in found - texts.keys()}
        texts, wanted = texts | more, [_base_of(each) for each in more.values()]
    ordered = [*sorted(texts.keys() - {path}, key=_name), path]
    data = b"".join(codex_lineage.mark(_id_of(file)) + texts[file].data for file in ordered)
    return Text(data, any(each.damaged for each in texts.values()))


def _name(path: Path) -> str:
    """It sorts by time."""
    return path.name


def _id_of(path: Path) -> str:
    named = NAME.fullmatch(path.name)
    return named["own"] or named["thread"] if named else ""


def _base_of(text: Text) -> str:
    header = text.data[: text.data.find(b"\n")]
    with suppress(ValueError, AttributeError, RecursionError):
        if b'"history_base"' in header:
            return str(codex_lineage.base_of(json.loads(header)).get("thread_id", ""))
    return ""


def _of_thread(beside: Path, rollout: str) -> Iterator[Path]:
    """Those that have this id in their name, in Codex's folders or else beside this file."""
    home = next((folder.parent for folder in beside.parents if folder.name in FOLDERS), None)
    found = [(home / name).rglob("rollout-*") for name in FOLDERS] if home else []
    for paths in found or [beside.parent.glob("rollout-*")]:
        yield from (path for path in paths if rollout in path.name and NAME.fullmatch(path.name))
