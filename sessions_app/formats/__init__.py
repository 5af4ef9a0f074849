"""One module per message format: read it into neutral parts, and write our messages in it."""

from .anthropic import Anthropic
from .base import Format, Json, UnreadableError
from .dsh import Dsh
from .langchain import LangChain
from .openai_chat import OpenAIChat
from .openai_responses import OpenAIResponses
from .pydantic_ai import PydanticAI

__all__ = ["FORMATS", "Format", "Json", "UnreadableError"]

FORMATS: dict[str, Format] = {
    "openai-chat": OpenAIChat(),
    "anthropic": Anthropic(),
    "openai-responses": OpenAIResponses(),
    "dsh": Dsh(),
    "langchain": LangChain(),
    "pydantic-ai": PydanticAI(),
}
