"""Pydantic AI: `Agent(model, capabilities=[ContextCapability()])`."""

import asyncio
from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool, ToolsetFunc
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelContextWindowExceededError, RetryModelRequest
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
)
from pydantic_ai.models import ModelRequestContext

from .adapters import Codec, Conversation, Conversations, Place
from .context import Context
from .overflow import is_overflow

# Instructions are sent apart, and metadata is the application's: it may be any object.
NOT_SENT = {"instructions": True, "metadata": True, "parts": {"__all__": {"metadata"}}}
SPEAKERS = {"user-prompt": "person", "tool-return": "tool", "retry-prompt": "tool"}


class Messages(Codec):
    def dump(self, message: ModelMessage) -> dict[str, Any]:
        unsent: Any = {0: NOT_SENT}
        return ModelMessagesTypeAdapter.dump_python([message], mode="json", exclude=unsent)[0]

    def load(self, messages: list[dict[str, Any]]) -> list[ModelMessage]:
        return ModelMessagesTypeAdapter.validate_python(messages)

    def key(self, message: ModelMessage) -> Hashable:
        return getattr(message.parts and message.parts[0], "timestamp", message.timestamp)

    def fields(self, message: ModelMessage) -> list[dict[str, Any]]:
        return [vars(part) | {"metadata": None} for part in message.parts]

    def places(self, message: ModelMessage) -> list[Place]:
        said = (vars(part) for part in message.parts if hasattr(part, "content"))
        return [(vars(message), "parts"), *((fields, "content") for fields in said)]

    def split(self, message: ModelMessage, previous: ModelMessage | None) -> list[ModelMessage]:
        """One request may hold the system prompt, a step's results and the person's words.

        Pydantic AI joins neighbouring requests again before it sends them.
        """
        if message.kind == "response" or len(message.parts) < 2:
            return [message]
        speakers = SPEAKERS
        if previous and message.run_id and message.run_id == previous.run_id:
            # Within a run, a user prompt beside the results is what a tool attached to them.
            speakers = SPEAKERS | {"user-prompt": "tool"}
        runs = groupby(message.parts, lambda part: speakers.get(part.part_kind))
        return [replace(message, parts=list(parts)) for _, parts in runs]


class ContextCapability(AbstractCapability[Any]):
    """Each conversation is a session, unless `session_id` names one.

    `options` are those of `Context`.
    """

    def __init__(self, session_id: str | None = None, **options: Any) -> None:
        super().__init__()
        self._session_id = session_id
        options = {"harness": "Pydantic AI"} | options
        self._conversations = Conversations("pydantic-ai", Messages(), options)
        self._history: list[ModelMessage] = []
        self._sent: list[ModelMessage] = []
        self._shortened = False

    async def for_run(self, ctx: RunContext[Any]) -> ContextCapability:
        """Runs share an agent, and each must retry with its own messages."""
        return copy(self)

    def get_toolset(self) -> ToolsetFunc[Any]:
        return self._toolset

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        model, parameters = request_context.model, request_context.model_request_parameters
        self._history, self._shortened = list(request_context.messages), False
        self._sent = await asyncio.to_thread(
            self._conversation(ctx).before_step,
            self._history,
            model=model.model_name,
            window=model.context_window,
            usage=_usage(request_context.messages),
            system=InstructionPart.join(parameters.instruction_parts or []),
            tools=[
                {"name": t.name, "description": t.description, "schema": t.parameters_json_schema}
                for t in (*parameters.function_tools, *parameters.output_tools)
            ],
        )
        request_context.messages = list(self._sent)
        return request_context

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if isinstance(error, ModelContextWindowExceededError) or is_overflow(error):
            shorten = self._conversation(ctx).on_overflow
            if shorter := await asyncio.to_thread(shorten, self._history, refused=self._sent):
                self._sent, self._shortened = shorter, True
                raise RetryModelRequest from error
        raise error

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """A retry starts from the first attempt's messages."""
        if self._shortened:
            request_context.messages = list(self._sent)
        return request_context

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        messages = result.all_messages()
        await asyncio.to_thread(
            self._conversation(ctx).after_turn, messages, usage=_usage(messages)
        )
        return result

    async def _toolset(self, ctx: RunContext[Any]) -> FunctionToolset[Any]:
        conversation = self._conversation(ctx)
        return await asyncio.to_thread(conversation.memo, _our_tools, conversation.context)

    def _conversation(self, ctx: RunContext[Any]) -> Conversation:
        return self._conversations.get(self._session_id or str(ctx.conversation_id))


def _usage(messages: list[ModelMessage]) -> dict[str, int] | None:
    reply = next((m for m in reversed(messages) if m.kind == "response"), None)
    # Where the provider has run tools, the figure adds up several requests.
    if reply is None or any(part.part_kind == "builtin-tool-call" for part in reply.parts):
        return None
    counts = ("input_tokens", "cache_read_tokens", "output_tokens")
    return {name: getattr(reply.usage, name) for name in counts}


def _our_tools(context: Context) -> FunctionToolset[Any]:
    return FunctionToolset([_our_tool(context, **tool["function"]) for tool in context.tools])


def _our_tool(
    context: Context, *, name: str, description: str, parameters: dict[str, Any]
) -> Tool[Any]:
    def call(**arguments: Any) -> str:
        return context.call_tool(name, arguments)

    return Tool.from_schema(call, name, description, parameters)
