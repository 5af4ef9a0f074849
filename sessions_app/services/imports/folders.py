"""Finding transcripts on disk: under a path that was named, or where harnesses keep theirs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from sessions_app.formats import transcripts

from ..errors import NotFoundError

# The variable that moves a harness's home, its default, and the logs within it.
USUAL = {
    "Claude Code": ("CLAUDE_CONFIG_DIR", "~/.claude", "projects", "*.jsonl"),
    "Codex": ("CODEX_HOME", "~/.codex", "sessions", "rollout-*.jsonl*"),
    "DeepSeek Harness": ("DSH_HOME", "~/.dsh", "sessions", "session*.jsonl*"),
}
DSH_LOG = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")


@dataclass(frozen=True)
class FoundFile:
    harness: str
    path: str
    name: str  # the path within the harness's folder
    size: int
    modified: datetime


def usual_folders() -> dict[str, Path]:
    if settings.TEAM:
        return {}  # What lies on the server's disk is not its members'.
    return {
        harness: Path(os.environ.get(variable, "").strip() or default, logs).expanduser()
        for harness, (variable, default, logs, _pattern) in USUAL.items()
    }


def found() -> list[FoundFile]:
    """The sessions in the usual folders, newest first. No file is opened."""
    listed = []
    for harness, folder in usual_folders().items():
        paths = (p for p in folder.rglob(USUAL[harness][-1]) if "subagents" not in p.parts[-3:])
        for path in _newest_versions(paths):
            with suppress(OSError):
                status, name = path.stat(), path.relative_to(folder).as_posix()
                modified = datetime.fromtimestamp(status.st_mtime, UTC)
                listed.append(FoundFile(harness, str(path), name, status.st_size, modified))
    return sorted(listed, key=lambda file: file.modified, reverse=True)


def offered(name: str) -> Path:
    """Check that `found` lists this path. A request must not make the server read any other."""
    path = Path(name)
    for harness, folder in usual_folders().items():
        inside = path.is_relative_to(folder) and ".." not in path.parts
        if inside and path.match(USUAL[harness][-1]) and path.is_file():
            return path
    raise NotFoundError(_("This is not one of the sessions found on this computer."))


def with_subagents(path: Path) -> list[Path]:
    """A log and its subagents' logs, which Claude Code keeps in a folder of the session's name."""
    return [path, *sorted((path.parent / path.stem / "subagents").rglob("*.jsonl"))]


def within(folder: Path) -> list[Path]:
    """The files that begin as a transcript would, whatever their names."""
    files = _newest_versions(path for path in folder.rglob("*") if path.is_file())
    return sorted(filter(_may_be_transcript, files), key=lambda path: (len(path.parts), path))


def _may_be_transcript(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError:
        return True  # Its import says what is wrong.
    is_sidecar = path.name.endswith(".meta.json")
    return not is_sidecar and (path.suffix == ".jsonl" or transcripts.may_be_transcript(start))


def _newest_versions(paths: Iterable[Path]) -> Iterator[Path]:
    """An upgrade of DSH leaves the older log beside the new one."""
    versions: dict[Path, tuple[int, Path]] = {}
    for path in paths:
        if named := DSH_LOG.fullmatch(path.name):
            version = (int(named[1] or 0), path)
            versions[path.parent] = max(versions.get(path.parent, version), version)
        else:
            yield path
    yield from (path for _version, path in versions.values())
