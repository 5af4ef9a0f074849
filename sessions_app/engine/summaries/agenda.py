"""The goal and the open todos, read from the calls to a harness's own planning tools."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import calls
from ..nodes import Entry, Node
from ..parts import Content, Kind, Part

LIST_TOOLS = frozenset({"todowrite", "writetodos", "updatetodos", "updatetodolist", "updateplan"})
TASK_TOOLS = frozenset({"taskcreate", "taskupdate"})
GOAL_TOOLS = frozenset({"creategoal", "setgoal", "updategoal"})
TOOLS = LIST_TOOLS | TASK_TOOLS | GOAL_TOOLS
CLOSED = frozenset({"completed", "complete", "done", "cancelled", "canceled", "deleted"})
TODO_TEXTS = ("content", "step", "subject", "title")
# DSH's /goal calls no tool. It states the goal, as a JSON string, to begin each round of work.
GOAL_ROUND = re.compile(r'<goal_round>\nObjective: (".*")\n')


def _calls(content: Content) -> list[Part]:
    """A message's calls, where a goal that the harness states counts as one."""
    stated = (GOAL_ROUND.match(part.text) for part in content.of("context"))
    goals = [Part("call", f'{{"objective": {match[1]}}}', "set_goal") for match in stated if match]
    return content.of("call") + goals


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), "")


@dataclass
class Agenda:
    """What a growing branch says of the task. Each message is read once."""

    requests: list[Node] = field(default_factory=list)
    goal: str = ""
    goal_item: int = 0
    _todos: list[dict[str, Any]] = field(default_factory=list)
    _seen: int = 0

    def follow(self, branch: Sequence[Node], read: Callable[[list[Node]], list[Entry]]) -> None:
        new = branch[self._seen :]
        for entry in read([node for node in new if _may_plan(node)]):
            for call in _calls(entry.content):
                self.take(call, item=entry.node.id)
        self.requests += [node for node in new if node.kind is Kind.PERSON]
        self._seen = len(branch)

    def take(self, call: Part, *, item: int = 0) -> None:
        if (key := calls.tool_key(call.name)) not in TOOLS:
            return
        fields = calls.arguments(call)
        listed = fields.get("todos", fields.get("plan"))
        if key in GOAL_TOOLS:
            finished = str(_first(fields, "status", "action")) in CLOSED
            self.goal = "" if finished else str(_first(fields, "objective", "goal")) or self.goal
            self.goal_item = item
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


def _may_plan(node: Node) -> bool:
    return node.kind is Kind.CONTEXT or not TOOLS.isdisjoint(map(calls.tool_key, node.tools))


def open_todos(made: Iterable[Part]) -> list[str]:
    agenda = Agenda()
    for call in made:
        agenda.take(call)
    return agenda.open_todos
