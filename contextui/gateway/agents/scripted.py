"""OpenCode and pi. Each knows dozens of providers, so a script of ours inside the agent sends its
steps to the relay, and says where they were going. The scripts are in clients/agents."""

import json

from contextui.assets import ASSETS
from contextui.errors import CommandError

from ..bodies import Body
from ..launch import Launch
from ..origins import OURS, Headers, Origin, Purpose
from .base import SERVER, Agent

SCRIPTS = ASSETS / "clients" / "agents"
# pi knows these only as its first argument, and they call no model.
PI_COMMANDS = ("install", "remove", "uninstall", "update", "list", "config")


class Scripted(Agent):
    names_upstream = True

    def prepare(self, launch: Launch) -> None:
        launch.environment["CONTEXTUI_RELAY"] = f"{launch.address}/{launch.secret}"


class OpenCode(Scripted):
    title = "OpenCode"

    def prepare(self, launch: Launch) -> None:
        super().prepare(launch)
        try:
            config = json.loads(launch.environment.get("OPENCODE_CONFIG_CONTENT") or "{}")
        except ValueError as error:
            raise CommandError(f"OPENCODE_CONFIG_CONTENT is not plain JSON: {error}") from error
        tools = {"type": "local", "command": launch.helper("tool_server")}
        config["mcp"] = config.get("mcp", {}) | {SERVER: tools}
        config["plugin"] = [*config.get("plugin", ()), (SCRIPTS / "opencode.js").as_uri()]
        launch.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)

    def key(self, headers: Headers) -> str:
        return headers.get("x-opencode-session-id", "")

    def origin(self, headers: Headers, body: Body) -> Origin:
        # Without our script, a title or a compaction shows only by having no tools.
        if not (body.tools or f"{OURS}upstream" in headers):
            return Origin(self.key(headers), purpose=Purpose.ERRAND)
        parent = headers.get("x-parent-session-id", "")
        return Origin(self.key(headers), parent, harness=self.title, tool_prefix=f"{SERVER}_")


class Pi(Scripted):
    title = "pi"

    def prepare(self, launch: Launch) -> None:
        super().prepare(launch)
        if not any(argument in PI_COMMANDS for argument in launch.command[1:2]):
            launch.command[1:1] = ["--extension", str(SCRIPTS / "pi.js")]

    def key(self, headers: Headers) -> str:
        return headers.get(f"{OURS}session", "")

    def origin(self, headers: Headers, body: Body) -> Origin:
        return Origin(self.key(headers), harness=self.title)
