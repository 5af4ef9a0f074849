"""Make .venv and install the server and the client into it, unless that is already done.

Usage: python scripts/install.py [dev]
"""

import hashlib
import subprocess
import sys
import sysconfig
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
VENV = CHECKOUT / ".venv"
RECIPE = ["pyproject.toml", "constraints.txt", "clients/python/pyproject.toml"]


def main(*extras: str) -> None:
    stamp = VENV / "-".join(["installed", *extras])
    if stamp.exists() and stamp.read_text() == fingerprint():
        return
    print("Installing into .venv; this takes a minute, once.", file=sys.stderr)
    run(sys.executable, "-m", "venv", str(VENV))
    python = Path(sysconfig.get_path("scripts", "venv", {"base": str(VENV)}), "python")
    server = f".[{','.join(extras)}]" if extras else "."
    packages = ["--editable", server, "--editable", "clients/python"]
    if extras:
        packages.append("--no-compile")  # Most of the tools' modules are never imported.
    run(str(python), "-m", "pip", "install", "--quiet", "-c", "constraints.txt", *packages)
    stamp.write_text(fingerprint())


def fingerprint() -> str:
    """Changes with the dependencies, and when the checkout moves, which breaks a venv."""
    recipe = b"".join((CHECKOUT / name).read_bytes() for name in RECIPE)
    return hashlib.sha256(bytes(CHECKOUT) + recipe).hexdigest()


def run(*command: str) -> None:
    if subprocess.call(command, cwd=CHECKOUT, stdout=sys.stderr) != 0:
        sys.exit(f"Installing failed at: {' '.join(command)}")


if __name__ == "__main__":
    if sys.version_info < (3, 15):  # noqa: UP036  (this runs before pip can check)
        sys.exit("contextui needs Python 3.15 or newer. Set PYTHON to the command for one.")
    main(*sys.argv[1:])
