"""A session's history as we store it, in any format: a line about the session, then one for each
message. It is how the server hands a session to `contextui replay`."""

import json
from collections.abc import Sequence
from typing import Any

from sessions_app.engine.tokens import Usage

from .. import FORMATS
from ..base import Json, as_text
from ..limits import shallow
from .transcript import JsonLine, Transcript, moment, window_of

TYPE = "contextui/history"


def write(messages: Sequence[Json], **about: Any) -> bytes:
    """`charges` has, for each reply that was charged: its place, time, model, cause and usage."""
    return "\n".join(map(json.dumps, [{"type": TYPE, **about}, *messages])).encode()


def recognises(record: Json) -> bool:
    return record.get("type") == TYPE and as_text(record.get("format")) in FORMATS


def read(records: Sequence[JsonLine]) -> Transcript:
    first, about = next(record for record in records if recognises(record.value))
    transcript = Transcript("contextui", about["format"], window=window_of(about.get("window")))
    with transcript.reading(first):
        transcript.describe(model=about.get("model"))
        transcript.system, transcript.tools = (shallow(about.get(n)) for n in ("system", "tools"))
    transcript.fill((record for record in records if record.line != first), transcript.add)
    with transcript.reading(first):
        for place, at, model, cause, *sizes in about.get("charges", ()):
            item = transcript.items[place]
            item.at, item.model, item.cause = moment(at), as_text(model), as_text(cause)
            item.usage = Usage(*map(int, sizes))
    return transcript
