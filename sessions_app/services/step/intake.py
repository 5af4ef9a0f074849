"""Taking in the harness's history: logging what is new and recognising what is not."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sessions_app.engine.matching import Matcher
from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.view import roll
from sessions_app.formats import FORMATS, Json

from .. import log
from ..errors import RefusedError
from ..protocol import Hook, Run
from ..state import State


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


def read(state: State, hook: Hook) -> Arrival:
    """Work out what the hook sent. This changes nothing, so a refusal costs nothing."""
    base = {"history": state.history, "request": state.view.nodes, None: []}[hook.base]
    pieces = list(hook.messages)
    dropped = _dropped(base, [piece for piece in pieces if isinstance(piece, tuple)])
    arrival = Arrival(base, kept=0)
    if pieces and isinstance(pieces[0], tuple) and pieces[0][0] == 0:
        arrival.kept = pieces[0][1]
        del pieces[0]
    matcher = Matcher(state.log, state.live, _loose(state, hook, dropped))
    ours = log.written_elsewhere(state.session) if hook.continues or not state.history else {}
    _resolve(state, arrival, pieces, matcher, ours)
    if not state.history and len(arrival.unreadable) * 2 > len(arrival.tail):
        raise RefusedError(arrival.unreadable[0])
    return arrival


def _loose(state: State, hook: Hook, dropped: list[Node]) -> list[Node]:
    if hook.continues:
        # The first part looked like a rewind, and what it left out is now coming back.
        return [node for node in state.log.nodes.values() if node.first_item not in state.live]
    return dropped if hook.base else [*state.history, *state.view.nodes]


def _dropped(base: Sequence[Node], runs: list[Run]) -> list[Node]:
    dropped: list[Node] = []
    done = 0
    for start, stop in sorted(runs):
        if not done <= start <= stop <= len(base):
            raise RefusedError(
                f"The run [{start}, {stop}] overlaps another or lies outside the "
                f"{len(base)} messages of the base."
            )
        dropped += base[done:start]
        done = stop
    return [*dropped, *base[done:]]


def _resolve(
    state: State,
    arrival: Arrival,
    pieces: list[Json | Run],
    matcher: Matcher,
    ours: dict[int, Kind],
) -> None:
    session = state.session
    form = FORMATS[session.format]
    follows = _last_item(arrival.base[max(arrival.kept - 8, 0) : arrival.kept], 0)
    for piece in pieces:
        if isinstance(piece, tuple):
            nodes = arrival.base[piece[0] : piece[1]]
        elif known := matcher.match(fingerprint := form.fingerprint(piece), follows=follows):
            nodes = [known]
        else:
            item = state.log.last_id + len(arrival.new) + 1
            new = log.describe(session, piece, item=item, fingerprint=fingerprint, follows=follows)
            if why := new.content.unreadable:
                at = arrival.kept + len(arrival.tail) + 1
                arrival.unreadable += [
                    f"Message {at} is not in the {session.format} format: {why}."
                ]
            new.node.kind = ours.get(fingerprint, new.node.kind)
            arrival.new.append(new)
            nodes = [new.node]
        arrival.tail += nodes
        follows = _last_item(nodes, follows)


def _last_item(nodes: Sequence[Node], otherwise: int) -> int:
    last = next((node for node in reversed(nodes) if node.kind is not Kind.INJECTION), None)
    return last.last_item if last else otherwise


def store(state: State, arrival: Arrival, *, prefix: int | None) -> None:
    """Log the new messages. `prefix` is the hash of the request before them, where we know it."""
    for node, *_ in arrival.new:
        node.prefix = prefix if node.bare else None
        prefix = None if prefix is None else roll(prefix, node)
        state.log.add(node, written=node.kind is Kind.INJECTION)
    log.store(state.session, [new for new in arrival.new if new.node.kind is not Kind.INJECTION])
    if copied := [new for new in arrival.new if new.node.kind is Kind.INJECTION]:
        log.store(state.session, copied, written=True)


def adopt(state: State, arrival: Arrival) -> None:
    base, kept, tail = arrival.base, arrival.kept, arrival.tail
    repeated = len(base) - kept
    appended = tail[repeated:]
    # An item that comes back may wake an edit, so only new ones can simply be appended.
    grew = tail[:repeated] == base[kept:] and len(appended) == len(arrival.new)
    if not grew or (state.history and not base):
        state.replace_history(arrival.nodes)
        return
    if base is state.view.nodes and state.splices:
        state.history, state.splices = base.copy(), []
    if appended:
        state.append(appended)


def set_preamble(state: State, *, system: Any, tools: Any) -> bool:
    """Log a changed system prompt or tool list. Returns whether there was one."""
    session = state.session
    before = (session.system_item, session.tools_item)
    if system is not None:
        message = {"role": "system", "content": system}
        session.system_item = _apart(state, message, Kind.SYSTEM) if system else 0
    if tools is not None:
        session.tools_item = _apart(state, {"tools": tools}, Kind.TOOLS) if tools else 0
    return before != (session.system_item, session.tools_item)


def _apart(state: State, message: Json, kind: Kind) -> int:
    known = state.log.written.get(FORMATS[state.session.format].fingerprint(message))
    return (known or state.write(message, kind)).id
