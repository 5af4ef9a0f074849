"""DSH's web UI in a process of its own."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from contextui.dsh import program
from tests.harnesses.dsh.dsh import eventually

OUTSIDE = (
    *("ui-plugin-manager", "ui-settings-account", "account-controller"),
    *("open-in-app", "ui-open-in-app"),
)
PRELOAD = Path(__file__).with_name("web-preload.cjs")


@contextmanager
def serving(dsh):
    """Yields the address that signs a browser in."""
    dsh.rows += [{"id": name, "disabled": True} for name in OUTSIDE]
    dsh.rows += [
        {"id": "workspace-controller", "config": {"documentsDirectory": str(dsh.workspace)}}
    ]
    command = [program.find(None), "web", "--patch", dsh.patch(), "--no-open", "--port", "0"]
    env = os.environ | dsh.env | {"NODE_OPTIONS": f'--require "{PRELOAD.as_posix()}"'}
    output = dsh.folder / "web.log"
    with (
        output.open("wb") as log,
        subprocess.Popen(command, cwd=dsh.workspace, env=env, stdout=log, stderr=log) as process,
    ):
        try:
            yield eventually(lambda: re.search(r"(http\S+token=\S+)\s", output.read_text("utf-8")))[
                1
            ]
        finally:
            process.kill()
