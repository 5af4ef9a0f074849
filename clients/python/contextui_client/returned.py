"""Taking back what the client alone did to a request, if the harness goes on from that request:
its cache marks, and its cut without the server. The server must get the originals."""

from typing import Any

from . import shapes
from .marks import unmarked
from .mirror import apply, between


class Returned:
    def __init__(self, request: list[Any], *, meant: list[Any]) -> None:
        self._request, self._undo = request, between(request, meant)

    def undone(self, messages: list[Any]) -> list[Any]:
        held = [s for s in self._undo if self._holds(messages, s.start, max(s.stop, s.start + 1))]
        return apply(messages, [s._replace(messages=list(map(unmarked, s.messages))) for s in held])

    def _holds(self, messages: list[Any], start: int, stop: int) -> bool:
        """The harness may have moved its marks since."""
        return _texts(messages[start:stop]) == _texts(self._request[start:stop])


def _texts(messages: list[Any]) -> list[str]:
    return [text for key, text in shapes.strings(messages) if key not in ("type", "ttl", "mode")]
