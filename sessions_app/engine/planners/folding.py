"""Planners for the person's own folds: a chosen range, or the oldest useful one."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import dropwhile, pairwise

from .. import pairing
from ..nodes import Node, total_tokens
from ..parts import Kind

# Compact keeps this share of the view, so that the model still has its recent work.
KEPT_SHARE = 0.3
RECURRING, MOST_VOLATILE = 4, 3


def stays(node: Node) -> bool:
    return node.kind is Kind.SYSTEM or node.lasting


def recurring(view: Sequence[Node]) -> set[Node]:
    """The system messages that a harness sends again and again, but for the newest of each."""
    alike = defaultdict[int, list[Node]](list)
    for node in dropwhile(lambda node: node.kind is Kind.SYSTEM, view):
        if node.kind is Kind.SYSTEM:
            alike[node.wording or node.fingerprint].append(node)
    return {node for nodes in alike.values() if len(nodes) >= RECURRING for node in nodes[:-1]}


def volatile(view: Sequence[Node]) -> set[int]:
    """The few old messages that the harness has just rewritten, as it would to stamp the time
    into one. It will do so again, and a fold over them would not hold."""
    replies = [node.item for node in view if node.kind is Kind.ASSISTANT][-2:]
    items = [node for node in view if node.kind is not Kind.INJECTION]
    rewritten = {
        node.item
        for node, following in pairwise(items)
        if not node.covers and node.item > max(following.first_item, min(replies, default=0))
    }
    return rewritten if len(rewritten) <= MOST_VOLATILE else set()


def around_protected(
    view: Sequence[Node], wanted: range, *, spared: Collection[int] = ()
) -> list[range]:
    """Split a range of whole steps around what stays, the newest request and `spared`."""
    requests, passing = pairing.newest_requests(view), recurring(view)
    spans: list[range] = []
    for step in pairing.rounds(view):
        protected = any(
            i in requests or view[i].item in spared or (stays(view[i]) and view[i] not in passing)
            for i in step
        )
        if step.start not in wanted or protected:
            continue
        if spans and spans[-1].stop == step.start:
            spans[-1] = range(spans[-1].start, step.stop)
        else:
            spans.append(step)
    return [span for span in spans if any(view[i].kind is not Kind.INJECTION for i in span)]


def oldest_useful(view: Sequence[Node], *, busy: Collection[int] = ()) -> range | None:
    """From the oldest message not yet folded up to the recent work, ending with a turn if one
    ends in its second half. `busy` are the nodes that queued folds will take."""
    passed = (Kind.SYSTEM, Kind.SUMMARY, Kind.INJECTION)
    behind = max((i + 1 for i, node in enumerate(view) if node.id in busy), default=0)
    start = next((i for i in range(behind, len(view)) if view[i].kind not in passed), len(view))
    budget = total_tokens(view[start:]) * (1 - KEPT_SHARE)
    stop = turn_stop = start
    used = 0
    for step in [step for step in pairing.rounds(view) if step.stop > start][:-1]:
        # A step that straddles the mark is taken: it is often the very output that fills the view.
        if used >= budget:
            break
        used += total_tokens(view[step.start : step.stop])
        stop = step.stop
        if view[stop].kind in (Kind.PERSON, Kind.INJECTION) and used >= budget / 2:
            turn_stop = stop
    return range(start, turn_stop if turn_stop > start else stop) or None
