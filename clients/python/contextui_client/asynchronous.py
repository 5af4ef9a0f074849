"""`Context` for asyncio programs."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import Any

from .context import Context, listed
from .jobs import Summary, SummaryJob

Answer = str | Summary | None


class AsyncContext:
    """Takes the arguments of `Context`; its `summarizer` may be a coroutine function.

    Each call runs in a thread, so the event loop never waits for the server.
    """

    def __init__(
        self,
        session_id: str,
        format: str,
        *,
        summarizer: Callable[[SummaryJob], Answer | Awaitable[Answer]] | None = None,
        **options: Any,
    ) -> None:
        def summarize(job: SummaryJob) -> Answer:
            answer = summarizer(job) if summarizer else None
            if not inspect.isawaitable(answer):
                return answer
            limited = asyncio.wait_for(answer, job.timeout)
            return asyncio.run_coroutine_threadsafe(limited, self._loop).result()

        self.sync = Context(session_id, format, summarizer=summarizer and summarize, **options)

    @property
    def tools(self) -> list[Any]:
        """Blocks for one request if it is read before the first step."""
        return self.sync.tools

    def system_prompt(self, own: str | list[Any]) -> str | list[Any]:
        return self.sync.system_prompt(own)

    async def before_step(
        self,
        history: Iterable[Any],
        *,
        usage: Any = None,
        system: Any = None,
        tools: Iterable[Any] | None = None,
        at: datetime | None = None,
    ) -> list[Any]:
        # Copied now: if this call is cancelled, its thread goes on while the history grows.
        messages = listed(history)
        return await self._run(
            lambda: self.sync.before_step(messages, usage=usage, system=system, tools=tools, at=at)
        )

    async def on_overflow(self, history: Iterable[Any]) -> list[Any]:
        return await self._run(partial(self.sync.on_overflow, listed(history)))

    async def after_turn(self, history: Iterable[Any], *, usage: Any = None) -> None:
        await self._run(partial(self.sync.after_turn, listed(history), usage=usage))

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> str:
        return await self._run(lambda: self.sync.call_tool(name, arguments))

    async def close(self) -> None:
        await self._run(self.sync.close)

    async def _run[Result](self, call: Callable[[], Result]) -> Result:
        self._loop = asyncio.get_running_loop()
        return await asyncio.to_thread(call)
