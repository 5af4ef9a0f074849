"""Which session a request belongs to, and what it says about that session."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from contextui_client import shapes

from .bodies import Body

Headers = Mapping[str, str]
OURS = "x-contextui-"
PROJECT = re.compile(
    r"^ *(?:- )?(?:Primary working|Current working|Working) directory: (.+?) *$|<cwd>(.+?)</cwd>",
    re.MULTILINE,
)
OPENING_MESSAGES = 12


class Purpose(Enum):
    STEP = auto()
    SIDE = auto()  # it reads the conversation, as a compaction does
    ERRAND = auto()  # it has nothing to edit, as a title has not


@dataclass
class Origin:
    key: str  # empty if the request names no session
    parent: str = ""
    purpose: Purpose = Purpose.STEP
    harness: str = ""
    window: int | None = None
    compacts_at: int | None = None
    tool_prefix: str = ""
    defers_tools: bool = False  # the model has our tools, though no request lists them
    if_edited: dict[str, str] = field(default_factory=dict)  # headers to add to the answer


def declared(headers: Headers, origin: Origin) -> Origin:
    """With what the program says in our own headers."""
    origin.key = usable(headers.get(f"{OURS}session") or origin.key)
    origin.parent = usable(headers.get(f"{OURS}parent") or origin.parent)
    origin.window = size(headers.get(f"{OURS}window")) or origin.window
    origin.compacts_at = size(headers.get(f"{OURS}compacts-at")) or origin.compacts_at
    if headers.get(f"{OURS}errand"):
        origin.purpose = Purpose.ERRAND
    return origin


def usable(key: str) -> str:
    return re.sub(r"[^\w.-]+", "-", key, flags=re.ASCII).strip(".")[:200]


def size(given: object) -> int | None:
    return int(str(given)) if re.fullmatch(r"[1-9][0-9]{3,8}", str(given)) else None


def project(body: Body) -> str:
    """The working directory, which coding agents tell their model."""
    told = shapes.strings([body.system, body.history[:OPENING_MESSAGES]])
    found = next(filter(None, (PROJECT.search(text) for _key, text in told)), None)
    return (found[1] or found[2])[:4096] if found else ""


def last_text(body: Body) -> str:
    last = next((m for m in reversed(body.history) if shapes.role(m) != "stays"), {})
    texts = [text for key, text in shapes.strings(last) if key in ("content", "text")]
    return texts[-1] if texts else ""
