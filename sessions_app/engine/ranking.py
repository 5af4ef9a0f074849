"""Reordering a list that the person may be seeing only part of."""

from collections.abc import Sequence
from difflib import SequenceMatcher


def move(order: Sequence[int], moved: int, *, neighbour: int, after: bool) -> list[int]:
    if moved == neighbour:
        return list(order)
    rest = [entry for entry in order if entry != moved]
    rest.insert(rest.index(neighbour) + after, moved)
    return rest


def reorder(order: Sequence[int], wanted: Sequence[int]) -> tuple[list[int], set[int]]:
    """Put `wanted` in that order with the fewest moves. Also returns the entries that moved."""
    if len(wanted) == 1:
        return move(order, wanted[0], neighbour=order[0], after=False), set(wanted)
    listed = set(wanted)
    current = [entry for entry in order if entry in listed]
    matches = SequenceMatcher(a=current, b=wanted, autojunk=False).get_matching_blocks()
    still = [entry for _, start, size in matches for entry in wanted[start : start + size]]
    moved, result = listed.difference(still), list(order)
    for position, entry in enumerate(wanted):
        if entry in moved:
            neighbour = wanted[position - 1] if position else still[0]
            result = move(result, entry, neighbour=neighbour, after=position > 0)
    return result, moved
