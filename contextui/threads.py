"""Running Django in a pool of threads."""

import asyncio
from collections.abc import Iterable
from contextlib import closing
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import WSGIMiddleware, build_environ

from sessions_app import processes

SMALL_BODY, LARGE_BODY = 2**20, 16 * 2**20


class Threaded(WSGIMiddleware):
    """a2wsgi changes thread to read each piece of a request and to send each piece of an answer.
    A usual step is small, so it is read first and changes thread once."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        length = dict(scope["headers"]).get(b"content-length", b"")
        if not (scope["path"].endswith("/step") and length.isdigit() and int(length) < SMALL_BODY):
            await super().__call__(scope, receive, send)
            if length.isdigit() and int(length) > LARGE_BODY:
                self.executor.submit(processes.release_memory)
            return None
        events = [await receive()]
        while events[-1].get("more_body"):
            events.append(await receive())
        body: Any = BytesIO(b"".join(event.get("body", b"") for event in events))
        loop, environ = asyncio.get_running_loop(), build_environ(scope, body)
        start, content = await loop.run_in_executor(self.executor, self._answer, environ)
        await send(start)
        return await send({"type": "http.response.body", "body": content})

    def _answer(self, environ: Any) -> tuple[dict[str, Any], bytes]:
        start: dict[str, Any] = {"type": "http.response.start"}

        def start_response(status: str, headers: Iterable[tuple[str, str]]) -> None:
            start["status"] = int(status[:3])
            start["headers"] = [(k.encode(), v.strip().encode("latin-1")) for k, v in headers]

        application: Any = self.app
        with closing(application(environ, start_response)) as response:
            return start, b"".join(response)
