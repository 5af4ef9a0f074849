"""Each adapter's own hook.

Beside them are the plain client and LangChain's own context tools, on the same history. They take
turns, so that a busy machine slows them alike, of several steps each, so that the plain client has
the warm caches of its own benchmark. No model is called.
"""

import asyncio
import copy
import os
import pickle
import statistics
import time
import uuid

import agents
import pydantic_ai as ai
from agents.run import CallModelData, ModelInputData
from langchain.agents.middleware import ContextEditingMiddleware, ModelRequest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import convert_to_messages, trim_messages
from langchain_core.runnables.config import var_child_runnable_config
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_ai.models.test import TestModel

from contextui_client import Context
from contextui_client.langchain import ContextMiddleware
from contextui_client.openai_agents import ContextRunner
from contextui_client.pydantic_ai import ContextCapability
from tests.benchmarks import common
from tests.benchmarks.common import row, tool_step

ROUNDS = 10
STEPS = 20
RELOADS = 3


class Plain:
    name, session, steps = "plain client", "plain", STEPS

    def __init__(self, size):
        self.session = self.session and f"{self.session}-{size}"
        self.history = []
        self.open()

    def open(self):
        self.context = Context(self.session, "openai-chat")

    def convert(self, messages):
        return copy.deepcopy(messages)

    async def prepare(self):
        """What the framework does between two hooks, and is not timed."""

    async def step(self):
        return self.context.before_step(self.history)


class LangChain(Plain):
    name, session = "LangChain", "langchain"
    model = FakeListChatModel(responses=[])

    def open(self):
        self.middleware = ContextMiddleware(self.session)

    def convert(self, messages):
        return convert_to_messages([message | {"id": uuid.uuid4().hex} for message in messages])

    async def prepare(self):
        state = {"messages": list(self.history)}
        self.request = ModelRequest(model=self.model, messages=state["messages"], state=state)

    async def step(self):
        return self.middleware.wrap_model_call(self.request, lambda request: request.messages)


class AsyncLangChain(LangChain):
    name, session = "LangChain, async", "async"

    async def step(self):
        async def handler(request):
            return request.messages

        return await self.middleware.awrap_model_call(self.request, handler)


class TrimMessages(LangChain):
    name, session, steps = "trim_messages, last 100k tokens", None, 1

    async def step(self):
        return trim_messages(self.history, max_tokens=100_000, token_counter="approximate")


class ContextEditing(LangChain):
    name, session, steps = "ContextEditingMiddleware", None, 1

    def open(self):
        self.middleware = ContextEditingMiddleware()


class OpenAIAgents(Plain):
    name, session = "OpenAI Agents SDK", "agents"

    def open(self):
        self.agent = agents.Agent(name="coder")
        with ContextRunner(self.session)._managing({}) as arguments:
            self.run = arguments["hooks"]

    def convert(self, messages):
        return [self.item(message) for message in messages]

    def item(self, message):
        if message["role"] == "tool":
            output = {"call_id": message["tool_call_id"], "output": message["content"]}
            return {"type": "function_call_output", **output}
        for call in message.get("tool_calls", ()):
            return {"type": "function_call", "call_id": call["id"], **call["function"]}
        return dict(message)

    async def prepare(self):
        await self.run.on_agent_start(None, self.agent)
        # The SDK hands over new dicts at every step.
        given = ModelInputData(input=[dict(item) for item in self.history], instructions=None)
        self.data = CallModelData(given, self.agent, None)

    async def step(self):
        return (await self.run.filter(self.data)).input


class PydanticAI(Plain):
    name, session = "Pydantic AI", "pydantic"

    def open(self):
        self.capability = ContextCapability(self.session)

    def convert(self, messages):
        return [self.message(message) for message in messages]

    def message(self, message):
        text = message["content"]
        if message["role"] == "tool":
            return ai.ModelRequest([ai.ToolReturnPart("read", text, message["tool_call_id"])])
        if message["role"] == "user":
            return ai.ModelRequest([ai.UserPromptPart(text)])
        calls = message.get("tool_calls", ())
        parts = [ai.ToolCallPart("read", c["function"]["arguments"], c["id"]) for c in calls]
        return ai.ModelResponse(parts or [ai.TextPart(text)])

    async def prepare(self):
        self.request = ModelRequestContext(
            model=TestModel(),
            messages=list(self.history),
            model_settings=None,
            model_request_parameters=ModelRequestParameters(),
        )

    async def step(self):
        return (await self.capability.before_model_request(None, self.request)).messages


async def timed(hook):
    await hook.prepare()
    started = time.perf_counter()
    hook.sent = await hook.step()
    return (time.perf_counter() - started) * 1000


async def measure(server, hooks, size):
    history, times, first = common.history_of(size)[1:], {hook: [] for hook in hooks}, {}
    for hook in hooks:
        hook.history += hook.convert(history)
        first[hook] = await timed(hook)
    for _ in range(ROUNDS):
        for hook in hooks:
            for _ in range(hook.steps):
                tool_step(history)
                hook.history += hook.convert(history[-2:])
                times[hook].append(await timed(hook))
    for hook in hooks:
        # An adapter that had fallen back on passing the history through would look very fast.
        if hook.session:
            assert server.api("GET", f"/sessions/{hook.session}")["length"] == len(hook.sent)
        p50, plain = statistics.median(times[hook]), statistics.median(times[hooks[0]])
        again = await reloaded(hook)
        row(hook.name, f"{size:,}", p50, f"{p50 / plain:.1f}", first[hook], again)


async def reloaded(hook):
    """A turn's first step, when the framework has loaded its history from storage."""
    times = []
    for _ in range(RELOADS):
        hook.history = pickle.loads(pickle.dumps(hook.history))
        times.append(await timed(hook))
    return statistics.median(times)


def main():
    agents.set_tracing_disabled(True)
    var_child_runnable_config.set({"configurable": {}})  # as inside a graph
    row("hook", "messages", "p50", "× plain", "first sync", "reloaded")
    kinds = Plain, LangChain, AsyncLangChain, OpenAIAgents, PydanticAI, TrimMessages, ContextEditing
    for size in common.sizes():
        with common.running() as server:
            os.environ |= {"CONTEXTUI_HOME": str(server.home), "LANGSMITH_TRACING": "false"}
            asyncio.run(measure(server, [kind(size) for kind in kinds], size))


if __name__ == "__main__":
    main()
