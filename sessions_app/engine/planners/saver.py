"""When the saver digests old steps. Editing costs the cache from the first change on, so it waits
until the cache reads paid for stale text exceed that cost, and then edits in one batch."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .. import calls, pairing
from ..cost import Prices
from ..nodes import Node, total_tokens
from ..parts import Content, Kind
from ..rounds import Round
from . import folding

# The share of a step that its digest saves, for deciding before it is written.
EXPECTED_SAVING = 0.7
LONGEST_RUN = 30
LONGEST_PLAY = 30
# Ages, in replies: up to which the guard keeps a step, and from which a digest is made brief.
GUARD_KEEPS, LONG_AGO = 10, 30
STILL_CHANGING = 3
# The file of a hit in a search, or of a part of a diff.
LISTED = re.compile(r"^(?:\+\+\+ \S*?([\w.-]+)$|\S{0,200}?([\w.-]{1,80}):\d+:)", re.MULTILINE)


class Use(NamedTuple):
    """The files in one message."""

    named: Collection[str]
    read: Collection[str]
    changed: Collection[str]
    listed: Collection[str]  # by a result


class Unit(NamedTuple):
    """A round, by its nodes alone."""

    span: range
    tokens: int
    age: int  # replies since
    foldable: bool


def use_of(content: Content) -> Use:
    made = content.of("call")
    return Use(
        named={name for call in made for name in calls.files(call)},
        read=set(filter(None, map(calls.source_read, made))),
        changed={name for call in made if calls.changed_files(call) for name in calls.files(call)},
        listed={a or b for result in content.of("result") for a, b in LISTED.findall(result.text)},
    )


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


def worth_it(steps: Sequence[Unit], *, young: int, prices: Prices | None, least: int) -> bool:
    """Whether to digest the steps that are `young` replies old or more. Without `prices`,
    the cache is lost anyway."""
    old = [step for step in steps if step.foldable and step.age >= young]
    saving = EXPECTED_SAVING * sum(step.tokens for step in old)
    if not old or saving < least:
        return False
    if prices is None:
        return True
    paid = prices.read * EXPECTED_SAVING * sum(step.tokens * (step.age - young) for step in old)
    # The newest step has not been cached yet.
    cached = sum(step.tokens for step in steps[:-1] if step.span.start >= old[0].span.start)
    return paid > prices.of_break(cached - saving)


def in_play(uses: Sequence[tuple[int, Use]], *, fresh: int) -> int:
    """The age of the oldest output that the model may be about to quote: a `fresh` read, one of a
    file that it has just come back to, or a search or diff whose files it is changing. `uses` go
    with their ages, oldest first."""
    just_named = {name for age, use in uses if not age for name in use.named}
    changing = {name for age, use in uses if age < STILL_CHANGING for name in use.changed}
    for age, use in uses:
        is_needed = not (just_named.isdisjoint(use.read) and changing.isdisjoint(use.listed))
        if age < LONGEST_PLAY and (is_needed or (use.read and age < fresh)):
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
