"""What a model's name tells of its provider's rules. An unnamed model may be any."""

import re
from typing import Any

CLAUDE = re.compile(r"claude|opus|sonnet|haiku|fable|mythos|^arn:aws", re.IGNORECASE)
# These accept their thinking under any prefix: all before 5.1, and Mythos 5.1.
UNBOUND = re.compile(
    r"claude-[34]|(?:opus|sonnet|haiku)-4|(?:opus|sonnet|fable|mythos)-5(?![.-]\d(?!\d))"
    r"|mythos-(?:preview|5[.-]1)",
    re.IGNORECASE,
)
# Their makers' own APIs take two user messages in a row. Many open models' templates do not.
LENIENT = re.compile(r"\b(?:gpt-\d|o\d\b|deepseek-(?:chat|flash|v4))", re.IGNORECASE)


def is_claude(model: Any) -> bool:
    return isinstance(model, str) and bool(CLAUDE.search(model))


def may_be_claude(model: str) -> bool:
    """Only Claude lets a reply stand without its thinking. DeepSeek and Kimi refuse that."""
    return not model or is_claude(model)


def binds_reasoning(model: str) -> bool:
    return may_be_claude(model) and not UNBOUND.search(model)


def is_lenient(model: str) -> bool:
    return is_claude(model) or bool(LENIENT.search(model))
