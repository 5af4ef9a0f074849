"""A session's current view, to take elsewhere."""

import json
from dataclasses import replace
from typing import Literal

from django.utils.text import slugify

from sessions_app.engine.parts import Kind
from sessions_app.formats.base import unmarked
from sessions_app.formats.exports import markdown, requests
from sessions_app.formats.exports.passages import Said
from sessions_app.models import Session

from .. import log, states
from ..downloads import File
from ..edits import handoffs
from ..state import State

Target = Literal["openai-chat", "anthropic", "md", "handoff"]
MARKDOWN = "text/markdown; charset=utf-8"


def export(session: Session, target: Target) -> File:
    state = states.snapshot(session)
    name = slugify(session.key, allow_unicode=True)[:60] or "session"
    if target == "handoff":
        return File(f"{name}-handoff.md", MARKDOWN, handoffs.for_new_chat(state))
    view = _view(state)
    if target == "md":
        return File(f"{name}.md", MARKDOWN, markdown.write(str(session), [s.content for s in view]))
    write = requests.anthropic if target == "anthropic" else requests.openai_chat
    body = json.dumps(write(view, native=session.format == target), ensure_ascii=False, indent=2)
    return File(f"{name}-{target}.json", "application/json", log.encodable(body))


def _view(state: State) -> list[Said]:
    nodes = [node for node in state.preamble + state.view.nodes if node.kind is not Kind.TOOLS]
    return [
        Said(replace(log.read(state.session, message), kind=node.kind), unmarked(message))
        for node, message in zip(nodes, log.bodies(state.session, nodes), strict=True)
    ]
