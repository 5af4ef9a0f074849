"""The tokens of a list of messages, by kind of content."""

from collections.abc import Iterable, Mapping

from .nodes import Node
from .parts import Kind

UNSEEN = "unseen"
# A reply's reasoning and calls are counted apart from its text.
KINDS = (
    *(Kind.SYSTEM, Kind.TOOLS, Kind.PERSON, Kind.CONTEXT, Kind.ASSISTANT, "reasoning", "call"),
    *(Kind.RESULT, Kind.SUMMARY, Kind.INJECTION),
)


def no_tokens() -> dict[str, int]:
    return dict.fromkeys(map(str, KINDS), 0)


def count(by_kind: dict[str, int], nodes: Iterable[Node], sign: int = 1) -> None:
    for node in nodes:
        by_kind[node.kind] += sign * (node.tokens - node.reasoning_tokens - node.call_tokens)
        by_kind["reasoning"] += sign * node.reasoning_tokens
        by_kind["call"] += sign * node.call_tokens


def conversation(nodes: Iterable[Node]) -> int:
    """The tokens of a request, without its system messages."""
    return sum(node.tokens for node in nodes if node.kind is not Kind.SYSTEM)


def in_real_tokens(by_kind: Mapping[str, int], total: int, scale: float) -> dict[str, int]:
    """The kinds as the provider's tokenizer counts them. What is left of its total is a prefix that
    we never see, such as a system prompt and tools that a log lacks."""
    scale = min(scale, total / max(sum(by_kind.values()), 1))
    sizes = {kind: round(estimate * scale) for kind, estimate in by_kind.items()}
    unseen = total - sum(sizes.values())
    return {UNSEEN: unseen} | sizes if unseen > len(sizes) else sizes
