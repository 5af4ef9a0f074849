"""Telling a request that is too long from the provider's other refusals."""

import re

WORDINGS = (
    "context_length_exceeded",  # OpenAI
    "exceeds the context window",  # OpenAI, in a stream
    "maximum context length",  # DeepSeek, and servers that copy OpenAI
    "prompt is too long",  # Anthropic
    "exceed context limit",  # Anthropic, counting max_tokens
)
OVERFLOW = re.compile("|".join(WORDINGS), re.IGNORECASE)


def is_overflow(error: Exception) -> bool:
    """Each SDK has error classes of its own, and all quote the provider's answer."""
    return bool(OVERFLOW.search(f"{getattr(error, 'code', '')} {error}"))
