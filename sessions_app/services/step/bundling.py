"""Writing the messages in which a neighbour carries our text."""

from collections.abc import Sequence

from sessions_app.engine.bundles import Bundle
from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.formats import Format, Json

from .. import log
from ..state import State
from .journal import Journal


def write(journal: Journal) -> None:
    """Log the bundles that the request needs, so that a history which holds one is understood."""
    state, written = journal.state, list[log.New]()
    for bundle in state.unwritten:
        messages = log.bodies(state.session, bundle.parts)
        if message := _message(state.format, bundle, messages):
            written.append(describe(state, message, bundle))
            state.log.add(written[-1].node, written=True)
    journal.log(written)
    if written:
        state.arrange()
    state.unwritten = []


def describe(state: State, message: Json, bundle: Bundle) -> log.New:
    node = Node(state.log.last_id + 1, Kind.CONTEXT, 0, state.format.fingerprint(message))
    node.bundled, node.joins = bundle
    return log.New(node, message, log.read(state.session, state.format.write("")), written=True)


def _message(form: Format, bundle: Bundle, messages: Sequence[Json]) -> Json | None:
    """None if the neighbour is of a kind that cannot hold text."""
    first, *rest = messages
    if bundle.as_reply:
        return form.write_reply(_text(form, messages))
    if bundle.parts[0].results:
        return form.carrying(first, _text(form, rest))
    joined: Json | None = first
    for message in rest:
        joined = joined and form.joined(joined, message)
    return joined


def _text(form: Format, messages: Sequence[Json]) -> str:
    return "\n\n".join(form.read(message).text for message in messages)
