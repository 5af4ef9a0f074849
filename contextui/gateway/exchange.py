"""One request on its way to the provider, and the answer on its way back."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

import aiohttp
from aiohttp import web
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from contextui_client.outage import logger
from contextui_client.overflow import says_overflow

from .bodies import CODINGS
from .network import Network
from .origins import OURS, Purpose
from .registry import Sorted
from .sessions import report

# These describe one connection, and not the message.
HOP_BY_HOP = {
    *("connection", "keep-alive", "transfer-encoding", "upgrade", "te", "trailer", "host"),
    *("expect", "proxy-authorization", "proxy-connection"),
}
UNREACHABLE = (aiohttp.ClientError, OSError, ProxyError, ProxyConnectionError, ProxyTimeoutError)
# With these a provider objects to what a request holds.
OBJECTIONS = (400, 413, 422)
MOST_SHORTENINGS = 3
Listener = Callable[[bytes], None] | None
Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


class Answer(NamedTuple):
    response: aiohttp.ClientResponse
    objection: bytes | None  # its body, if we had to read that

    @property
    def is_overflow(self) -> bool:
        text = (self.objection or b"").decode(errors="replace")
        return self.objection is not None and says_overflow(self.response.status, text)


def refusal(status: HTTPStatus, why: str) -> web.Response:
    """In a shape that the clients of all three protocols show."""
    error = {"type": "api_error", "message": f"contextui's relay: {why}"}
    return web.json_response({"type": "error", "error": error}, status=status)


def _onward(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    named = ((name.lower(), name, value) for name, value in headers.items())
    kept = ((name, v) for key, name, v in named if not (key in HOP_BY_HOP or key.startswith(OURS)))
    return CIMultiDict(kept)


class Exchange:
    def __init__(self, request: web.Request, url: URL, network: Network) -> None:
        self._request, self._url, self._network = request, url, network
        self._headers = _onward(request.headers)

    async def pass_on(self, data: Any, listener: Listener = None) -> web.StreamResponse:
        if listener:
            self._headers["Accept-Encoding"] = "identity"
        try:
            response = await self._send(data)
        except UNREACHABLE as error:
            return self._unreachable(error)
        return await self._return(Answer(response, None), listener=listener, added={})

    async def converse(self, own: bytes, found: Sorted, listener: Listener) -> web.StreamResponse:
        """Send the request as the session edits it. Whatever fails, the agent's own still goes."""
        session, origin, body, _is_traced = found
        self._headers.popall("Content-Length", None)
        self._headers["Accept-Encoding"] = "identity"
        data = await self._edited(own, found, session.edited, origin, body)
        try:
            answer = await self._ask(data)
            for _ in range(MOST_SHORTENINGS if origin.purpose is Purpose.STEP else 0):
                if not answer.is_overflow:
                    break
                shorter = await self._edited(own, found, session.shortened, body)
                if shorter in (data, own):
                    break
                data, answer = shorter, await self._ask(shorter)
            if answer.objection is not None and not answer.is_overflow and data is not own:
                data, answer = await self._unedited(own, found) or (data, answer)
        except UNREACHABLE as error:
            return self._unreachable(error)
        return await self._return(
            answer, listener=listener, added=origin.if_edited if data is not own else {}
        )

    async def _edited(
        self, own: bytes, found: Sorted, edit: Callable[..., bytes | None], *arguments: Any
    ) -> bytes:
        try:
            edited = await found.session.run(edit, *arguments)
            coding = CODINGS[self._headers.get("Content-Encoding", "identity")]
            return own if edited is None else coding.encode(edited)
        except Exception as error:
            report(error)
            found.session.later(found.session.went_unchanged)
            return own

    async def _unedited(self, own: bytes, found: Sorted) -> tuple[bytes, Answer] | None:
        """None if the provider refuses that too, so that the fault was not in our edits."""
        answer = await self._ask(own)
        if answer.objection is not None:
            return None
        logger.warning("The provider refused an edited request, so the agent's own went instead.")
        found.session.later(found.session.went_unchanged)
        return own, answer

    async def _ask(self, data: bytes) -> Answer:
        response = await self._send(data)
        return Answer(response, await response.read() if response.status in OBJECTIONS else None)

    async def _send(self, data: Any) -> aiohttp.ClientResponse:
        client, options = self._network.to(self._url)
        method, headers = self._request.method, self._headers
        return await client.request(method, self._url, data=data, headers=headers, **options)

    async def _return(
        self, answer: Answer, *, listener: Listener, added: dict[str, str]
    ) -> web.StreamResponse:
        upstream, headers = answer.response, _onward(answer.response.headers)
        headers.update(added)
        response = web.StreamResponse(
            status=upstream.status, reason=upstream.reason, headers=headers
        )
        try:
            await response.prepare(self._request)
            if answer.objection:
                await response.write(answer.objection)
            async for chunk in upstream.content.iter_any():
                await response.write(chunk)
                if listener:
                    listener(chunk)
        except UNREACHABLE:
            # The agent must see a cut stream, and not one that ended well.
            if self._request.transport:
                self._request.transport.close()
        finally:
            upstream.close()  # A connection whose answer has ended stays open for the next.
        return response

    async def tunnel(self) -> web.StreamResponse:
        client, options = self._network.to(self._url)
        del (options := options.copy())["allow_redirects"]
        headers = {
            k: v for k, v in self._headers.items() if not k.lower().startswith("sec-websock")
        }
        offered = self._headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()
        try:
            far = await client.ws_connect(
                self._url, headers=headers, protocols=offered, max_msg_size=0, **options
            )
        except aiohttp.WSServerHandshakeError as error:
            return web.Response(status=error.status)
        except UNREACHABLE as error:
            return self._unreachable(error)
        near = web.WebSocketResponse(
            protocols=[far.protocol] if far.protocol else (), max_msg_size=0
        )
        async with far:
            await near.prepare(self._request)
            await asyncio.gather(_pump(near, far), _pump(far, near))
        return near

    def _unreachable(self, error: Exception) -> web.Response:
        # Other errors quote the whole address, which may hold a key.
        cause = error if isinstance(error, OSError) else type(error).__name__
        return refusal(HTTPStatus.BAD_GATEWAY, f"Cannot reach {self._url.host}: {cause}")


async def _pump(source: Socket, sink: Socket) -> None:
    with suppress(ConnectionError):
        async for message in source:
            if message.type is aiohttp.WSMsgType.TEXT:
                await sink.send_str(message.data)
            elif message.type is aiohttp.WSMsgType.BINARY:
                await sink.send_bytes(message.data)
    await sink.close(code=source.close_code or aiohttp.WSCloseCode.OK)
