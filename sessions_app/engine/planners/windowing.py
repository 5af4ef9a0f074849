"""Planners for a full window: where to cut, which results to clip, and which attachments go."""

from collections.abc import Collection, Sequence

from .. import pairing, tokens
from ..nodes import Entry, Node, total_tokens
from ..parts import Kind, Part
from ..text import clip_middle
from ..view import View

# Claude takes 100 images in a 200,000 window, and Gemini and Bedrock 20 MB.
MOST_IMAGES, MOST_BYTES = 90, 18_000_000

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


def is_laden(view: View) -> bool:
    return view.images > MOST_IMAGES or view.media_bytes > MOST_BYTES


def to_unload(view: View, *, images: int, size: int, spared: Collection[int]) -> list[Node]:
    """The messages that must lose their attachments for this many images and bytes to be left:
    the oldest first, the person's after the tools', and the spared and the newest last."""
    newest = next(pairing.rounds_back(view.nodes), range(0))
    laden = [(at, n) for at, n in enumerate(view.nodes) if n.media_bytes]
    laden.sort(key=lambda e: (e[0] in newest, e[1].item in spared, e[1].kind is Kind.PERSON))
    images, size, chosen = view.images - images, view.media_bytes - size, []
    for at, node in laden:
        # These go only if the request would otherwise be refused.
        is_precious = at in newest or node.item in spared
        over_images = images - (MOST_IMAGES // 2 if is_precious else 0)
        over_size = size - (MOST_BYTES // 2 if is_precious else 0)
        if node.kind is not Kind.ASSISTANT and (over_size > 0 or (over_images > 0 and node.images)):
            chosen.append(node)
            images, size = images - node.images, size - node.media_bytes
    return chosen
