"""LangChain and LangGraph: `create_agent(model, middleware=[ContextMiddleware()])`."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any

from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage, messages_from_dict
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from pydantic_core import to_jsonable_python

from .adapters import Codec, Conversation, Conversations, Place
from .context import Context
from .overflow import is_overflow

MODEL_NAMES = ("model_name", "model", "model_id")


class Messages(Codec):
    def dump(self, message: BaseMessage) -> dict[str, Any]:
        # An artifact is kept from the model, and may be any object of any size.
        fields = {name: value for name, value in message if name != "artifact"}
        return to_jsonable_python(fields, bytes_mode="base64", fallback=repr)

    def load(self, messages: list[dict[str, Any]]) -> list[BaseMessage]:
        return messages_from_dict([{"type": each["type"], "data": each} for each in messages])

    def key(self, message: BaseMessage) -> Hashable:
        return message.id

    def fields(self, message: BaseMessage) -> dict[str, Any]:
        fields = vars(message)
        return fields if fields.get("artifact") is None else fields | {"artifact": None}

    def places(self, message: BaseMessage) -> list[Place]:
        return [(vars(message), "content")]


class ContextMiddleware(AgentMiddleware[Any, Any, Any]):
    """Each thread is a session, unless `session_id` names one. `options` are those of `Context`."""

    def __init__(self, session_id: str | None = None, **options: Any) -> None:
        self._session_id = session_id
        options = {"harness": "LangChain"} | options
        self._conversations = Conversations("langchain", Messages(), options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        attempt = self._managed(request)
        while True:
            try:
                return handler(attempt)
            except Exception as error:
                attempt = self._retry(request, attempt, error)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        attempt = await asyncio.to_thread(self._managed, request)
        while True:
            try:
                return await handler(attempt)
            except Exception as error:
                attempt = await asyncio.to_thread(self._retry, request, attempt, error)

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return handler(request if request.tool else self._with_our_tool(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        if not request.tool:
            request = await asyncio.to_thread(self._with_our_tool, request)
        return await handler(request)

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._conversation(state).after_turn(state["messages"], usage=_usage(state["messages"]))

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _managed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        conversation = self._conversation(request.state)
        taken = {tool.name for tool in request.tools if isinstance(tool, BaseTool)}
        ours = conversation.memo(_our_tools, conversation.context)
        tools = [*request.tools, *(tool for name, tool in ours.items() if name not in taken)]
        messages = conversation.before_step(
            request.messages,
            model=_name(request.model),
            window=(getattr(request.model, "profile", None) or {}).get("max_input_tokens"),
            usage=_usage(request.messages),
            system=request.system_message and request.system_message.content,
            tools=conversation.memo(_schemas, tools),
        )
        return request.override(messages=messages, tools=tools, model=_unchained(request.model))

    def _retry(
        self, request: ModelRequest[Any], attempt: ModelRequest[Any], error: Exception
    ) -> ModelRequest[Any]:
        """The next attempt. If there is none, the error goes on to the caller."""
        if isinstance(error, ContextOverflowError) or is_overflow(error):
            conversation = self._conversation(request.state)
            if shorter := conversation.on_overflow(request.messages, refused=attempt.messages):
                return attempt.override(messages=shorter)
        raise error

    def _with_our_tool(self, request: ToolCallRequest) -> ToolCallRequest:
        conversation = self._conversation(request.state)
        tool = conversation.memo(_our_tools, conversation.context).get(request.tool_call["name"])
        return request.override(tool=tool) if tool else request

    def _conversation(self, state: Any) -> Conversation:
        config = get_config().get("configurable", {})
        opening = next((str(m.id) for m in state["messages"] if m.type != "system"), "empty")
        thread = self._session_id or config.get("thread_id")
        if thread is None:
            return self._conversations.get(opening)
        # An agent inside another graph inherits its thread. The namespace tells them apart.
        *outer, _ = (node.partition(":")[0] for node in config.get("checkpoint_ns", "").split("|"))
        if "tools" in outer:
            return self._conversations.get(f"{thread}:{opening}", parent=str(thread))
        return self._conversations.get(self._session_id or ":".join([str(thread), *outer]))


def _unchained(model: Any) -> Any:
    """With this option, OpenAI would go on from its own copy of the history, without our edits."""
    is_chained = getattr(model, "use_previous_response_id", False) is True
    return model.model_copy(update={"use_previous_response_id": False}) if is_chained else model


def _name(model: object) -> str:
    names = (getattr(model, attribute, None) for attribute in MODEL_NAMES)
    return next((name for name in names if isinstance(name, str)), "")


def _usage(messages: list[Any]) -> Any:
    return next((m.usage_metadata for m in reversed(messages) if isinstance(m, AIMessage)), None)


def _schemas(tools: list[Any]) -> list[Any]:
    return [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in tools]


def _our_tools(context: Context) -> dict[str, BaseTool]:
    tools = (_our_tool(context, **tool["function"]) for tool in context.tools)
    return {tool.name: tool for tool in tools}


def _our_tool(
    context: Context, *, name: str, description: str, parameters: dict[str, Any]
) -> BaseTool:
    def call(**arguments: Any) -> str:
        return context.call_tool(name, arguments)

    return StructuredTool(name=name, description=description, args_schema=parameters, func=call)
