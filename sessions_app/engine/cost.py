"""What a prompt cache charges, and what it costs to break it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .nodes import Node, total_tokens
from .parts import Kind
from .splices import shared_start


class Prices(NamedTuple):
    """As multiples of the model's input price."""

    read: float
    write: float

    def of(self, *, cached: float, fresh: float) -> float:
        return self.read * cached + self.write * fresh

    def of_break(self, rebilled: float) -> float:
        """What it costs to write these tokens to the cache again, in place of reading them."""
        return (self.write - self.read) * rebilled


USUAL = Prices(0.1, 1.25)
BY_MODEL = (
    (r"deepseek.*pro", Prices(0.033, 1)),
    (r"deepseek", Prices(0.02, 1)),
    (r"fable-5[.-][12]\b", Prices(0.025, 1.25)),
    (r"(?:opus|sonnet)-5[.-][56]\b|gpt-6\.[1-3]", Prices(0.05, 1.25)),
    (r"gpt-4o", Prices(0.5, 1)),
    (r"gpt-4\.1", Prices(0.25, 1)),
    (r"gpt-5(?!\.6)", Prices(0.1, 1)),
)


def prices_of(model: str) -> Prices:
    return next((found for name, found in BY_MODEL if re.search(name, model.lower())), USUAL)


def still_cached(nodes: Sequence[Node], intact: int) -> int:
    """How many of its `intact` first messages a cache with marks still has. It keeps a prefix only
    where an earlier request ended, which is before a reply."""
    while intact and nodes[intact - 1].kind is Kind.ASSISTANT:
        intact -= 1
    return intact


def rebilled(sent: Sequence[Node], new: Sequence[Node], *, marked: bool) -> int:
    """Tokens that were cached and will be billed afresh: all that stay after the first change."""
    same = shared_start(sent, new)
    same = still_cached(sent, same) if marked and same < len(sent) else same
    cached = {node.item for node in sent[same:]}
    return total_tokens(node for node in new[same:] if node.item in cached)
