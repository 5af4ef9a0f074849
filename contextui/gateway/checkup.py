"""For `contextui doctor`: whether `contextui run` could start each agent that is installed."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from contextui.errors import CommandError

from .agents import AGENTS
from .launch import Launch, listen


def findings() -> Iterator[tuple[str, str, str]]:
    """Each has a topic, what was found, and for a failure what to do. No provider is called."""
    installed = {name: program for name in AGENTS if (program := shutil.which(name))}
    if not installed:
        yield "Agents", f"None of {', '.join(AGENTS)} is on your PATH.", ""
    for name, program in installed.items():
        try:
            yield name, f"{_version(program)}. {_route(name, program)}", ""
        except OSError, subprocess.SubprocessError:
            yield name, f"{program} --version fails.", "Install it again."
        except CommandError as error:
            yield name, str(error), f"Change that, or start {name} without contextui."


def _version(program: str) -> str:
    quiet = subprocess.DEVNULL
    said = subprocess.run(
        [program, "--version"], stdin=quiet, capture_output=True, timeout=30, check=True
    )
    return (said.stdout or said.stderr).decode(errors="replace").strip().partition("\n")[0]


def _route(name: str, program: str) -> str:
    with tempfile.TemporaryDirectory() as folder, listen(0) as listener:
        launch = Launch(listener, AGENTS[name](), Path(folder), command=[program])
        launch.agent.prepare(launch)
    hosts = [urlsplit(url).hostname or "" for url in launch.upstreams.values()]
    return f"`contextui run {name}` relays to {', '.join(hosts) or 'the provider that it chooses'}."
