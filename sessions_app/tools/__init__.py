"""The tools that the agent's model can call."""

from pydantic import ValidationError

from sessions_app.formats import FORMATS, Json
from sessions_app.models import Session
from sessions_app.services.errors import NotFoundError, RefusedError

from .base import Tool
from .history import ReadItem

TOOLS: dict[str, type[Tool]] = {tool.name: tool for tool in [ReadItem]}


def definitions(form: str) -> list[Json]:
    return [FORMATS[form].tool(*tool.definition()) for tool in TOOLS.values()]


def call(session: Session, name: str, arguments: Json) -> str:
    """A mistake in the arguments comes back as text that the model can act on."""
    if name not in TOOLS:
        raise NotFoundError(f"There is no tool {name}. The tools are: {', '.join(TOOLS)}.")
    try:
        return TOOLS[name].model_validate(arguments).run(session)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        return f"Error: {'; '.join(problems)}."
    except RefusedError as error:
        return f"Error: {error}"
