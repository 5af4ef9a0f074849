"""Claude Code."""

import json
import re
import shlex
from pathlib import Path

from contextui.assets import ASSETS
from contextui.errors import CommandError

from .. import origins
from ..bodies import Body
from ..launch import Launch
from ..origins import Headers, Origin, Purpose
from ..replies import Json
from . import claude_settings
from .base import ANTHROPIC, SERVER, Agent, last_value, option_values

# It compacts this far below its own idea of the window.
RESERVE = 33_000
SMALL_WINDOW = re.compile(r"claude-(?:3|\w+-4(?:-[0-6])?(?!-?\d{1,2}\b))")
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
# On by itself, and off behind any other base URL.
FEATURES = {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1"}
STEPS = ("main", "subagent", "workflow", "")
# For versions that do not say what a request is for.
BESIDE = re.compile(
    r"CRITICAL: Respond with TEXT ONLY|Your task is to create a detailed summary of"
    r"|<system-reminder>\s*This is a side question|\[SUGGESTION MODE"
)


class Claude(Agent):
    title = "Claude Code"
    _compaction_window: int | None = None

    def prepare(self, launch: Launch) -> None:
        program, *arguments = launch.command
        settings = claude_settings.read(arguments, launch.environment)
        launch.network = given = launch.environment | settings.environment
        if named := next((name for name in CLOUDS if given.get(name) in ("1", "true")), None):
            raise CommandError(f"{named} is set, and contextui cannot relay to that provider.")
        if "ANTHROPIC_BASE_URL" in settings.managed.get("env", {}):
            raise CommandError("Your organisation's settings fix Claude Code's base URL.")
        self._compaction_window = _compaction_window(arguments, given, settings)
        ours = _settings(launch, settings, given)
        command, *options = launch.helper("tool_server")
        tools = json.dumps({"mcpServers": {SERVER: {"command": command, "args": options}}})
        taken = {at for places, _ in option_values(arguments, "--settings") for at in places}
        launch.command = [
            program,
            *([] if settings.manages_mcp else ["--mcp-config", launch.write("mcp.json", tools)]),
            *("--plugin-dir", str(ASSETS / "clients" / "agents" / "claude")),
            *("--settings", launch.write("settings.json", json.dumps(ours))),
            *(argument for at, argument in enumerate(arguments) if at not in taken),
        ]

    def key(self, headers: Headers) -> str:
        agent = headers.get("x-claude-code-agent-id")
        return f"agent-{agent}" if agent else headers.get("x-claude-code-session-id", "")

    def origin(self, headers: Headers, body: Body) -> Origin:
        purpose = headers.get("x-claude-code-request-class", "")
        is_step = purpose in STEPS and (bool(purpose) or not BESIDE.match(origins.last_text(body)))
        # A title, or a page to summarise, comes alone and without the agent's tools.
        is_errand = not any("input_schema" in tool for tool in body.tools)
        if (is_errand and not purpose) or (not is_step and len(body.history) < 3):
            return Origin(self.key(headers), purpose=Purpose.ERRAND)
        origin = Origin(self.key(headers), harness=self.title)
        origin.purpose = Purpose.STEP if is_step else Purpose.SIDE
        origin.tool_prefix = f"mcp__{SERVER}__"
        if "x-claude-code-agent-id" in headers:
            parent = headers.get("x-claude-code-parent-agent-id")
            origin.parent = f"agent-{parent}" if parent else headers["x-claude-code-session-id"]
        origin.window, usual = _windows(body.model, headers.get("anthropic-beta", ""))
        origin.compacts_at = min(self._compaction_window or usual, origin.window or 10**6) - RESERVE
        return origin


def _windows(model: str, betas: str) -> tuple[int | None, int]:
    """The model's, and the one that Claude Code compacts within."""
    if "context-1m" in betas:
        return 1_000_000, 1_000_000
    if SMALL_WINDOW.search(model):
        return 200_000, 200_000
    return (1_000_000, 400_000) if "claude" in model else (None, 1_000_000)


def _compaction_window(
    arguments: list[str], given: dict[str, str], settings: claude_settings.Settings
) -> int | None:
    flag = (last_value(arguments, "--autocompact") or "").lower()
    chosen = (
        given.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
        flag.replace("k", "000").replace("m", "000000"),
        settings.get("autoCompactWindow"),
    )
    size = next(filter(None, map(origins.size, chosen)), None)
    return size and max(size, 100_000)


def _settings(launch: Launch, settings: claude_settings.Settings, given: dict[str, str]) -> Json:
    """The user's own `--settings` with ours. Hooks and permissions add to those in files."""
    upstream, own = given.get("ANTHROPIC_BASE_URL") or ANTHROPIC, settings.flagged
    features = FEATURES if upstream.rstrip("/") == ANTHROPIC else {}
    variables = {name: given.get(name, value) for name, value in features.items()}
    variables |= launch.unproxied() | {"CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1"}
    variables["ANTHROPIC_BASE_URL"] = launch.relay_to(upstream)
    hooks, permissions = own.get("hooks", {}), own.get("permissions", {})
    opener = {"hooks": [{"type": "http", "url": f"{launch.desk}/prompt", "timeout": 5}]}
    status = settings.get("statusLine") or {}
    launch.write("status-line", status.get("command", ""))
    python, *options = launch.helper("status_line")
    command = shlex.join([Path(python).as_posix(), *options])
    return own | {
        "env": own.get("env", {}) | variables,
        "hooks": hooks | {"UserPromptSubmit": [*hooks.get("UserPromptSubmit", ()), opener]},
        "permissions": permissions | {"allow": [*permissions.get("allow", ()), f"mcp__{SERVER}"]},
        "statusLine": status | {"type": "command", "command": command},
    }
