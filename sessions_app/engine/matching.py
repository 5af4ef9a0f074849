"""Recognising the messages of a changed history, so that items keep their ids and edits."""

from collections import defaultdict, deque
from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from .bundles import Bundle
from .nodes import Node, ids, unfold
from .parts import Kind

LONG_PROMPT = 250  # tokens


def is_long_prompt(node: Node) -> bool:
    return node.tokens > LONG_PROMPT and node.kind in (Kind.SYSTEM, Kind.TOOLS)


@dataclass(slots=True)
class Log:
    """Every node of a session, indexed for the questions that a step asks."""

    nodes: dict[int, Node] = field(default_factory=dict)
    items: list[Node] = field(default_factory=list)  # the harness's, oldest first
    successors: dict[tuple[int, int], Node] = field(default_factory=dict)
    written: dict[int, Node] = field(default_factory=dict)
    bundles: dict[Bundle, Node] = field(default_factory=dict)
    prompts: deque[Node] = field(default_factory=lambda: deque(maxlen=16))  # the newest long ones
    last_id: int = 0

    def add(self, node: Node, *, written: bool) -> None:
        self.nodes[node.id] = node
        self.last_id = max(self.last_id, node.id)
        if written:
            self.written[node.fingerprint] = node
        else:
            self.items.append(node)
            self.successors[node.follows, node.fingerprint] = node
        if is_long_prompt(node):
            self.prompts.append(node)
        if node.bundled:
            self.bundles[Bundle(tuple(node.bundled), node.joins)] = node
        if node.bare:
            self.nodes[node.bare.id] = node.bare

    def most_like(self, node: Node) -> Node | None:
        """The earlier system prompt or tool list that this one may be a new wording of."""
        earlier = (
            [each for each in self.prompts if each.id < node.id] if node in self.prompts else []
        )
        return min(reversed(earlier), key=lambda each: abs(each.tokens - node.tokens), default=None)


class Matcher:
    """Matches the messages of one step, in order, to nodes that the log already has.

    `live` are the items of the branch before the step, and `loose` the nodes that the harness
    held or was handed and did not say it kept: only those may turn up in a new place.
    """

    def __init__(self, log: Log, live: Set[int], loose: Iterable[Node]) -> None:
        self.log = log
        self.live = live
        self.loose: set[Node] = set(loose)
        self.changed = bool(self.loose)
        self.taken: set[int] = set()
        self.released: set[int] = set()
        self.by_fingerprint: defaultdict[int, deque[Node]] = defaultdict(deque)
        for node in sorted({*unfold(self.loose, log.nodes), *self.loose}, key=lambda n: n.item):
            self.released.add(node.item)
            self.by_fingerprint[node.fingerprint].append(node)

    def match(self, fingerprint: int, *, follows: int) -> Node | None:
        successor = self.log.successors.get((follows, fingerprint))
        # A message that is merely appended is the person's, even if it quotes us to the letter.
        written = self.log.written.get(fingerprint) if self.changed else None
        for node in (successor, written):
            if node and self._take(node):
                return node
        moved = self.by_fingerprint.get(fingerprint)
        while moved:
            if self._take(node := moved.popleft()):
                return node
        return None

    def _take(self, node: Node) -> bool:
        items = ids(unfold([node], self.log.nodes)) if node.bundled else node.items
        if node.kind is Kind.INJECTION:
            return True
        if any(i in self.taken or (i in self.live and i not in self.released) for i in items):
            return False
        self.taken.update(items)
        return True
