"""Keeping a fold when the harness rewrites what it covers, and says nothing else by that: it drops
its thinking, moves its reminders, clears old output or lets its oldest messages go."""

from collections.abc import Callable, Sequence

from . import tokens
from .layout import Layout
from .nodes import Node, ids, total_tokens
from .parts import Content, Kind

# A result that is now shorter than this has been cleared.
STUB_CHARS = 200

Read = Callable[[Node], Content]


def _is_landmark(node: Node) -> bool:
    """Reasoning, reminders and system messages come and go."""
    if node.kind is Kind.ASSISTANT:
        return node.tokens > node.reasoning_tokens + tokens.MESSAGE_TOKENS
    return node.kind in (Kind.PERSON, Kind.RESULT)


def _alike(old: Node, new: Node, read: Read) -> bool:
    if (old.kind, [*old.calls], [*old.results]) != (new.kind, [*new.calls], [*new.results]):
        return False
    was, now = read(old), read(new)
    # For another model, pi turns thinking into text.
    thought = "\n".join(part.text for part in was.of("reasoning", "text")).strip()
    results = zip(was.of("result"), now.of("result"), strict=False)
    return (
        now.words in (was.words, thought)
        and was.of("call") == now.of("call")
        and all(_is_same_output(a.text.strip(), b.text.strip()) for a, b in results)
    )


def _is_same_output(old: str, new: str) -> bool:
    return new.startswith(old) or old.startswith(new) or len(new) < STUB_CHARS < len(old)


def places(was: Layout, now: Layout, read: Read) -> dict[Node, int]:
    """Where each landmark of the old branch stands in the new one, if it or its like does."""
    found, place = {}, 0
    for old in filter(_is_landmark, was.branch):
        while place < len(now.branch) and not _is_landmark(now.branch[place]):
            place += 1
        candidate = next((n for n in now.branch[place : place + 1] if n.id not in was.index), None)
        if old.id in now.index or (candidate and _alike(old, candidate, read)):
            found[old] = now.index.get(old.id, place)
            place = found[old] + 1
    return found


def items(fold: Node, was: Layout, now: Layout, found: dict[Node, int]) -> Sequence[int] | None:
    """What this fold of the old branch covers in the new one. None if words have changed."""
    landmarks = [node for item in fold.covers if _is_landmark(node := now.log[item])]
    lost = next((at for at, node in enumerate(landmarks) if node in found), None)
    if lost is None or not all(node in found for node in landmarks[lost:]):
        return None
    span = now.snap(range(found[landmarks[lost]], found[landmarks[-1]] + 1))
    covered = now.branch[span.start : span.stop]
    before = next(filter(_is_landmark, reversed(now.branch[: span.start])), None)
    was_edited = lost and before and before.id not in was.index
    if was_edited or sum(map(_is_landmark, covered)) != len(landmarks) - lost:
        return None
    is_lasting = any(node.lasting for node in covered)
    return ids(covered) if total_tokens(covered) > fold.tokens and not is_lasting else None


def trimmed(trim: Node, successor: Node | None) -> Sequence[int] | None:
    """What this trim covers now. None if that is shorter already, or has gained instructions."""
    is_result = successor and successor.kind is Kind.RESULT and not successor.instructs
    return [successor.id] if successor and is_result and successor.tokens > trim.tokens else None
