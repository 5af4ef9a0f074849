"""Token usage, as each provider reports it."""

from typing import Any

from sessions_app.engine.tokens import Usage

from .base import Json, block_type, field


def read(usage: Json) -> Usage | None:
    """None where nothing was counted, as in many streamed replies."""
    if "inputTokens" in usage:
        return _in_camel_case(usage)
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


def of_request(usage: Json) -> Usage | None:
    """The size of one request. Where the provider has run tools, its figure adds up several."""
    rounds = usage.get("iterations")
    sampled = [r for r in rounds if block_type(r) == "message"] if isinstance(rounds, list) else []
    if sampled:
        first, last = read(sampled[0]), read(sampled[-1])
        if not (first and last):
            return None
        # What the tools returned is part of the reply.
        return Usage(first.prompt, first.cached, max(last.prompt + last.output - first.prompt, 0))
    tools = field(usage, "server_tool_use")
    return None if any(_count(tools, name) for name in tools) else read(usage)


def _in_camel_case(usage: Json) -> Usage | None:
    """DSH's, and Bedrock's."""
    cached = _count(usage, "cacheReadTokens") + _count(usage, "cacheReadInputTokens")
    written = _count(usage, "cacheWriteTokens") + _count(usage, "cacheWriteInputTokens")
    prompt = _count(usage, "inputTokens") + cached + written
    return Usage(prompt, cached, _count(usage, "outputTokens")) if prompt else None


def _count(counts: Any, key: str) -> int:
    value = counts.get(key) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 10**8 else 0
