"""The tokens of a list of messages, by kind of content."""

from collections.abc import Iterable

from .nodes import Node
from .parts import Kind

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
