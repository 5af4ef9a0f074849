"""The same small agent in each framework. `say` runs a turn; `stored` is its own history."""

import asyncio
from collections import defaultdict

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import AsyncOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel

from contextui_client.langchain import ContextMiddleware
from contextui_client.openai_agents import ContextRunner
from contextui_client.pydantic_ai import ContextCapability
from tests.harness import OUTPUT

SYSTEM = "You are a coding agent."


def read(path: str) -> str:
    """Read a file."""
    return f"{path}\n{OUTPUT}"


async def drain(events):
    return [event async for event in events]


class Driver:
    def __init__(self, run, model="scripted", **options):
        self.run, self.model, self.options = run, model, options
        self.open_storage()
        self.build()

    def say(self, text, conversation, stream=False):
        return self.run(self.turn(text, conversation, stream))


class LangChain(Driver):
    def open_storage(self):
        self.saver = InMemorySaver()

    def build(self, *middleware, tools=(read,)):
        if "claude" in self.model:
            model = ChatAnthropic(model=self.model, max_tokens=100)
        else:
            model = ChatOpenAI(model=self.model, stream_usage=True)
        self.agent = create_agent(
            model,
            tools,
            system_prompt=SYSTEM,
            checkpointer=self.saver,
            middleware=[*middleware, ContextMiddleware(**self.options)],
        )

    async def turn(self, text, conversation, stream=False):
        arguments = {"messages": [("user", text)]}, thread(conversation)
        await self.invoke(*arguments, stream)
        return self.stored(conversation)[-1].text

    async def invoke(self, state, config, stream):
        if stream:
            await asyncio.to_thread(list, self.agent.stream(state, config, stream_mode="messages"))
        else:
            await asyncio.to_thread(self.agent.invoke, state, config)

    def stored(self, conversation):
        return self.agent.get_state(thread(conversation)).values["messages"]


class AsyncLangChain(LangChain):
    async def invoke(self, state, config, stream):
        if stream:
            await drain(self.agent.astream(state, config, stream_mode="messages"))
        else:
            await self.agent.ainvoke(state, config)


def thread(name):
    return {"configurable": {"thread_id": name}}


class OpenAIAgents(Driver):
    def open_storage(self):
        self.sessions = {}

    def build(self):
        self.runner = ContextRunner(**self.options)
        self.agent = agents.Agent(
            name="coder",
            instructions=SYSTEM,
            tools=[agents.function_tool(read)],
            model=agents.OpenAIChatCompletionsModel(self.model, AsyncOpenAI()),
            model_settings=agents.ModelSettings(include_usage=True),
        )

    async def turn(self, text, conversation, stream=False):
        session = self.sessions.setdefault(conversation, agents.SQLiteSession(conversation))
        if stream:
            result = self.runner.run_streamed(self.agent, text, session=session)
            await drain(result.stream_events())
        else:
            result = await self.runner.run(self.agent, text, session=session)
        return result.final_output

    def stored(self, conversation):
        return self.run(self.sessions[conversation].get_items())


class PydanticAI(Driver):
    def open_storage(self):
        self.saved = defaultdict(lambda: "[]")

    def build(self, **arguments):
        if "claude" in self.model:
            model = AnthropicModel(self.model, settings={"max_tokens": 100})  # more would stream
        else:
            model = OpenAIChatModel(self.model)
        self.agent = pydantic_ai.Agent(
            model,
            capabilities=[ContextCapability(**self.options)],
            **{"tools": [read], "system_prompt": SYSTEM} | arguments,
        )

    async def turn(self, text, conversation, stream=False):
        arguments = {"conversation_id": conversation, "message_history": self.stored(conversation)}
        if stream:
            async with self.agent.run_stream(text, **arguments) as result:
                output = await result.get_output()
        else:
            result = await self.agent.run(text, **arguments)
            output = result.output
        self.saved[conversation] = result.all_messages_json()
        return output

    def stored(self, conversation):
        return pydantic_ai.ModelMessagesTypeAdapter.validate_json(self.saved[conversation])
