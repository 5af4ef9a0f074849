"""What the agent's side asks of the relay: the model tools, the status line and `/ctx`."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from contextui_client.context import UNAVAILABLE

from . import local_server
from .origins import usable
from .registry import Registry
from .replies import Json
from .sessions import Session

COMMANDS = ("/ctx", "/contextui:ctx")


class Desk:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        # At once, so that the agent has its tools even if the server goes before it asks.
        path = f"/sessions/{registry.launch.id}/tools?format=anthropic"
        self._offer = ThreadPoolExecutor(1).submit(local_server.get, path)

    async def handle(self, request: web.Request, path: str) -> web.Response:
        asked = await request.json() if request.body_exists else {}
        topic, _, name = path.partition("/")
        if topic == "tools" and name:
            return web.json_response({"text": await self._call(name, asked)})
        answers: dict[str, Callable[[Json], Json]] = {
            "tools": self._tools,
            "status": self._status,
            "open": self._open,
            "prompt": self._prompt,
        }
        if topic not in answers:
            raise web.HTTPNotFound
        return web.json_response(await asyncio.to_thread(answers[topic], asked))

    def _tools(self, _asked: Json) -> Json:
        return self._offer.result() or {"items": []}

    async def _call(self, name: str, asked: Json) -> str:
        if not (session := self._caller(name, asked)):
            return UNAVAILABLE
        return await session.run(session.call_tool, name, asked.get("arguments"))

    def _caller(self, name: str, asked: Json) -> Session | None:
        """An agent names the session, or the call, or neither; then its reply shows the call."""
        if key := asked.get("session"):
            return self._registry.named(key)
        newest = self._registry.newest
        made = [(s, call) for s in newest for call in s.reply().calls if call.name.endswith(name)]
        by_id = (session for session, call in made if call.id == asked.get("call"))
        alike = (session for session, call in made if call.arguments == asked.get("arguments"))
        return next(by_id, None) or next(alike, None) or next((s for s, _ in made), None)

    def _status(self, asked: Json) -> Json:
        key = self._key(asked)
        meter = local_server.get(f"/sessions/{key}/meter")
        page = f"/sessions/{key}/" if meter else f"/launches/{self._registry.launch.id}/"
        return {"meter": meter, "link": (address := local_server.address()) and address + page}

    def _key(self, asked: Json) -> str:
        session = self._registry.named(key := usable(asked["session"]))
        return session.context.session_id if session else key

    def _open(self, asked: Json) -> Json:
        local_server.ensure()
        if not (link := self._status(asked)["link"]):
            return {"text": f"contextui did not start. See {local_server.log_file()}"}
        local_server.open_in_browser(link)
        return {"text": f"contextui: {link}"}

    def _prompt(self, asked: Json) -> Json:
        """Claude Code's hook. Blocking the prompt keeps it from the model."""
        if str(asked.get("prompt")).strip() not in COMMANDS:
            return {}
        return {"decision": "block", "reason": self._open({"session": asked["session_id"]})["text"]}
