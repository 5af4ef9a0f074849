"""Codex."""

import json
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from contextui.errors import CommandError

from .. import origins
from ..bodies import Body
from ..launch import Launch
from ..origins import Headers, Origin, Purpose
from ..replies import Json
from .base import OPENAI, SERVER, Agent, last_value, option_values

CHATGPT = "https://chatgpt.com/backend-api/codex"
USUAL_WINDOW = 272_000
# Shares of a model's window: what Codex will use, and where it compacts.
USABLE, COMPACTS = 0.95, 0.9


class Codex(Agent):
    title, shows_secret = "Codex", True

    def __init__(self) -> None:
        self._program, self._config, self._is_default = "", Json(), False

    def prepare(self, launch: Launch) -> None:
        self._program, *arguments = launch.command
        self._config = _config(arguments, launch.environment)
        setting, upstream = _base_url(self._config, arguments)
        self._is_default = not upstream
        command, *options = launch.helper("tool_server")
        ours = {
            setting: launch.relay_to(upstream or OPENAI),
            f"mcp_servers.{SERVER}.command": command,
            f"mcp_servers.{SERVER}.args": options,
            f"mcp_servers.{SERVER}.default_tools_approval_mode": "approve",
        }
        written = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in ours.items())
        # Behind the user's own, since the last one wins.
        at = max((p.stop for p, _ in option_values(arguments, "-c", "--config")), default=0)
        arguments[at:at] = [word for override in written for word in ("-c", override)]
        launch.command = [self._program, *arguments]

    def key(self, headers: Headers) -> str:
        return headers.get("thread-id", "")

    def origin(self, headers: Headers, body: Body) -> Origin:
        purpose = json.loads(headers.get("x-codex-turn-metadata", "{}")).get("request_kind", "turn")
        if purpose not in ("turn", "compaction") or headers.get("x-openai-subagent") == "guardian":
            return Origin(self.key(headers), purpose=Purpose.ERRAND)
        window = origins.size(self._config.get("model_context_window"))
        window = window or self._windows.get(body.model)
        chosen = origins.size(self._config.get("model_auto_compact_token_limit"))
        return Origin(
            self.key(headers),
            parent=headers.get("x-codex-parent-thread-id", ""),
            purpose=Purpose.STEP if purpose == "turn" else Purpose.SIDE,
            harness=self.title,
            window=window and int(window * USABLE),
            compacts_at=min(int((window or USUAL_WINDOW) * COMPACTS), chosen or 10**9),
            tool_prefix=f"mcp__{SERVER}__",
            defers_tools=bool(self._program),
            # Or it adds its own estimate of reasoning that we have folded, and compacts early.
            if_edited={"x-reasoning-included": "true"},
        )

    @cached_property
    def _windows(self) -> dict[str, int]:
        with suppress(OSError, ValueError, LookupError, subprocess.SubprocessError):
            asked = [self._program, "debug", "models", "--bundled"]
            quiet: Any = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            listed = json.loads(subprocess.check_output(asked, timeout=3, **quiet))["models"]
            return {model["slug"]: model["context_window"] for model in listed}
        return {}

    def target(self, url: str, headers: Headers) -> str:
        is_signed_in = self._is_default and "chatgpt-account-id" in headers
        return url.replace(OPENAI, CHATGPT, 1) if is_signed_in else url


def _base_url(config: Json, arguments: Sequence[str]) -> tuple[str, str]:
    """The setting that holds it, and the user's own."""
    provider = config.get("model_provider", "openai")
    if "--oss" in arguments or (provider != "openai" and not _provider(config, provider)):
        raise CommandError(
            "contextui cannot relay to that built-in provider of Codex. "
            "Describe it under [model_providers] in config.toml, with its base_url."
        )
    if provider == "openai":
        return "openai_base_url", config.get("openai_base_url", "")
    return f"model_providers.{provider}.base_url", _provider(config, provider).get("base_url", "")


def _provider(config: Json, name: str) -> Json:
    return config.get("model_providers", {}).get(name, {})


def _config(arguments: Sequence[str], environment: Mapping[str, str]) -> Json:
    folder = Path(environment.get("CODEX_HOME") or Path.home() / ".codex")
    profile = last_value(arguments, "-p", "--profile")
    config = _merged(_file(Path("/etc/codex/config.toml")), _file(folder / "config.toml"))
    if profile:
        config = _merged(config, _file(folder / f"{profile}.config.toml"))
    for _places, override in option_values(arguments, "-c", "--config"):
        config = _merged(config, _override(override))
    return config


def _file(path: Path) -> Json:
    """Codex itself tells the user about one that is damaged."""
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def _override(text: str) -> Json:
    """A value that is not TOML is a string."""
    key, _, value = text.partition("=")
    for attempt in (text, f"{key}={json.dumps(value.strip())}"):
        with suppress(ValueError):
            return tomllib.loads(attempt)
    return {}


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
