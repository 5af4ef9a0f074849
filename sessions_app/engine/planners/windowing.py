"""Planners for a full window: where to cut, and which results to clip if that is not enough."""

from collections.abc import Sequence

from .. import pairing, tokens
from ..nodes import Entry, Node, total_tokens
from ..parts import Kind, Part
from ..text import clip_middle

Texts = dict[str, str]  # by call id, the shorter text of each result


def cut(view: Sequence[Node], *, keep: int, least_nodes: int = 1) -> int:
    """Where the kept tail starts: whole steps within `keep` tokens, at a turn's start if that
    keeps a fair part of them, and never less than the newest step or `least_nodes` messages."""
    start, kept, count = len(view), 0, 0
    turn_start = None
    for step in pairing.rounds_back(view):
        nodes = view[step.start : step.stop]
        if count >= least_nodes and kept + total_tokens(nodes) > keep:
            break
        start, kept = step.start, kept + total_tokens(nodes)
        count += sum(node.kind not in (Kind.INJECTION, Kind.CONTEXT) for node in nodes)
        if nodes[0].kind is Kind.PERSON and count >= least_nodes and kept >= keep / 3:
            turn_start = start
    return start if turn_start is None else turn_start


def clips(entries: Sequence[Entry], *, excess: int, least_chars: int) -> dict[Node, Texts]:
    """Cut the largest results down to one size, just far enough to shed `excess` tokens."""
    results = [(entry.node, part) for entry in entries for part in entry.content.of("result")]
    results = [(node, part) for node, part in results if len(part.text) > least_chars]
    level = tokens.level([tokens.of_text(part.text) for _, part in results], excess)
    planned: dict[Node, Texts] = {}
    for node, part in results:
        if text := _clipped(part, level, least_chars, item=node.first_item):
            planned.setdefault(node, {})[part.call_id] = text
    return planned


def _clipped(result: Part, level: int, least_chars: int, *, item: int) -> str | None:
    chars = max(len(result.text) * level // tokens.of_text(result.text), least_chars) - 100
    text = clip_middle(result.text, head=chars * 2 // 3, tail=chars // 3, item=item)
    return text if len(text) + 100 < len(result.text) else None
