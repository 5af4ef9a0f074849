"""Other plugins that would get in our way, told by what their source does and not by name."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from contextui.dsh.patches import ROW_ID

BUILT_IN = ("@deepseek-ai/", "cordis:")
REWRITES_HISTORY = re.compile(
    r"""\bop["']?\s*:\s*["']replace["']\s*,\s*["']?start|\.compactRegion\("""
)
NAMES = re.compile(r"""\bname["']?\s*:\s*["'`]([\w-]+)["'`]""")


def find(rows: Iterable[dict[str, Any]], profile: Path, tools: Collection[str]) -> Iterator[str]:
    """A sentence for each enabled row that clashes."""
    for row in _enabled(rows):
        name = str(row.get("name", ""))
        if row.get("id") == ROW_ID or name.startswith(BUILT_IN):
            continue
        source = "\n".join(path.read_text("utf-8", "replace") for path in _files(name, profile))
        names = set(NAMES.findall(source))
        deeds = [f"registers the tool {tool}" for tool in tools if tool in names]
        if "ctx" in names and "commands" in source:
            deeds.append("registers /ctx")
        if REWRITES_HISTORY.search(source):
            deeds.append("rewrites the history")
        if deeds:
            yield f"The plugin {row.get('id', name)} also {' and '.join(deeds)}."


def _enabled(rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Groups and agent presets hold rows of their own."""
    for row in rows:
        if not isinstance(row, dict) or row.get("disabled") is True:
            continue
        if "name" in row:
            yield row
        config = row.get("config")
        for inner in config.values() if isinstance(config, dict) else [config]:
            if isinstance(inner, list):
                yield from _enabled(inner)


def _files(name: str, profile: Path) -> list[Path]:
    if name.startswith("file:"):
        entry = Path(url2pathname(urlsplit(name).path))
        if (entry.parent / "package.json").exists():
            return _scripts(entry.parent)
        return [entry] if entry.is_file() else []
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    folders = [base / "node_modules" / package for base in (profile, profile.parent)]
    return next((_scripts(folder) for folder in folders if folder.is_dir()), [])


def _scripts(package: Path) -> list[Path]:
    found = (path for path in package.rglob("*") if path.suffix in (".js", ".mjs", ".cjs", ".ts"))
    return [p for p in found if p.is_file() and "node_modules" not in p.relative_to(package).parts]
