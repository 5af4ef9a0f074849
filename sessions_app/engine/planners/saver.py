"""When the saver digests old steps. Editing costs the cache from the first change on, so it waits
until the cache reads paid for stale text exceed that cost, and then edits in one batch."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .. import calls, pairing
from ..cost import Prices
from ..nodes import Node, total_tokens
from ..parts import Kind, Part
from ..rounds import Round
from . import folding

# The share of a step that its digest saves, for deciding before it is written.
EXPECTED_SAVING = 0.7
LONGEST_RUN = 30
LONGEST_PLAY = 30
STILL_NAMED = 2


class Use(NamedTuple):
    """The files in one message's calls."""

    named: Collection[str]
    read: Collection[str]


class Unit(NamedTuple):
    """A round, by its nodes alone."""

    span: range
    tokens: int
    age: int  # replies since
    foldable: bool


def use_of(made: Sequence[Part]) -> Use:
    named = {name for call in made for name in calls.files(call)}
    return Use(named, set(filter(None, map(calls.source_read, made))))


def units(nodes: Sequence[Node], *, spared: Collection[int] = ()) -> list[Unit]:
    found, age = [], 0
    for span in pairing.rounds_back(nodes):
        own = nodes[span.start : span.stop]
        tools = [tool for node in own for tool in node.tools]
        kept = any(
            node.kind is Kind.PERSON or node.instructs or node.lasting or node.item in spared
            for node in own
        )
        foldable = bool(tools) and not kept and not any(map(calls.instructs, tools))
        found.append(Unit(span, total_tokens(own), age, foldable))
        age += own[0].kind is Kind.ASSISTANT
    return found[::-1]


def worth_it(steps: Sequence[Unit], *, young: int, prices: Prices, least: int) -> bool:
    """Whether to digest the steps that are `young` replies old or more."""
    old = [step for step in steps if step.foldable and step.age >= young]
    saving = EXPECTED_SAVING * sum(step.tokens for step in old)
    if not old or saving < least:
        return False
    paid = prices.read * EXPECTED_SAVING * sum(step.tokens * (step.age - young) for step in old)
    # The newest step has not been cached yet.
    cached = sum(step.tokens for step in steps[:-1] if step.span.start >= old[0].span.start)
    return paid > prices.of_break(cached - saving)


def in_play(uses: Sequence[tuple[int, Use]], *, fresh: int) -> int:
    """The age of the oldest read that the model may be about to quote: a `fresh` one, or one of a
    file that it has come back to just now. `uses` go with their ages, oldest first."""
    last_named = {name: age for age, use in uses for name in use.named}
    for age, use in uses:
        returned = any(last_named[name] < min(age, STILL_NAMED) for name in use.read)
        if use.read and age < LONGEST_PLAY and (age < fresh or returned):
            return age
    return -1


def runs(steps: Sequence[Round], chosen: Collection[int]) -> Iterator[list[Round]]:
    """Neighbouring steps among those that start at the `chosen` positions."""
    run: list[Round] = []
    passing = folding.recurring([entry.node for step in steps for entry in step.entries])
    for step in steps:
        if run and step.entries[0].node in passing:
            run.append(step)
            continue
        ours = step.entries[0].node.kind is Kind.INJECTION
        if run and not ours and (step.span.start not in chosen or len(run) >= LONGEST_RUN):
            yield run
            run = []
        if step.span.start in chosen:
            run.append(step)
    if run:
        yield run
