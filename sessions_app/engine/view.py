"""The view: a pure function of the live items, the edits in force and the injection."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from operator import attrgetter

from . import pairing
from .injection import Block
from .nodes import Node
from .parts import Kind

PRIME, BASE = 2**61 - 1, 1_000_003
INVERSE = pow(BASE, -1, PRIME)


def roll(prefix: int, node: Node) -> int:
    """The hash of a request, one message further on."""
    return (prefix * BASE + node.fingerprint) % PRIME


def _is_carried(nodes: Sequence[Node], at: int) -> bool:
    """Such a block changes the hash: stored replies may be bound to it as a message of its own."""
    return nodes[at].kind is Kind.INJECTION and at > 0 and bool(nodes[at - 1].results)


@dataclass(slots=True)
class View:
    binds: bool = False  # whether the model rejects reasoning made under another prefix
    bared: Set[Node] = frozenset()  # bare twins that it shows even so
    nodes: list[Node] = field(default_factory=list)
    tokens: int = 0
    prefix: int = 0
    images: int = 0
    media_bytes: int = 0
    settled: bool = True  # false while more messages could wake a suspended edit
    edits: Sequence[Node] = ()  # these two are what it was rendered from
    blocks: Sequence[Block] = ()

    def count_apart(self, preamble: Iterable[Node]) -> View:
        """Count the system prompt and tools that travel ahead of the messages."""
        for node in preamble:
            self.tokens, self.prefix = self.tokens + node.tokens, roll(self.prefix, node)
        return self

    def extend(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            is_stale = node.prefix != self.prefix if self.binds else node.bare in self.bared
            shown = node.bare if node.bare and is_stale else node
            self.nodes.append(shown)
            self.tokens += shown.tokens
            self.prefix = roll(self.prefix, shown)
            if shown.kind is Kind.INJECTION and _is_carried(self.nodes, len(self.nodes) - 1):
                self.prefix = (self.prefix + 1) % PRIME
            if shown.media_bytes:
                self.images += shown.images
                self.media_bytes += shown.media_bytes

    def head(self, length: int) -> View:
        """A new view of the first nodes, at the cost of the rest."""
        head = replace(self, nodes=self.nodes[:length])
        for at in reversed(range(length, len(self.nodes))):
            node = self.nodes[at]
            mark = node.fingerprint + (1 if _is_carried(self.nodes, at) else 0)
            head.tokens -= node.tokens
            head.images -= node.images
            head.media_bytes -= node.media_bytes
            head.prefix = (head.prefix - mark) * INVERSE % PRIME
        return head

    def behind(self, was: View, now: View) -> View:
        """The same messages after another start, at no cost. Both starts are as long."""
        rest = len(self.nodes) - len(was.nodes)
        prefix = (self.prefix + (now.prefix - was.prefix) * pow(BASE, rest, PRIME)) % PRIME
        nodes = now.nodes + self.nodes[len(now.nodes) :] if now.nodes else self.nodes
        return replace(
            self, nodes=nodes, prefix=prefix, tokens=self.tokens + now.tokens - was.tokens
        )

    @property
    def has_bound_reasoning(self) -> bool:
        return self.binds and any(map(attrgetter("bare"), self.nodes))

    def can_append(self, items: Sequence[Node]) -> bool:
        """Whether `extend` gives what a fresh `render` would, so a step costs what is new."""
        if not (self.settled and self.nodes):
            return False
        if any(node.needs or node.restarts for node in items):
            return False
        last = self.nodes[-1]
        if last.kind in (Kind.SUMMARY, Kind.INJECTION):
            return not items or not (items[0].results or items[0].joins or _has_orphans(items))
        return pairing.answers_latest_calls(self.nodes, items)


def _has_orphans(items: Sequence[Node]) -> bool:
    return not pairing.answers_latest_calls([], items)
