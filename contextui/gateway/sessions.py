"""A session that goes through the relay: its requests become steps, and its replies end turns."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property
from typing import Any

from contextui_client import Context
from contextui_client.marks import Marks
from contextui_client.mirror import Splice, apply, shared_start
from contextui_client.outage import logger
from contextui_client.overflow import says_overflow

from . import local_server, origins, replies
from .bodies import Body
from .origins import Origin, Purpose
from .replies import Json, Reply


class Session:
    """Its work runs in a thread of its own and in order, so that no other session waits."""

    def __init__(self, origin: Origin, body: Body, *, project: str, launch: str) -> None:
        self.key, self.protocol = origin.key, body.protocol
        self._origin, self._launch = origin, launch
        self._project = origins.project(body) or project
        self.body = body  # of the last step
        self.answer: list[bytes] = []  # to that step, as far as it has come
        self.open_steps, self.has_begun = 0, False
        self._worker = ThreadPoolExecutor(1)
        self._marks = Marks()
        self._request: list[Json] | None = None  # what went out, until a whole reply has come
        self._usage: Json | None = None
        self._overflowed = False

    @cached_property
    def context(self) -> Context:
        origin, key, format = self._origin, self.key, self.protocol.format
        stored = local_server.get(f"/sessions/{key}")
        if stored and not stored["imported"] and stored["format"] != format:
            # A session has one format, and this agent has gone over to another provider.
            key = f"{key[:180]}-{format}"
        context = Context(
            key, format, project=self._project, parent=origin.parent, harness=origin.harness
        )
        context.about["launch"] = self._launch
        return context

    async def run[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self._worker.submit(work, *arguments))

    def later(self, work: Callable[..., None], *arguments: Any) -> None:
        def logged() -> None:
            try:
                work(*arguments)
            except Exception as error:
                report(error)

        self._worker.submit(logged)

    def close(self, *, wait: bool) -> None:
        self.later(self._close)
        self._worker.shutdown(wait=wait)

    def _close(self) -> None:
        self._settle(self.body)
        self.context.close()

    def _settle(self, body: Body) -> None:
        """Count the last reply, where no step is going to report it."""
        if self._usage:
            self.context.charge(self._usage, model=body.model, purpose="step")

    def charge(self, model: str, usage: Json) -> None:
        self.context.charge(usage, model=model)

    def edited(self, origin: Origin, body: Body) -> bytes | None:
        """The body to send, unless that is the agent's own."""
        self._describe(origin, body)
        if origin.purpose is Purpose.STEP:
            return _written(body, self._step(body))
        self.has_begun = True
        splices = self.context.standing_splices(body.history)
        return _written(body, _spliced(body, splices, copy(self._marks)))

    def shortened(self, body: Body) -> bytes | None:
        """After the provider has refused that body as too long."""
        self._overflowed = True
        return _written(body, self._step(body))

    def went_unchanged(self) -> None:
        self._request = None
        self.context.went_unchanged()

    def _describe(self, origin: Origin, body: Body) -> None:
        context = self.context
        context.model, context.window = body.model, origin.window
        context.compacts_at = origin.compacts_at
        context.about |= {"tool_prefix": origin.tool_prefix, "offers_tools": origin.defers_tools}

    def _step(self, body: Body) -> list[Json]:
        last, self.body = self.body, body
        shared = shared_start(last.history, body.history)
        is_retry = shared == len(last.history) == len(body.history) and _alike(last, body)
        if self._request is not None and is_retry and not self._overflowed:
            return self._request
        # The figure is of the last request, so it is void once the agent has compacted that.
        usage = self._usage if len(last.history) - 1 <= shared < len(body.history) else None
        if not usage:
            self._settle(last)
        self._request = self._usage = None
        overflowed, self._overflowed = self._overflowed, False
        facts = {"usage": usage, "system": body.system, "tools": body.tools}
        splices = (
            self.context.splices(body.history, **facts) if not (overflowed and is_retry) else []
        )
        if overflowed:
            splices = self.context.splices(body.history, overflow=True)
        self._request = _spliced(body, splices, self._marks)
        return self._request

    def call_tool(self, name: str, arguments: Json | None) -> str:
        return self.context.call_tool(name, arguments)

    def reply(self) -> Reply:
        return self.protocol.reply(replies.events(b"".join(self.answer)))

    def hear(self, body: Body, reply: Reply) -> None:
        """The answer to a step has ended, or was cut."""
        if body is not self.body:
            return
        self._overflowed = says_overflow(None, reply.error)
        if reply.is_whole:
            self._request, self._usage = None, reply.usage
        elif reply.usage:
            self.context.charge(reply.usage, model=body.model, purpose="step")
        if reply.ends_turn and reply.messages:
            self._usage = None
            said = map(self.protocol.normal, reply.messages)
            self.context.after_turn([*body.history, *said], usage=reply.usage)


def _alike(old: Body, new: Body) -> bool:
    return (old.model, old.system, old.tools) == (new.model, new.system, new.tools)


def _spliced(body: Body, splices: list[Splice], marks: Marks) -> list[Json]:
    apart = [body.fields.get(name) or [{}] for name in (body.protocol.system, "tools")]
    return marks.placed(body.own, splices, apply(body.own, splices), apart)


def _written(body: Body, request: list[Json]) -> bytes | None:
    return None if request == body.own else body.holding(request)


def report(error: Exception) -> None:
    """Only its kind and place, since its text may quote a header."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else ""
    logger.warning("The relay left a request as it was: %s at %s", type(error).__name__, place)
