"""What is particular to each coding agent: how it is started, and how to read its requests."""

from ..launch import Launch
from ..origins import Headers
from .base import Agent
from .claude import Claude
from .codex import Codex
from .scripted import OpenCode, Pi

AGENTS: dict[str, type[Agent]] = {"claude": Claude, "codex": Codex, "opencode": OpenCode, "pi": Pi}


def sender(headers: Headers, launch: Launch) -> Agent | None:
    """None for a program that a known agent has started, which inherits its base URL."""
    if type(launch.agent) is not Agent:
        return launch.agent if launch.agent.key(headers) else None
    return next(
        (agent for kind in (Claude, Codex, OpenCode) if (agent := kind()).key(headers)),
        launch.agent,
    )
