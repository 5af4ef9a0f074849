"""What a hook sent, in terms of the log."""

from dataclasses import dataclass, field

from sessions_app.engine.nodes import Node

from .. import log


@dataclass
class Arrival:
    """The harness's list: the first `kept` nodes of `base`, and then `tail`."""

    base: list[Node]
    kept: int
    tail: list[Node] = field(default_factory=list)
    new: list[log.New] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # why, for each such new message

    @property
    def nodes(self) -> list[Node]:
        return self.base[: self.kept] + self.tail
