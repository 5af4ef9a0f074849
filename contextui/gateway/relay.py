"""The relay's server. It passes everything on, and has the requests of a conversation edited."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from weakref import WeakSet

from aiohttp import web
from yarl import URL
lazy import uvloop

from . import guard, protocols
from .bodies import CODINGS
from .desk import Desk
from .exchange import Exchange, refusal
from .hearing import Hearing
from .launch import DESK, Launch
from .network import Network
from .origins import OURS, Origin, Purpose
from .registry import Errand, Registry, Sorted
from .replies import Reply
from .sessions import report

BUFFER = 2**22


class Relay:
    def __init__(self, launch: Launch) -> None:
        self.launch, self.network, self.registry = launch, Network(launch.network), Registry(launch)
        self.desk = Desk(self.registry)
        self._vetted = WeakSet[object]()  # connections

    async def handle(self, request: web.Request) -> web.StreamResponse:
        secret, slash, rest = request.raw_path[1:].partition("/")
        if not self._admits(request, secret):
            return refusal(HTTPStatus.FORBIDDEN, "This is not the base URL that it gave.")
        if secret == self.launch.secret and (slash + rest).startswith(f"{DESK}/"):
            return await self.desk.handle(request, rest.partition("/")[2])
        if not (url := self._target(request, secret, slash + rest)):
            return refusal(HTTPStatus.NOT_FOUND, "The request names no provider.")
        exchange, protocol = Exchange(request, url, self.network), protocols.of_path(url.path)
        if request.headers.get("Upgrade", "").lower() == "websocket":
            # Over a socket only what is new travels, which we could not edit. Codex then uses HTTP.
            declined = refusal(HTTPStatus.UPGRADE_REQUIRED, "Use HTTP for this path.")
            return declined if protocol else await exchange.tunnel()
        if not (protocol and request.method == "POST"):
            return await exchange.pass_on(request.content if request.body_exists else None)
        data = b"".join([chunk async for chunk in request.content.iter_any()])
        match found := self._sort(request, data, protocol):
            case Sorted(origin=Origin(purpose=Purpose.STEP)):
                return await self._step(exchange, data, found)
            case Sorted(session=session, body=body):
                with Hearing(protocol, partial(self.registry.charge, session.key, body)) as hearing:
                    return await exchange.converse(data, found, hearing.add)
            case Errand(key, body):
                with Hearing(protocol, partial(self.registry.charge, key, body)) as hearing:
                    return await exchange.pass_on(data, hearing.add)
        return await exchange.pass_on(data)

    def _admits(self, request: web.Request, secret: str) -> bool:
        launch = self.launch
        if guard.is_from_a_page(request.headers):
            return False
        if not guard.knows(secret, [launch.secret, *launch.upstreams]):
            return False
        if launch.agent.shows_secret and request.transport not in self._vetted:
            peer, own = (request.get_extra_info(end)[1] for end in ("peername", "sockname"))
            if not guard.is_this_users(peer, to=own):
                return False
            self._vetted.add(request.transport)
        return True

    def _target(self, request: web.Request, secret: str, path: str) -> URL | None:
        agent = self.launch.agent
        named = request.headers.get(f"{OURS}upstream") if agent.names_upstream else None
        if not (upstream := self.launch.upstreams.get(secret) or named):
            return None
        base = URL(upstream)
        url = agent.target(f"{base.scheme}://{base.raw_authority}{path}", request.headers)
        return URL(url, encoded=True).extend_query(base.query)

    def _sort(
        self, request: web.Request, data: bytes, protocol: protocols.Protocol
    ) -> Sorted | Errand | None:
        try:
            coding = CODINGS[request.headers.get("Content-Encoding", "identity")]
            return self.registry.sort(coding.decode(data), protocol, request.headers)
        except Exception as error:
            report(error)
            return None

    async def _step(self, exchange: Exchange, data: bytes, found: Sorted) -> web.StreamResponse:
        session, _origin, body, is_traced = found

        def heard(reply: Reply) -> None:
            session.open_steps, session.has_begun = session.open_steps - 1, True
            if is_traced and reply.ends_turn:
                self.registry.tracer.note(session.key, body.history + reply.messages)
            session.later(session.hear, body, reply)
            self.registry.settle()

        if is_traced:
            self.registry.tracer.note(session.key, body.history)
        with Hearing(body.protocol, heard) as hearing:
            session.open_steps, session.answer = session.open_steps + 1, hearing.chunks
            return await exchange.converse(data, found, hearing.add)


def serve(launch: Launch, *, until: Callable[[], Awaitable[object]]) -> None:
    async def run() -> None:
        async with _serving(launch):
            await until()

    if sys.platform == "win32":
        asyncio.run(run())
    else:
        uvloop.run(run())


@asynccontextmanager
async def _serving(launch: Launch) -> AsyncIterator[None]:
    # Once glibc has freed a block this large it reuses memory for smaller ones. Otherwise each
    # request, being a little longer than the last, gets fresh pages: a millisecond for each MB.
    bytes(31 * 2**20)
    relay, application = Relay(launch), web.Application()
    application.router.add_route("*", "/{path:.*}", relay.handle)
    runner = web.AppRunner(
        application,
        handler_cancellation=True,  # so that a cancel closes the upstream
        auto_decompress=False,
        read_bufsize=BUFFER,
        access_log=None,
        shutdown_timeout=0.2,
        max_field_size=2**16,
    )
    await runner.setup()
    await web.SockSite(runner, launch.listener).start()
    try:
        yield
    finally:
        await runner.cleanup()
        await relay.network.close()
        await asyncio.to_thread(relay.registry.close)
