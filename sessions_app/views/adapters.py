"""The framework adapters, as the "Connect an agent" page shows them."""

from typing import NamedTuple


class Adapter(NamedTuple):
    title: str
    extra: str
    name: str
    use: str

    @property
    def install(self) -> str:
        return f'pip install "./clients/python[{self.extra}]"'

    @property
    def code(self) -> str:
        module = self.extra.replace("-", "_")
        return f"from contextui_client.{module} import {self.name}\n\n{self.use}"


ADAPTERS = [
    Adapter(
        "LangChain, LangGraph",
        "langchain",
        "ContextMiddleware",
        "agent = create_agent(model, tools, middleware=[ContextMiddleware()])",
    ),
    Adapter(
        "OpenAI Agents SDK",
        "openai-agents",
        "ContextRunner",
        "result = ContextRunner().run_sync(agent, prompt, session=session)",
    ),
    Adapter(
        "Pydantic AI",
        "pydantic-ai",
        "ContextCapability",
        "agent = Agent(model, capabilities=[ContextCapability()])",
    ),
]
