"""What a prompt cache charges, and what it costs to break it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .nodes import Node, total_tokens
from .parts import Kind
from .splices import shared_start
from .tokens import Usage


class Prices(NamedTuple):
    """As multiples of the model's input price."""

    read: float
    write: float

    def of_break(self, rebilled: float) -> float:
        """What it costs to write these tokens to the cache again, in place of reading them."""
        return (self.write - self.read) * rebilled


USUAL = Prices(0.1, 1.25)


class Tariff(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float
    read: float
    write: float
    hour: float  # a write that lasts an hour

    def fresh(self, usage: Usage) -> float:
        """What was paid for the input that did not come from the cache."""
        plain, brief = (
            usage.prompt - usage.cached - usage.written,
            usage.written - usage.for_an_hour,
        )
        return self.input * plain + self.write * brief + self.hour * usage.for_an_hour

    def fresh_token(self, usage: Usage) -> float:
        uncached = usage.prompt - usage.cached
        return self.fresh(usage) / uncached if uncached else self.write

    def of(self, usage: Usage) -> float:
        return self.fresh(usage) + self.read * usage.cached + self.output * usage.output


# Where a model has no price, costs can still be compared in tokens at its input price.
IN_TOKENS = Tariff(input=1, output=5, read=USUAL.read, write=USUAL.write, hour=2)


@dataclass
class Bill:
    """A sum of requests: in dollars, and in tokens at each model's input price."""

    adjust: Callable[[Tariff], Tariff]
    tokens: int = 0
    in_tokens: float = 0
    usd: float | None = 0  # None if a model has no price

    def add(self, usage: Usage, tariff: Tariff | None) -> None:
        relative = self.adjust(tariff if tariff and tariff.input else IN_TOKENS)
        self.tokens += usage.prompt
        self.in_tokens += relative.of(usage) / relative.input
        if tariff is None or self.usd is None:
            self.usd = None
        else:
            self.usd += self.adjust(tariff).of(usage)


def dollars(usd: float) -> str:
    """Less than a cent keeps its digits, so that nothing looks free."""
    sign, size = "−" if usd < 0 else "", abs(usd)
    return f"{sign}${max(size, 0.0001):.4f}" if 0 < size < 0.01 else f"{sign}${size:,.2f}"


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
