"""What a branch says of the task: the words to carry over, the goal and the open todos."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from sys import getsizeof
from typing import Any

from .. import calls
from ..marks import Speaker
from ..nodes import Entry, Node, Reader
from ..parts import SKILL, Content, Kind, Part
from . import quotes
from .quotes import Quote, Voice

LIST_TOOLS = frozenset({"todowrite", "writetodos", "updatetodos", "updatetodolist", "updateplan"})
TASK_TOOLS = frozenset({"taskcreate", "taskupdate"})
GOAL_TOOLS = frozenset({"creategoal", "setgoal", "updategoal"})
TOOLS = LIST_TOOLS | TASK_TOOLS | GOAL_TOOLS
CLOSED = frozenset({"completed", "complete", "done", "cancelled", "canceled", "deleted", "clear"})
TODO_TEXTS = ("content", "step", "subject", "title")
# DSH's /goal calls no tool. It states the goal, as a JSON string, to begin each round of work.
GOAL_ROUND = re.compile(r'<goal_round>\nObjective: (".*")\n')
AT_ONCE = 1000  # messages in memory


def _calls(content: Content) -> list[Part]:
    """A message's calls, where a goal that the harness states counts as one."""
    stated = (GOAL_ROUND.match(part.text) for part in content.of("context"))
    goals = [Part("call", f'{{"objective": {match[1]}}}', "set_goal") for match in stated if match]
    if any(part.text.startswith("<goal_complete>") for part in content.of("context")):
        goals.append(Part("call", '{"status": "complete"}', "update_goal"))
    return content.of("call") + goals


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), "")


@dataclass
class Agenda:
    """It follows a growing branch, and reads each message once. Its numbers are places."""

    requests: list[int] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)
    goal: str = ""
    goal_at: int = 0
    todos_at: int = 0  # where the list was last written whole, or begun
    todos_changed_at: int = 0
    seen: int = 0
    size: int = 0  # of its quotes, in bytes
    _todos: list[dict[str, Any]] = field(default_factory=list)
    _asked: dict[str, Part] = field(default_factory=dict)  # by id, the calls that instruct
    _launched: tuple[int, str] = (-2, "")  # where a skill was last announced, and its name

    def follow(self, branch: Sequence[Node], read: Reader) -> Agenda:
        places, waiting = [], set(self._asked)
        for place, node in enumerate(branch[self.seen :], self.seen):
            if node.tools and any(map(calls.instructs, node.tools)):
                waiting.update(node.calls)
            elif not (_may_matter(node) or not waiting.isdisjoint(node.results)):
                continue
            places.append(place)
        known = len(self.quotes)
        for start in range(0, len(places), AT_ONCE):
            batch = places[start : start + AT_ONCE]
            for place, entry in zip(batch, read([branch[place] for place in batch]), strict=True):
                self._read(entry, place)
        self.size += sum(getsizeof(quote) + getsizeof(quote.text) for quote in self.quotes[known:])
        self.seen = len(branch)
        return self

    def _read(self, entry: Entry, place: int) -> None:
        node, content = entry.node, entry.content
        if node.kind is Kind.PERSON and not node.results:
            self.requests.append(place)
        if node.kind not in (Kind.ASSISTANT, Kind.SUMMARY) or content.instructions:
            self.quotes += quotes.of_entry(entry, place, self._asked)
            self._take_skill(entry, place)
        for call_id in node.results:
            self._asked.pop(call_id, None)
        for call in _calls(content):
            self.take(call, place=place)
            if calls.instructs(call.name):
                self._asked[call.call_id] = call

    def _take_skill(self, entry: Entry, place: int) -> None:
        """In a log of Claude Code's, a skill's text is a message of its own after its launch."""
        (at, name), item, text = self._launched, entry.node.id, entry.content.words
        if entry.node.kind is Kind.CONTEXT and text and place == at + 1:
            self.quotes.append(
                Quote(place, item, Voice.SKILL, Speaker.HARNESS.at(item), text, SKILL + name)
            )
        elif launched := next(
            filter(None, (part.announced_skill for part in entry.content.parts)), ""
        ):
            self._launched = place, launched

    def take(self, call: Part, *, place: int = 0) -> None:
        if (key := calls.tool_key(call.name)) not in TOOLS:
            return
        fields = calls.arguments(call)
        listed = fields.get("todos", fields.get("plan"))
        if key not in GOAL_TOOLS:
            self.todos_at = place if key in LIST_TOOLS or not self.open_todos else self.todos_at
            self.todos_changed_at = place
        if key in GOAL_TOOLS:
            finished = str(_first(fields, "status", "action")) in CLOSED
            self.goal = "" if finished else str(_first(fields, "objective", "goal")) or self.goal
            self.goal_at = place if _first(fields, "objective", "goal") else self.goal_at
        elif key in LIST_TOOLS and isinstance(listed, list):
            self._todos = [todo if isinstance(todo, dict) else {"content": todo} for todo in listed]
        elif key == "taskcreate":
            self._todos.append(fields)
        elif key == "taskupdate":
            # Such tasks are numbered from 1, in the order that they were created.
            for number, todo in enumerate(self._todos, 1):
                if str(number) == str(fields.get("taskId")):
                    todo.update(fields)

    @property
    def open_todos(self) -> list[str]:
        return [
            f"- [{todo.get('status', 'pending')}] {_first(todo, *TODO_TEXTS)}"
            for todo in self._todos
            if str(todo.get("status")) not in CLOSED
        ]


def _may_matter(node: Node) -> bool:
    said = node.kind in (Kind.PERSON, Kind.CONTEXT) or node.instructs
    return said or not TOOLS.isdisjoint(map(calls.tool_key, node.tools))


def open_todos(made: Iterable[Part]) -> list[str]:
    agenda = Agenda()
    for call in made:
        agenda.take(call)
    return agenda.open_todos
