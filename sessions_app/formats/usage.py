"""Token usage, as each provider reports it."""

from typing import Any

from sessions_app.engine.tokens import Usage

from .base import Json


def read(usage: Json) -> Usage | None:
    """None where nothing was counted, as in many streamed replies."""
    if "inputTokens" in usage:
        return _of_dsh(usage)
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    # Anthropic counts cached tokens beside the input; OpenAI and DeepSeek count them within it.
    read_beside = _count(usage, "cache_read_input_tokens")
    beside = read_beside + _count(usage, "cache_creation_input_tokens")
    prompt = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + beside
    cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    # So do LangChain and Pydantic AI, whatever the provider.
    cached = cached or _count(usage.get("input_token_details"), "cache_read")
    cached = cached or _count(usage, "cache_read_tokens")
    cached = cached or _count(usage, "cached_input_tokens")  # Codex
    output = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    return Usage(prompt, cached or read_beside, output) if prompt else None


def _of_dsh(usage: Json) -> Usage | None:
    cached = _count(usage, "cacheReadTokens")
    prompt = _count(usage, "inputTokens") + cached + _count(usage, "cacheWriteTokens")
    return Usage(prompt, cached, _count(usage, "outputTokens")) if prompt else None


def _count(counts: Any, key: str) -> int:
    value = counts.get(key) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 10**8 else 0
