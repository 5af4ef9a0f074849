"""Asks the `dsh` command what it can do, and which plugins it would load."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from contextui.dsh import patches
from contextui.errors import CommandError

PATIENCE_SECONDS = 90
PROBE = Path(__file__).with_name("probe.mjs")
# Rows that could reach the network, which a check has no reason to.
OUTSIDE = ("session-telemetry-otel", "deepseek-account", "llm-deepseek-account")


def find(given: str | None) -> str | None:
    if given:
        if found := shutil.which(given):
            return found
        raise CommandError(f"There is no command {given}.")
    return shutil.which("dsh") or shutil.which("dsh", path=sysconfig.get_path("scripts"))


def require_features(dsh: str) -> None:
    """Boots DSH in an empty home. The `sdk` profile calls no model, and ends with its input."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report = Path(folder, "missing.json")
        row = {"id": "probe", "name": str(PROBE), "config": {"report": str(report)}}
        quiet = [{"id": name, "disabled": True} for name in OUTSIDE]
        Path(folder, "cordis.patch.yml").write_text(json.dumps([*quiet, {"insert": [row]}]))
        ended = _run(dsh, Path(folder), "--profile", "sdk")
        if not report.exists():
            raise CommandError(f"{dsh} could not load a plugin: {_complaint(ended)}")
        missing = json.loads(report.read_bytes())
    if missing:
        raise CommandError(f"{dsh} lacks what the plugin needs: {', '.join(missing)}.")


def rows(dsh: str, dsh_home: Path, profile: str) -> list[dict[str, Any]]:
    """The profile's plugin rows, with every layer applied. None of them is run."""
    ended = _run(dsh, dsh_home, "--profile", profile, "--dump-config")
    if ended.returncode:
        raise CommandError(f"DSH cannot read its profile {profile}: {_complaint(ended)}")
    try:
        return patches.entries(ended.stdout)
    except patches.BadPatch as error:
        raise CommandError(f"Cannot read what DSH says of profile {profile}: {error}.") from error


def _run(dsh: str, dsh_home: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [dsh, *arguments],
            env=os.environ | {"DSH_HOME": str(dsh_home), "DSH_TELEMETRY_DISABLED": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=PATIENCE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CommandError(f"Cannot run {dsh}: {error}.") from error


def _complaint(ended: subprocess.CompletedProcess[str]) -> str:
    lines = ended.stderr.strip().splitlines() or [f"it ended with status {ended.returncode}."]
    return next((line for line in lines if "Error:" in line), lines[0]).strip()
