"""The goal and the open todos, read from the calls to a harness's own planning tools."""

import json
import re
from collections.abc import Iterable
from typing import Any

from .parts import Content, Part

LIST_TOOLS = frozenset({"todowrite", "writetodos", "updatetodos", "updatetodolist", "updateplan"})
TASK_TOOLS = frozenset({"taskcreate", "taskupdate"})
GOAL_TOOLS = frozenset({"creategoal", "setgoal", "updategoal"})
TOOLS = LIST_TOOLS | TASK_TOOLS | GOAL_TOOLS
CLOSED = frozenset({"completed", "complete", "done", "cancelled", "canceled", "deleted"})
# DSH's /goal calls no tool. It states the goal, as a JSON string, to begin each round of work.
GOAL_ROUND = re.compile(r'<goal_round>\nObjective: (".*")\n')


def calls(content: Content) -> list[Part]:
    """A message's calls, where a goal that the harness states counts as one."""
    stated = (GOAL_ROUND.match(part.text) for part in content.of("context"))
    goals = [Part("call", f'{{"objective": {match[1]}}}', "set_goal") for match in stated if match]
    return content.of("call") + goals


def tool_key(name: str) -> str:
    """`TodoWrite`, `todo_write` and `todo-write` are one tool."""
    return re.sub(r"[_\-\s]", "", name).lower()


def arguments(call: Part) -> dict[str, Any]:
    try:
        parsed = json.loads(call.text)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name)), "")


def goal(calls: Iterable[Part]) -> str:
    current = ""
    for fields in (arguments(call) for call in calls if tool_key(call.name) in GOAL_TOOLS):
        finished = str(_first(fields, "status", "action")) in CLOSED
        current = "" if finished else str(_first(fields, "objective", "goal")) or current
    return current


def open_todos(calls: Iterable[Part]) -> list[str]:
    todos: list[dict[str, Any]] = []
    for call in calls:
        key, fields = tool_key(call.name), arguments(call)
        listed = fields.get("todos", fields.get("plan"))
        if key in LIST_TOOLS and isinstance(listed, list):
            todos = [todo if isinstance(todo, dict) else {"content": todo} for todo in listed]
        elif key == "taskcreate":
            todos.append(fields)
        elif key == "taskupdate":
            # Such tasks are numbered from 1, in the order that they were created.
            for number, todo in enumerate(todos, 1):
                if str(number) == str(fields.get("taskId")):
                    todo.update(fields)
    return [
        f"- [{todo.get('status', 'pending')}] {_first(todo, 'content', 'step', 'subject', 'title')}"
        for todo in todos
        if str(todo.get("status")) not in CLOSED
    ]
