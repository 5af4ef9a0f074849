"""Strict stand-ins for providers, written apart from the product. Each lists what its provider's
documentation says is refused, and reports usage as that provider's cache would."""

from tests.referees.anthropic import Anthropic, DeepSeek
from tests.referees.openai import Chat, DeepSeekChat, Responses, Template

__all__ = ["Anthropic", "Chat", "DeepSeek", "DeepSeekChat", "Responses", "Template", "of"]


def of(format, model):
    """The referee for a request in this format to this model."""
    is_deepseek = model.startswith("deepseek")
    if format == "anthropic":
        return DeepSeek() if is_deepseek else Anthropic()
    if format == "openai-responses":
        return Responses()
    return DeepSeekChat() if is_deepseek else Chat() if model.startswith("gpt") else Template()
