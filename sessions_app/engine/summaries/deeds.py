"""What the agent did, one line for each call: what it ran, what it changed, what still fails."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from .. import calls, rounds
from ..nodes import Entry
from ..rounds import NO_RESULT, Exchange
from ..text import gist
from . import agenda

# Their effect is told elsewhere, or has passed.
BOOKKEEPING = agenda.TOOLS | {"toolsearch", "updatenotes", "newcontext"}
# Codex gives a long command's output to later polls.
STILL_RUNNING = re.compile(r"Process running with session ID (\d+)")
PREPARATION = re.compile(r"\A(?:\w*sh -l?c ['\"]?|cd \S+ (?:&&|;) |[A-Z_]+=\S+ |timeout \d+ )*")
PROGRAM = re.compile(r"[^\s|;&<>]+(?: [a-z][\w:-]*(?![^\s|;&]))*")
COMMAND_END = re.compile(r"[|;\n]|&&|\d?>|<<")
IMMATERIAL = frozenset({"-q", "-v", "-vv", "-x", "-s", ".", "./..."})
FOLDER = re.compile(r"(?<![\w.:/])(?:/[\w.@-]+){2,}(?=/)")


class Action(NamedTuple):
    """Equal for two tries at one thing, such as two runs of the same tests."""

    program: str
    arguments: frozenset[str]

    def includes(self, other: Action) -> bool:
        """A run with fewer arguments selects less, and so tries more."""
        return self.program == other.program and self.arguments <= other.arguments


@dataclass
class Deed:
    exchange: Exchange
    place: int  # its call's
    mended: bool = False  # a later run of the same worked

    @cached_property
    def problem(self) -> str:
        return calls.problem(self.exchange.call, self.exchange.result)

    @cached_property
    def files(self) -> list[str]:
        return calls.changed_files(self.exchange.call)

    @cached_property
    def action(self) -> Action:
        call = self.exchange.call
        if not (command := PREPARATION.sub("", calls.command(call))):
            return Action(f"{call.name} {self.files or calls.short_target(call)}", frozenset())
        program = PROGRAM.match(command)
        given = COMMAND_END.split(command[program.end() if program else 0 :], maxsplit=1)[0]
        return Action(program[0] if program else "", frozenset(given.split()) - IMMATERIAL)

    @property
    def line(self) -> str:
        call, result = self.exchange.call, self.exchange.result
        target = gist(", ".join(self.files), 200) if calls.writes(call.name) else ""
        head = f"- {gist(call.name, 80)} {target or calls.target(call)}".rstrip()
        if result is NO_RESULT:
            outcome = "no result"
        elif self.mended:
            outcome = "failed, and worked later"
        else:
            outcome = calls.outcome(call, result) or _change(self.exchange)
        return f"{head}{f' → {outcome}' if outcome else ''} (#{self.exchange.item})"


def _change(exchange: Exchange) -> str:
    """The start of what an edit put there, without the lines that were there before."""
    given = calls.fields(exchange.call)
    old = "\n".join(text for key, text in given if key.lower().startswith("old")).split("\n")
    new = [
        line for text in calls.written(exchange.call, context=False) for line in text.split("\n")
    ]
    added = [line for line in new if line.strip() and line not in old]
    if not added:
        gone = [line for line in old if line.strip() and line not in new]
        return f"removed `{gist(' '.join(gone), 100)}`" if gone else ""
    more = f" ({len(added)} lines)" if len(added) > 2 else ""
    return f"wrote `{gist(' '.join(added[:8]), 120)}`{more}"


def of(entries: Sequence[Entry], places: Sequence[int]) -> list[Deed]:
    """The calls in these entries, which stand at these places, oldest first."""
    place_of = {entry.node: place for entry, place in zip(entries, places, strict=True)}
    deeds: list[Deed] = []
    running: dict[str, Deed] = {}
    for exchange in rounds.paired(entries):
        name = exchange.call.name
        polled = name == "write_stdin" and running.get(
            str(calls.arguments(exchange.call).get("session_id"))
        )
        if polled:
            polled.exchange = replace(exchange, call=polled.exchange.call)
        elif calls.tool_key(name) not in BOOKKEEPING and not calls.asks(name):
            deeds.append(Deed(exchange, place_of[exchange.caller]))
            if started := STILL_RUNNING.search(exchange.result.text[: calls.HEADER_CHARS]):
                running[started[1]] = deeds[-1]
    _mark_mended(deeds)
    return deeds


def _mark_mended(deeds: Sequence[Deed]) -> None:
    worked: set[Action] = set()
    for deed in reversed(deeds):
        if deed.problem:
            deed.mended = any(action.includes(deed.action) for action in worked)
        elif deed.exchange.result is not NO_RESULT:
            worked.add(deed.action)


def still_failing(deeds: Sequence[Deed]) -> list[Deed]:
    """The last try at each thing that has not worked since. A search that found nothing is none."""
    last = {deed.action: deed for deed in deeds}.values()
    failed = (deed for deed in last if deed.problem and not deed.mended)
    worthy = (deed for deed in failed if not calls.only_looks(deed.exchange.call))
    return sorted(worthy, key=lambda deed: deed.place)


def changed_files(deeds: Iterable[Deed]) -> list[str]:
    """A line for each, the most recently changed last."""
    changes: dict[str, list[Deed]] = {}
    for deed in deeds:
        for path in deed.files if deed.files and not deed.problem else ():
            changes[path] = [*changes.pop(path, []), deed]
    return [f"- {gist(path, 200)}: {_history(made)}" for path, made in changes.items()]


def _history(changes: Sequence[Deed]) -> str:
    times = f"{len(changes)} changes, the last" if len(changes) > 1 else "changed"
    return f"{times} in #{changes[-1].exchange.caller.item}"


def root(deeds: Sequence[Deed]) -> str:
    """The deepest folder that holds most of the paths, so that it need be said only once."""
    targets = (" ".join(deed.files) or calls.target(deed.exchange.call) for deed in deeds)
    folders = [PurePosixPath(found) for target in targets for found in FOLDER.findall(target)]
    counts = Counter(parent for folder in folders for parent in [folder, *folder.parents])
    usual = [folder for folder, count in counts.items() if count >= max(len(folders) * 0.8, 3)]
    deepest = max(usual, key=lambda folder: len(folder.parts), default=PurePosixPath())
    return f"{deepest}/" if len(deepest.parts) > 3 else ""
