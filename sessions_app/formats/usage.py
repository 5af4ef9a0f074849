"""Token usage, as each provider reports it."""

from typing import Any

from sessions_app.engine.tokens import Usage

from .base import Json


def read(usage: Json) -> Usage | None:
    """None where nothing was counted, as in many streamed replies."""
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    # Anthropic counts cached tokens beside the input; OpenAI and DeepSeek count them within it.
    read_beside = _count(usage, "cache_read_input_tokens")
    beside = read_beside + _count(usage, "cache_creation_input_tokens")
    prompt = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + beside
    cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    output = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    return Usage(prompt, cached or read_beside, output) if prompt else None


def _count(counts: Any, key: str) -> int:
    value = counts.get(key) if isinstance(counts, dict) else None
    return value if isinstance(value, int) and 0 < value < 10**9 else 0
