"""A system prompt that changes at every step, as one with the time in it does. Laying the whole
history out anew would give the same view, at the cost of its length."""

from collections.abc import Sequence

from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.view import View

from ..state import State
from .arrival import Arrival


def follow_apart(state: State, was: Sequence[Node], *, new: Sequence[Node]) -> bool:
    """`was` is the preamble before the step. Returns whether the view could follow the change."""
    # Reasoning may be bound to one that it has had before.
    if not set(new).intersection(state.preamble) or state.view.has_bound_reasoning:
        return False
    _move(state, _start(was, []), _start(state.preamble, []))
    return True


def follow_first(state: State, arrival: Arrival) -> bool:
    """The same where it is one of the first messages. The arrival then only adds to its base."""
    base, place, tail = arrival.base, arrival.kept, arrival.tail
    if not (place < len(base) - 1 and arrival.new and tail[0] is arrival.new[0].node):
        return False
    old, new = base[: place + 1], [*base[:place], tail[0]]
    lists = (state.history, state.branch, state.view.nodes, state.request)
    if not (
        all(map(_is_plain_prompt, [*old, tail[0]])) and all(n[: len(old)] == old for n in lists)
    ):
        return False
    added = len(tail) - (len(base) - place)
    only_adds = tail[1 : len(base) - place] == base[place + 1 :] and added == len(arrival.new) - 1
    is_anchor = any(block.anchor == old[-1].id for block in state.blocks + state.asides)
    if not only_adds or is_anchor or state.view.has_bound_reasoning:
        return False
    was_request = base is state.request
    state.history, state.request = (new + n[len(new) :] for n in (state.history, state.request))
    state.layout.swap(place, tail[0])
    _move(state, _start(state.preamble, old), _start(state.preamble, new))
    arrival.base = state.request if was_request else state.history
    arrival.new = arrival.new[1:]
    return True


def _is_plain_prompt(node: Node) -> bool:
    return node.kind is Kind.SYSTEM and not (node.instructs or node.media_bytes or node.results)


def _start(preamble: Sequence[Node], messages: Sequence[Node]) -> View:
    start = View().count_apart(preamble)
    start.extend(messages)
    return start


def _move(state: State, was: View, now: View) -> None:
    state.view, state.renders = state.view.behind(was, now), state.renders + 1
    state.checks.injection |= state.settings.injection_place == "system"
