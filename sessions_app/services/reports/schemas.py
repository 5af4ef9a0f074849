"""The tools that the model is offered: what each definition costs, and whether it was ever used."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from sessions_app.engine import tokens
from sessions_app.engine.parts import Kind
from sessions_app.formats import Json
from sessions_app.formats.base import as_text, field
from sessions_app.models import Session

from .. import log, states
from ..errors import NotFoundError


@dataclass(frozen=True)
class ToolSchema:
    name: str
    tokens: int
    calls: int  # in the whole log
    definition: Json

    @property
    def text(self) -> str:
        return log.encodable(json.dumps(self.definition, indent=2, ensure_ascii=False))


def of_session(session: Session) -> list[ToolSchema]:
    """The largest first. Codex sends its tools in a system message that has no words."""
    with states.opened(session) as state:
        wordless = [n for n in state.view.nodes if n.kind is Kind.SYSTEM and not n.wording]
        holders = log.bodies(session, [*state.preamble, *wordless])
        calls = Counter(tool for node in state.log.items for tool in node.tools)
    tools = {_name(tool): tool for holder in holders for tool in _definitions(holder.get("tools"))}
    schemas = (
        ToolSchema(n, tokens.of_text(as_text(tool)), calls[n], tool) for n, tool in tools.items()
    )
    return sorted(schemas, key=lambda schema: -schema.tokens)


def named(session: Session, name: str) -> ToolSchema:
    if found := next((schema for schema in of_session(session) if schema.name == name), None):
        return found
    raise NotFoundError(_("The model is no longer offered this tool."))


def _definitions(listed: Any) -> Iterator[Json]:
    for tool in listed if isinstance(listed, list) else ():
        if isinstance(tool, dict):
            yield from _definitions(tool.get("tools")) if "tools" in tool else [tool]


def _name(tool: Json) -> str:
    return as_text(tool.get("name") or field(tool, "function").get("name") or tool.get("type"))
