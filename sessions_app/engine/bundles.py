"""From the view to the request. Where a message of our own is not allowed, or does harm, a
neighbouring message carries our text; the two travel as one *bundle*."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .nodes import Node, unbundled
from .parts import Kind


class Manners(NamedTuple):
    """What a provider asks of the order of messages."""

    carries: bool = False  # text after a result ends the model's turn, or drops its reasoning
    alternates: bool = False  # calls and results aside, user and assistant must take turns
    defers_system: bool = False  # a system message must come just before a reply, or last


class Bundle(NamedTuple):
    parts: tuple[Node, ...]
    as_reply: bool = False  # it stands in the assistant's role


def is_ours(node: Node) -> bool:
    is_summary = node.kind is Kind.SUMMARY and bool(node.covers) and not node.imposed
    return is_summary or node.kind is Kind.INJECTION


def _is_system(node: Node) -> bool:
    return node.kind is Kind.SYSTEM or (node.kind is Kind.INJECTION and node.instructs)


def _is_result(node: Node | None) -> bool:
    return node is not None and bool(node.results)


def _is_user(node: Node | None) -> bool:
    if node is None or node.kind is Kind.ASSISTANT or _is_system(node):
        return False
    return not (node.results or node.lasting)


def arrange(view: Sequence[Node], manners: Manners) -> list[Node | Bundle]:
    """The messages of the request."""
    nodes = _with_system_deferred(view) if manners.defers_system else view
    arranged: list[Node | Bundle] = []
    done = 0
    for run in _runs(nodes) if manners.carries else ():
        arranged += nodes[done : run.start]
        before = arranged.pop() if arranged else None
        after = nodes[run.stop] if run.stop < len(nodes) else None
        placed, takes_after = _place(before, nodes[run.start : run.stop], after, manners)
        arranged += [b.parts[0] if len(b.parts) == 1 and not b.as_reply else b for b in placed]
        done = run.stop + takes_after
    return [*arranged, *nodes[done:]]


def _runs(nodes: Sequence[Node]) -> list[range]:
    """The positions of neighbouring messages of ours. One in the system role stands alone."""
    runs: list[range] = []
    for at in (at for at, node in enumerate(nodes) if is_ours(node)):
        joins = runs and runs[-1].stop == at and not any(map(_is_system, nodes[at - 1 : at + 1]))
        runs.append(range(runs.pop().start if joins else at, at + 1))
    return runs


def _place(
    before: Node | Bundle | None, ours: Sequence[Node], after: Node | None, manners: Manners
) -> tuple[list[Bundle], bool]:
    """Bundle a run of ours with the message before it. Also returns whether it takes the next."""
    host = before.parts if isinstance(before, Bundle) else (before,) if before else ()
    last = host[-1] if host else None
    folds = [at for at, node in enumerate(ours) if node.kind is Kind.SUMMARY]
    leading = (folds[0] if folds else len(ours)) if _is_result(last) else 0
    if _is_system(ours[0]):
        joins = manners.alternates and last is not None and _is_system(last)
        groups, takes = [(*host, *ours)] if joins else [host, ours], False
    elif not manners.alternates:
        groups, takes = [(*host, *ours[:leading]), *([node] for node in ours[leading:])], False
    elif _is_result(last) and folds and after and _is_user(after):
        # The fold has taken the reply that ended the turn, so its summary is that reply.
        reply = Bundle(tuple(ours[leading : folds[-1] + 1]), as_reply=True)
        rest = Bundle((*ours[folds[-1] + 1 :], after))
        return [Bundle((*host, *ours[:leading])), reply, rest], True
    else:
        backwards = _is_result(last) or _is_user(last)
        takes = _is_user(after) and (bool(folds) or not backwards)
        ours = [*ours, after] if takes and after else ours
        groups = [(*host, *ours)] if backwards else [host, ours]
    return [Bundle(tuple(group)) for group in groups if group], takes


def _with_system_deferred(view: Sequence[Node]) -> list[Node]:
    """A system message that we have parted from its reply moves down to the next one."""
    nodes: list[Node] = []
    waiting: list[Node] = []
    for node in view:
        if is_ours(node):
            waiting += _pop_system(nodes)
        elif waiting and node.kind in (Kind.ASSISTANT, Kind.SYSTEM):
            nodes, waiting = nodes + waiting, []
        nodes.append(node)
    return nodes + waiting


def _pop_system(nodes: list[Node]) -> list[Node]:
    start = len(nodes)
    while start and nodes[start - 1].kind is Kind.SYSTEM:
        start -= 1
    popped = nodes[start:] if start else []
    del nodes[len(nodes) - len(popped) :]
    return popped


def in_view_order(history: Sequence[Node], log: Mapping[int, Node]) -> Iterator[Node]:
    """A history that was a request of ours, with the deferred system messages back in place."""
    nodes = unbundled(history)
    later = {node for node in nodes if node.kind is Kind.SYSTEM}
    moved: set[Node] = set()
    for node in nodes:
        later.discard(node)
        if later and node.kind is Kind.SUMMARY and node.covers:
            ahead, first = list[Node](), log[node.first_item]
            while (first := log.get(first.follows, node)) in later and first not in moved:
                ahead.insert(0, first)
                moved.add(first)
            yield from ahead
        if node not in moved:
            yield node
