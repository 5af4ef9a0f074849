"""The OpenAI Agents SDK: `ContextRunner().run(agent, input, session=session)`."""

import asyncio
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    RunConfig,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    Tool,
    UserError,
)
from agents.run import CallModelData, ModelInputData

from .adapters import Conversation, Conversations
from .context import Context
from .openai_agents_retry import RetryingProvider, retrying
from .overflow import is_overflow

HISTORY_AT_OPENAI = ("previous_response_id", "auto_previous_response_id", "conversation_id")

_current: ContextVar[Run | None] = ContextVar("contextui run", default=None)


class ContextRunner:
    """Takes the place of `Runner`, with the same methods and arguments.

    The session is `session_id`, or else the run's `session` or `group_id`. `options` are those of
    `Context`.
    """

    def __init__(self, session_id: str | None = None, **options: Any) -> None:
        self._session_id = session_id
        options = {"harness": "OpenAI Agents"} | options
        self._conversations = Conversations("openai-responses", None, options)

    async def run(self, starting_agent: Agent[Any], input: Any, **arguments: Any) -> RunResult:
        with self._managing(arguments) as managed:
            return await Runner.run(starting_agent, input, **managed)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **arguments: Any) -> RunResult:
        with self._managing(arguments) as managed:
            return Runner.run_sync(starting_agent, input, **managed)

    def run_streamed(
        self, starting_agent: Agent[Any], input: Any, **arguments: Any
    ) -> RunResultStreaming:
        with self._managing(arguments) as managed:
            return Runner.run_streamed(starting_agent, input, **managed)

    @contextmanager
    def _managing(self, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
        config = arguments.get("run_config") or {}
        config = config if isinstance(config, RunConfig) else RunConfig(**config)
        run = Run(self._conversation(arguments, config), config, arguments.get("hooks"))
        provider = RetryingProvider(config.model_provider, _recover)
        config = replace(config, call_model_input_filter=run.filter, model_provider=provider)
        token = _current.set(run)
        try:
            yield arguments | {"run_config": config, "hooks": run}
        finally:
            _current.reset(token)

    def _conversation(self, arguments: dict[str, Any], config: RunConfig) -> Conversation:
        if remote := next(filter(arguments.get, HISTORY_AT_OPENAI), None):
            raise UserError(
                f"With {remote} the history stays at OpenAI, where contextui cannot manage it. "
                "Use a session or to_input_list()."
            )
        stored = getattr(arguments.get("session"), "session_id", None)
        if name := self._session_id or stored or config.group_id:
            return self._conversations.get(str(name))
        raise UserError('Name the conversation: pass session=, or use ContextRunner("its-name").')


class Run(RunHooks[Any]):
    """The filter and hooks of one run. The caller's own are called first."""

    def __init__(
        self, conversation: Conversation, config: RunConfig, hooks: RunHooks[Any] | None
    ) -> None:
        self.conversation, self._config, self._theirs = conversation, config, hooks or RunHooks()
        self.agent: Agent[Any] | None = None
        self._schemas: list[dict[str, Any]] = []
        self._items: list[Any] = []
        self._sent: list[Any] = []
        self._asked: tuple[str | None, list[Any]] | None = None
        self._usage: dict[str, Any] | None = None
        for name in dir(RunHooks()):
            if name.startswith("on_") and name not in vars(Run):
                setattr(self, name, getattr(self._theirs, name))

    async def filter(self, data: CallModelData[Any]) -> ModelInputData:
        theirs = self._config.call_model_input_filter
        filtered = theirs(data) if theirs else data.model_data
        given = await filtered if inspect.isawaitable(filtered) else filtered
        # An agent used as a tool inherits the filter, but its history is not this conversation's.
        if data.agent is not self.agent:
            return given
        model = self._config.model or data.agent.model or ""
        if isinstance(model, Model):
            retrying(model, _recover)
        self._items = list(given.input)
        self._sent = await asyncio.to_thread(
            self.conversation.before_step,
            self._items,
            model=model if isinstance(model, str) else str(getattr(model, "model", "")),
            usage=self._usage,
            system=given.instructions,
            tools=self._schemas,
        )
        return ModelInputData(input=list(self._sent), instructions=given.instructions)

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        await self._theirs.on_agent_start(context, agent)
        self.agent = agent
        # The SDK forbids a change to `tools` while runs share the agent. With a clone,
        # `last_agent`, handoffs and saved run states would lead to the wrong one.
        vars(agent)["get_all_tools"] = partial(_all_tools, agent)

    async def on_llm_start(
        self, context: Any, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)
        self._asked = system_prompt, input_items

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        await self._theirs.on_llm_end(context, agent, response)
        self._items += response.to_input_items()
        self._usage = {
            "input_tokens": response.usage.input_tokens,
            "cache_read_tokens": response.usage.input_tokens_details.cached_tokens,
            "output_tokens": response.usage.output_tokens,
        }

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._theirs.on_agent_end(context, agent, output)
        if self._items:
            await asyncio.to_thread(self.conversation.after_turn, self._items, usage=self._usage)

    async def complete(self, theirs: list[Tool]) -> list[Tool]:
        """The tools of the next request: the agent's own, and ours where the name is free."""
        context = self.conversation.context
        ours = await asyncio.to_thread(self.conversation.memo, _our_tools, context)
        taken = {tool.name for tool in theirs}
        tools = [*theirs, *(tool for tool in ours if tool.name not in taken)]
        self._schemas = [_schema(tool) for tool in tools]
        return tools

    async def shorten(self, instructions: str | None, items: Any) -> list[Any] | None:
        """The input to retry with. A guardrail or a tool may ask the same model something else."""
        if (instructions, items) not in (self._asked, (instructions, self._sent)):
            return None
        shorten = self.conversation.on_overflow
        shorter = await asyncio.to_thread(shorten, self._items, refused=self._sent)
        self._sent = shorter or self._sent
        return shorter


async def _recover(error: Exception, instructions: str | None, items: Any) -> list[Any]:
    """The model may serve other sessions too, or run without us."""
    run = _current.get()
    if run and is_overflow(error) and (shorter := await run.shorten(instructions, items)):
        return shorter
    raise error


async def _all_tools(agent: Agent[Any], run_context: Any) -> list[Tool]:
    """The agent may serve other sessions too, or run without us."""
    tools, run = await type(agent).get_all_tools(agent, run_context), _current.get()
    return await run.complete(tools) if run and run.agent is agent else tools


def _schema(tool: Tool) -> dict[str, Any]:
    if not isinstance(tool, FunctionTool):
        return {"name": tool.name}
    return {"name": tool.name, "description": tool.description, "schema": tool.params_json_schema}


def _our_tools(context: Context) -> list[FunctionTool]:
    async def call(tool_context: Any, arguments: str) -> str:
        return await asyncio.to_thread(context.call_tool, tool_context.tool_name, arguments)

    return [
        FunctionTool(t["name"], t["description"], t["parameters"], call, strict_json_schema=False)
        for t in context.tools
    ]
