"""Token usage, as each provider reports it."""

from typing import Any

from sessions_app.engine.tokens import Usage

from .base import Json, block_type, field

DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details", "cache_creation")
CACHED = (
    *("cached_tokens", "prompt_cache_hit_tokens", "cache_read", "cache_read_tokens"),
    *("cached_input_tokens", "cache_read_input_tokens"),
)
WRITTEN = (
    *("cache_creation_input_tokens", "cache_write_tokens", "cache_write_input_tokens"),
    "cache_creation",
)


def read(usage: Json) -> Usage | None:
    """None where nothing was counted, as in many streamed replies."""
    if "inputTokens" in usage:
        return _in_camel_case(usage)
    # LangChain and Pydantic AI have names of their own, whatever the provider.
    figures = {name: value for inner in DETAILS for name, value in field(usage, inner).items()}
    figures |= usage
    # Anthropic counts cached tokens beside the input; OpenAI and DeepSeek count them within it.
    beside = _count(usage, "cache_read_input_tokens") + _count(usage, "cache_creation_input_tokens")
    prompt = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + beside
    hour = _count(figures, "ephemeral_1h_input_tokens")
    written = _first(figures, WRITTEN) or hour + _count(figures, "ephemeral_5m_input_tokens")
    output = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    return _usage(prompt, _first(figures, CACHED), output, written, hour)


def _usage(prompt: int, cached: int, output: int, written: int, hour: int = 0) -> Usage | None:
    cached = min(cached, prompt)
    written = min(written, prompt - cached)
    return Usage(prompt, cached, output, written, min(hour, written)) if prompt else None


def _first(figures: Json, names: tuple[str, ...]) -> int:
    return next(
        (count for name in names if name in figures and (count := _count(figures, name))), 0
    )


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
    return _usage(prompt, cached, _count(usage, "outputTokens"), written)


def _count(counts: Any, key: str) -> int:
    value = counts.get(key) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 10**8 else 0
