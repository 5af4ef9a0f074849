"""Claude Code's settings, as it will find them. They are only ever read."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contextui.errors import CommandError

from ..replies import Json
from .base import last_value

MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


@dataclass
class Settings:
    files: list[Json]  # the weakest first
    flagged: Json  # what `--settings` gave
    managed: Json
    manages_mcp: bool  # then it refuses other MCP servers

    @property
    def _layers(self) -> list[Json]:
        return [*self.files, self.flagged, self.managed]

    @property
    def environment(self) -> dict[str, str]:
        return {k: str(v) for layer in self._layers for k, v in layer.get("env", {}).items()}

    def get(self, name: str) -> Any:
        return next((layer[name] for layer in reversed(self._layers) if name in layer), None)


def read(arguments: Sequence[str], environment: Mapping[str, str]) -> Settings:
    chosen = environment.get("CLAUDE_CONFIG_DIR")
    sources = last_value(arguments, "--setting-sources")
    account = _file(Path(chosen or Path.home(), ".claude.json"))
    project = Path.cwd() / ".claude" if _trusts(account, arguments) else None
    paths = {
        "user": Path(chosen or Path.home() / ".claude", "settings.json"),
        "project": project and project / "settings.json",
        "local": project and project / "settings.local.json",
    }
    used = [path for name, path in paths.items() if path and (sources is None or name in sources)]
    return Settings(
        files=[{"env": account.get("env", {})}, *map(_file, used)],
        flagged=_flagged(last_value(arguments, "--settings")),
        managed=_file(Path(MANAGED, "managed-settings.json")),
        manages_mcp=Path(MANAGED, "managed-mcp.json").exists(),
    )


def _trusts(account: Json, arguments: Sequence[str]) -> bool:
    """A folder that the user has not accepted must not choose where their key goes."""
    projects = account.get("projects", {})
    folders = (projects.get(path.as_posix(), {}) for path in (Path.cwd(), *Path.cwd().parents))
    is_accepted = any(folder.get("hasTrustDialogAccepted") for folder in folders)
    return is_accepted or "-p" in arguments or "--print" in arguments


def _file(path: Path) -> Json:
    """Claude Code itself tells the user about one that is damaged."""
    with suppress(OSError, ValueError):
        if isinstance(settings := json.loads(path.read_bytes()), dict):
            return settings
    return {}


def _flagged(value: str | None) -> Json:
    if not value:
        return {}
    try:
        return dict(json.loads(value if value.lstrip()[:1] == "{" else Path(value).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise CommandError(f"Cannot read what --settings names: {error}") from error
