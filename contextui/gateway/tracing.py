"""Telling conversations apart when their requests carry no id.

Each is known by how it has ended so far: a hash of the last few messages, after every request and
every reply. These trails are kept in a file, so that a conversation outlasts the gateway.
"""

import hashlib
import json
import os
import secrets
from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from contextui_client import shapes

from .replies import Json

LONG, SHORT = 4, 2  # messages in a trail; some clients send only the newest few
SEARCHED, MOST_LINES = 200, 100_000
CALL_IDS = ("call_id", "tool_call_id", "tool_use_id")


class Tracer:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._keys: defaultdict[str, list[str]] = defaultdict(list)  # by trail, the newest last
        self._tips: dict[str, Sequence[str]] = {}  # by key, the trails that it ends with now
        self._openings: dict[str, str] = {}
        with suppress(OSError):
            lines = file.read_text("ascii", "replace").splitlines(keepends=True)
            if len(lines) > MOST_LINES:
                file.write_text("".join(lines := lines[-MOST_LINES // 2 :]), "ascii", "replace")
            for entry in (entry for line in lines if len(entry := line.split()) == 4):
                self._remember(*entry)

    def key_of(self, history: Sequence[Json], *, busy: Container[str]) -> str:
        """That of the conversation which this history goes on from, or else a new one."""
        said, opening = _spoken(history[-SEARCHED:]), _opening(history)
        replies = [at for at, message in enumerate(said) if shapes.role(message) == "reply"]
        newest = max((at for at in replies if at - 1 not in replies), default=0)
        ends = range(len(said), max(newest - 1, 0), -1)
        going_on = ([k for k in self._at(said[:end], tips=True) if k not in busy] for end in ends)
        # Many conversations open alike, so only a reply shows that this one was rewound.
        ends = range(len(said), min(replies, default=len(said)), -1)
        rewound = (self._at(said[:end], tips=False) for end in ends)
        if keys := next(filter(None, chain(going_on, rewound)), None):
            return max(keys, key=lambda key: self._openings[key] == opening)
        return f"chat-{secrets.token_hex(6)}"

    def _at(self, said: Sequence[Json], *, tips: bool) -> list[str]:
        """The conversations that have ended so, or that still do; the newest first."""
        trail = _trail(said, LONG)
        keys = reversed(self._keys.get(trail, ()))
        return [key for key in keys if not tips or trail in self._tips[key]]

    def note(self, key: str, history: Sequence[Json]) -> None:
        said = _spoken(history[-3 * LONG :])
        entry = key, _opening(history), _trail(said, LONG), _trail(said, SHORT)
        self._remember(*entry)
        with suppress(OSError), open(self._file, "a", encoding="ascii", opener=_private) as file:
            print(*entry, file=file)

    def _remember(self, key: str, opening: str, *trails: str) -> None:
        for trail in set(trails):
            self._keys[trail].append(key)
        self._openings[key], self._tips[key] = opening, trails


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _spoken(history: Sequence[Json]) -> list[Json]:
    """A system prompt may hold the time, and clients send reasoning back or not."""
    return [m for m in history if shapes.role(m) != "stays" and m.get("type") != "reasoning"]


def _opening(history: Sequence[Json]) -> str:
    return _trail(_spoken(history[:10])[:1], SHORT)


def _trail(said: Sequence[Json], length: int) -> str:
    gists = [
        [shapes.words(m).strip(), [text for key, text in shapes.strings(m) if key in CALL_IDS]]
        for m in said[-(length if len(said) >= length else SHORT) :]
    ]
    return hashlib.blake2b(json.dumps(gists).encode(), digest_size=10).hexdigest()
