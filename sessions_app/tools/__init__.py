"""The tools that the agent's model can call."""

from collections.abc import Iterable

from pydantic import ValidationError

from sessions_app.formats import FORMATS, Json
from sessions_app.models import Session
from sessions_app.services.errors import NotFoundError, RefusedError

from . import history, notes, triage, windows
from .base import Tool

Tools = dict[str, type[Tool]]

TOOLS: Tools = {
    tool.name: tool for module in (windows, notes, history, triage) for tool in module.TOOLS
}


# For a model whose own session we do not manage.
OF_PROJECT: Tools = {tool.name: tool for tool in (history.SearchProject, history.ReadItem)}


def definitions(names: Iterable[str], form: str, tools: Tools = TOOLS) -> list[Json]:
    return [FORMATS[form].tool(*tools[name].definition()) for name in names]


def call(session: Session, name: str, arguments: Json, tools: Tools = TOOLS) -> str:
    """A mistake in the arguments comes back as text that the model can act on."""
    if name not in tools:
        raise NotFoundError(f"There is no tool {name}. The tools are: {', '.join(tools)}.")
    try:
        return tools[name].model_validate(arguments).run(session)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return f"Error: {'; '.join(problems)}."
    except RefusedError as error:
        return f"Error: {error}"
