"""Finding transcripts on disk: under a path that was named, or where harnesses keep theirs."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from sessions_app.formats import transcripts

from ..errors import NotFoundError
from . import log_files, opencode_database, rollouts
from .log_files import LogFile

# The variable that moves a harness's home, its default, and the folders within it.
HOMES = {
    "Claude Code": ("CLAUDE_CONFIG_DIR", "~/.claude", ["projects"]),
    "Codex": ("CODEX_HOME", "~/.codex", rollouts.FOLDERS),
    "DeepSeek Harness": ("DSH_HOME", "~/.dsh", ["sessions"]),
    "Gemini CLI": ("GEMINI_CLI_HOME", "~", [".gemini/tmp"]),
    "OpenCode": ("XDG_DATA_HOME", "~/.local/share", ["opencode"]),
    "pi": ("PI_CODING_AGENT_DIR", "~/.pi/agent", ["sessions"]),
}
# Of paths within those; a star also stands for folders.
LOGS = {
    "Claude Code": ["*.jsonl"],
    "Codex": ["*rollout-*.jsonl", "*rollout-*.jsonl.zst"],
    "DeepSeek Harness": ["*session*.jsonl", "*session*.jsonl.zstd"],
    "Gemini CLI": ["*/chats/*.json", "*/chats/*.jsonl"],
    "OpenCode": [opencode_database.PATTERN],
    "pi": ["*.jsonl"],
}
DSH_LOG = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
GEMINI_LOG = re.compile(r"(session-.+\.json)l?")


class LogFolder(NamedTuple):
    """A folder with logs. Without a harness, they may have any name."""

    path: Path
    harness: str = ""

    @property
    def is_deep(self) -> bool:
        """OpenCode's subfolders hold copies of whole projects."""
        return self.harness != "OpenCode"

    def holds(self, file: Path) -> bool:
        if not self.harness:
            return file.is_file() and _may_be_transcript(file)
        name = file.relative_to(self.path).as_posix()
        return any(fnmatch(name, pattern) for pattern in LOGS[self.harness]) and file.is_file()

    def files(self, *, under: Path | None = None) -> list[Path]:
        """Parents before their subagents."""
        folder = under or self.path
        paths = folder.rglob("*") if self.is_deep else folder.glob("*")
        logs = _newest_versions(filter(self.holds, paths))
        return sorted(logs, key=lambda path: (len(path.parts), path))

    def log_files(self) -> list[LogFile]:
        return [log_file for file in self.files() for log_file in log_files.of(file)]


@dataclass(frozen=True)
class FoundLog:
    folder: LogFolder
    log_file: LogFile

    @property
    def harness(self) -> str:
        return self.folder.harness

    @property
    def path(self) -> str:
        return self.log_file.path

    @property
    def name(self) -> str:
        return self.log_file.session or self.log_file.file.relative_to(self.folder.path).as_posix()

    @property
    def size(self) -> int:
        return self.log_file.size

    @property
    def modified(self) -> datetime:
        return self.log_file.modified


def usual() -> list[LogFolder]:
    if settings.TEAM:
        return []  # What lies on the server's disk is not its members'.
    return [
        LogFolder(Path(os.environ.get(variable, "").strip() or default, name).expanduser(), harness)
        for harness, (variable, default, names) in HOMES.items()
        for name in names
    ]


def found() -> list[FoundLog]:
    """The sessions in the usual folders, newest first. No log is read."""
    listed = (FoundLog(folder, log_file) for folder in usual() for log_file in folder.log_files())
    own = (each for each in listed if not _is_subagent(each.log_file))
    return sorted(own, key=lambda each: each.log_file.changed, reverse=True)


def offered(path: str) -> list[LogFile]:
    """Check that `found` lists this path. A request must not make the server read any other."""
    if not (chosen := next((each.log_file for each in found() if each.path == path), None)):
        raise NotFoundError(_("This is not one of the sessions found on this computer."))
    return [s for s in named(chosen.file) if s.session == chosen.session]


def named(file: Path) -> list[LogFile]:
    """A log, and the logs of its subagents that Claude Code keeps in a folder of its name."""
    subagents = sorted((file.parent / file.stem / "subagents").rglob("*.jsonl"))
    logs = [rollouts.newest(file), *subagents]
    return [log_file for log in logs for log_file in log_files.of(log, named=True)]


def _is_subagent(log_file: LogFile) -> bool:
    return "subagents" in log_file.file.parts[-4:] or bool(log_file.parent)


def _may_be_transcript(path: Path) -> bool:
    if path.suffix == ".jsonl" or path.match(opencode_database.PATTERN):
        return True
    try:
        with path.open("rb") as file:
            start = file.read(512)
    except OSError:
        return True  # Its import says what is wrong.
    return not path.name.endswith(".meta.json") and transcripts.may_be_transcript(start)


def _newest_versions(paths: Iterable[Path]) -> Iterator[Path]:
    """An upgrade of DSH or Gemini CLI leaves the older log behind, and so does a Codex revert."""
    versions: dict[object, tuple[int, str, Path]] = {}
    for path in paths:
        session: object = path
        version = (0, path.name, path)
        if dsh := DSH_LOG.fullmatch(path.name):
            session, version = path.parent, (int(dsh[1] or 0), path.name, path)
        elif gemini := GEMINI_LOG.fullmatch(path.name):
            session = path.with_name(gemini[1])
        elif rollout := rollouts.NAME.fullmatch(path.name):
            session = rollout["thread"]
        versions[session] = max(versions.get(session, version), version)
    return (path for *_, path in versions.values())
