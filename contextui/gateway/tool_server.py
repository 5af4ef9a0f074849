"""The model tools, served by MCP on standard input and output."""

import asyncio
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from contextui import __version__
from contextui_client.connection import Connection
from contextui_client.context import UNAVAILABLE

from . import desk_client, local_server

TIMEOUT = 30
Json = dict[str, Any]


class Launched:
    """Beside `contextui run`, whose relay knows which session calls."""

    def __init__(self, desk: str) -> None:
        self._desk = desk

    def tools(self) -> list[Json]:
        return desk_client.ask(self._desk, "tools", timeout=TIMEOUT)["items"]

    def call(self, name: str, arguments: Json, *, session: str, call: str) -> str:
        asked = {"arguments": arguments, "session": session, "call": call}
        return desk_client.ask(self._desk, f"tools/{name}", asked, timeout=TIMEOUT)["text"]


class Alone:
    """Without a relay: the tools that read the sessions of the working directory."""

    def tools(self) -> list[Json]:
        return self._ask("GET", "/project/tools?format=anthropic")["items"]

    def call(self, name: str, arguments: Json, *, session: str, call: str) -> str:
        session = session or os.environ.get("CLAUDE_CODE_SESSION_ID", "")
        query = urlencode({"project": Path.cwd(), "session": session})
        return self._ask("POST", f"/project/tools/{name}?{query}", arguments)["text"]

    def _ask(self, method: str, path: str, body: object = None) -> Any:
        local_server.ensure()
        with closing(Connection(None, None, TIMEOUT)) as connection:
            return connection.call(method, path, body)


def serve(source: Launched | Alone) -> None:
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        # Claude Code would otherwise make the model search for them first.
        loaded = {"anthropic/alwaysLoad": True}
        listed = await asyncio.to_thread(source.tools)
        return types.ListToolsResult(tools=[types.Tool(**tool, _meta=loaded) for tool in listed])

    async def call_tool(
        _context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        text = await asyncio.to_thread(_call, source, params)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    async def run() -> None:
        server = Server(
            "contextui", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())
    os._exit(0)  # The agent waits for this, and unloading the SDK takes a while.


def _call(source: Launched | Alone, params: types.CallToolRequestParams) -> str:
    told: Json = dict(params.meta or {})
    session = told.get("x-codex-turn-metadata", {}).get("thread_id", "")
    name, call = quote(params.name, safe=""), told.get("claudecode/toolUseId", "")
    try:
        return source.call(name, params.arguments or {}, session=session, call=call)
    except Exception:
        return UNAVAILABLE


if __name__ == "__main__":
    serve(Launched(sys.argv[1]))
