"""Puts the plugin into a DSH home, and takes it out again."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from contextui import home
from contextui.dsh import patches
from contextui.errors import CommandError

PLUGIN_FOLDER = "contextui-plugin"
BOM = "\ufeff"


def dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().resolve()


def patch_file() -> Path:
    """The layer that every profile reads."""
    return dsh_home() / "cordis.patch.yml"


def plugin_folder() -> Path:
    return dsh_home() / PLUGIN_FOLDER


def connect() -> None:
    config = {
        "home": str(home.folder()),
        "command": [sys.executable, "-m", "contextui"],
        "autostart": True,
    }
    with _explained():
        original, receipt = _read(), _receipt()
        text = (original or "").removeprefix(BOM)
        if patches.row(text):
            text = _refreshed(text, receipt.get("config", {}), config)
        else:
            # Taking the row out restores a file with entries. The others differ too finely.
            receipt = {} if patches.entries(text) else {"before": original}
            text = _with_row(text, config)
        shutil.copytree(
            settings.DSH_PLUGIN, plugin_folder(), copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        home.write_privately(_receipt_file(), json.dumps(receipt | {"config": config}))
        _write(_mark(original) + text)


def disconnect() -> bool:
    """Returns whether there was anything to remove."""
    with _explained():
        original, installed = _read(), plugin_folder().exists()
        text = (original or "").removeprefix(BOM)
        if connected := patches.row(text) is not None:
            _restore(_mark(original), patches.without_row(text), _receipt())
        if installed:
            shutil.rmtree(plugin_folder())
    return connected or installed


def row() -> dict[str, Any] | None:
    with _explained():
        return patches.row((_read() or "").removeprefix(BOM))


def is_current() -> bool:
    """Whether the DSH home has this version's plugin, whole."""
    shipped = [path for path in settings.DSH_PLUGIN.rglob("*") if path.is_file()]
    copies = {path: plugin_folder() / path.relative_to(settings.DSH_PLUGIN) for path in shipped}
    return all(c.is_file() and c.read_bytes() == path.read_bytes() for path, c in copies.items())


def _with_row(text: str, config: dict[str, Any]) -> str:
    return patches.with_row(text, f"./{PLUGIN_FOLDER}/index.js", config)


def _refreshed(text: str, written: dict[str, Any], config: dict[str, Any]) -> str:
    """What is still as we wrote it follows this installation. The rest is the person's."""
    present = patches.inserted_config(text)
    for key, value in written.items():
        if present.get(key) == value != config.get(key, value):
            text = patches.with_setting(text, key, config[key])
    return text


def _restore(mark: str, text: str, receipt: dict[str, Any]) -> None:
    before = receipt.get("before")
    untouched = patches.without_row(_with_row((before or "").removeprefix(BOM), {"any": 0}))
    if "before" not in receipt or text != untouched:
        _write(mark + text)
    elif before is None:
        patch_file().resolve().unlink()
    else:
        _write(before)


def _receipt_file() -> Path:
    return plugin_folder() / "receipt.json"


def _receipt() -> dict[str, Any]:
    return json.loads(_receipt_file().read_bytes()) if _receipt_file().exists() else {}


def _mark(text: str | None) -> str:
    return BOM if text and text.startswith(BOM) else ""


def _read() -> str | None:
    # As bytes, to keep the line endings.
    return patch_file().read_bytes().decode() if patch_file().exists() else None


def _write(text: str) -> None:
    """By renaming, since a running DSH watches the file. It may be a link into dotfiles."""
    if text == _read():
        return
    target = patch_file().resolve()
    mode = target.stat().st_mode if target.exists() else None
    home.write_privately(target, text)
    if mode:
        target.chmod(mode)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (patches.BadPatch, UnicodeDecodeError) as error:
        cause = error if isinstance(error, patches.BadPatch) else "it is not UTF-8"
        raise CommandError(f"Cannot use {patch_file()}: {cause}. Nothing was changed.") from error
    except OSError as error:
        raise CommandError(
            f"Cannot use {error.filename or dsh_home()}: {error.strerror}."
        ) from error
