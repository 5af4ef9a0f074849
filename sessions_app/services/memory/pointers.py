"""Giving the model what a harness only points to. Asked again for a file or a skill, a coding agent
answers that the model has it above, and does not know that we have folded it."""

import re
from collections.abc import Iterable, Iterator

from sessions_app.engine import calls
from sessions_app.engine.marks import Opening, defuse
from sessions_app.engine.nodes import Entry, Node
from sessions_app.engine.parts import SKILL, Part

from .. import log
from ..state import State
from . import notices

FILE = re.compile(
    r"(?:File unchanged since last read|Wasted call . file unchanged"
    r"|\[File [^\n]* unchanged since last read)"
)
LOADED = re.compile(r"Skill /?(\S+) (?:is|was) already loaded")
HEADING = "The last result points to {what}, which is no longer above. Here it is again (#{item}):"


def note(state: State, arrived: Iterable[log.New]) -> None:
    """Remember the pointers among new messages, until the next request."""
    for new in arrived:
        parts = new.content.of("result", "context")
        state.pointers += [
            (new.node, p) for p in parts if FILE.match(p.text) or LOADED.match(p.text)
        ]


def settle(state: State) -> bool:
    """Returns whether that changed the view."""
    pointers, state.pointers = state.pointers, []
    changed = False
    for node, pointer in pointers:
        is_newest = state.layout.index.get(node.id, -1) >= _newest_step(state)
        if is_newest and (found := _original(state, node, pointer)) and not _shows(state, *found):
            what = "a skill" if found[1].topic else "a read"
            heading = f"{Opening.NOTICE.header()} {HEADING.format(what=what, item=found[0].id)}"
            changed |= notices.add_content(
                state, found[0].id, f"{heading}\n{defuse(found[1].text)}"
            )
    return changed


def _newest_step(state: State) -> int:
    return next((at for at in reversed(range(len(state.branch))) if state.branch[at].calls), 0)


def _original(state: State, node: Node, pointer: Part) -> tuple[Node, Part] | None:
    earlier = state.branch[: state.layout.index[node.id]][::-1]
    if skill := LOADED.match(pointer.text):
        entries = _read(state, (each for each in earlier if each.instructs))
        found = ((e.node, part) for e in entries for part in e.content.instructions)
        return next((each for each in found if _is_skill(each[1], skill[1])), None)
    caller = next((each for each in earlier if pointer.call_id in each.calls), None)
    return _last_read(state, earlier, caller, pointer.call_id) if caller else None


def _is_skill(part: Part, name: str) -> bool:
    """A plugin's skill is called with the plugin's name before its own."""
    return part.topic in (SKILL + name, SKILL + name.rpartition(":")[2])


def _last_read(
    state: State, earlier: list[Node], caller: Node, call_id: str
) -> tuple[Node, Part] | None:
    """The newest result of an equal call that is not a pointer itself."""
    [call] = [
        c for e in _read(state, [caller]) for c in e.content.of("call") if c.call_id == call_id
    ]
    holders = {result: each for each in earlier for result in each.results}
    for entry in _read(state, (each for each in earlier if call.name in each.tools)):
        for other in entry.content.of("call"):
            if _is_same_read(other, call) and (holder := holders.get(other.call_id)):
                results = next(_read(state, [holder])).content.of("result")
                result = next(part for part in results if part.call_id == other.call_id)
                if not (FILE.match(result.text) or result.failed):
                    return holder, result
    return None


def _is_same_read(one: Part, other: Part) -> bool:
    def asked(call: Part) -> tuple[object, ...]:
        given = calls.arguments(call)
        return call.name, calls.subject(call), given.get("offset") or 1, given.get("limit")

    return asked(one) == asked(other)


def _shows(state: State, node: Node, part: Part) -> bool:
    """Whether the view has that text: in its message, in what stands for that, or in a copy."""
    copies = {b.node for b in state.asides if b.lines[0][:2] == ("content", node.id)}
    if any(each is node or each.id in copies for each in state.view.nodes):
        return True
    covering = (each for each in state.view.nodes if node.id in each.covers)
    return any(part.text.strip() in entry.content.transcript for entry in _read(state, covering))


def _read(state: State, nodes: Iterable[Node]) -> Iterator[Entry]:
    """One at a time, since the wanted one is usually near."""
    return (log.entries(state.session, [node])[0] for node in nodes)
