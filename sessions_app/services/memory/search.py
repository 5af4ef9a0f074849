"""Searching the whole log, in linear time: folded messages first, and the newest first."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import re2
from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import storable
from sessions_app.models import Session, sql

from .. import sessions, states
from ..errors import InvalidFieldsError

LONGEST_QUERY = 512
# Common words end a search early, and rare ones make long batches pay.
FIRST_BATCH, LARGEST_BATCH = 64, 1024
CURSOR = re.compile(r"([kr]?)([fv])([0-9]{1,10})")
REGEX_SIGNS = re.compile(r"[\\.*+?|^$()\[\]{}]")
REGEX_TOKEN = re.compile(
    r"\\[pPx]\{.*?\}|\\[pP].|\\x..|\\\d+|\\.|\[\^?\]?(?:\[:.*?:\]|\\.|[^\]\\])*\]|\{.*?\}|.",
    re.DOTALL,
)
Mode = Literal["keyword", "regex", "either"]


@dataclass(frozen=True)
class Query:
    text: str
    mode: Mode = "either"  # "either" reads it as a regex if it is not found as it stands
    case_sensitive: bool = False
    limit: int = 20
    excerpt_chars: int = 400
    most_messages: int = sys.maxsize  # to scan; a model's tool call must return in time
    most_chars: int | None = None
    cursor: str = ""


@dataclass(frozen=True)
class Hit:
    session: Session
    item: int
    kind: Kind
    folded: bool  # no longer in the view
    before: str
    match: str
    after: str

    @property
    def excerpt(self) -> str:
        return self.before + self.match + self.after


@dataclass
class Found:
    hits: list[Hit] = field(default_factory=list)
    next_cursor: str | None = None
    scan_limited: bool = False  # it stopped for the scan limit, not for having enough


class Pattern:
    def __init__(self, query: Query, *, regex: bool) -> None:
        text = storable(query.text if regex else query.text.strip())
        options = re2.Options()
        options.case_sensitive, options.log_errors = query.case_sensitive, False
        self.compiled = re2.compile(f"(?m){text}" if regex else re2.escape(text), options)
        self.like = f"%{''.join(map(_like, required_word(text) if regex else text))}%"
        self.tag = "r" if regex else "k"

    def search(self, text: str) -> Any:
        return self.compiled.search(text)


def required_word(regex: str) -> str:
    """Text that every match must hold, so that the database can pass over most messages."""
    if "|" in regex or "\\Q" in regex:
        return ""
    words, depth = [""], 0
    for token in REGEX_TOKEN.findall(regex):
        depth += (token == "(") - (token == ")")
        if token[0] in "?*{":
            words[-1] = words[-1][:-1]
        if depth == 0 and len(token) == 1 and not REGEX_SIGNS.match(token):
            words[-1] += token
        else:
            words.append("")
    return max(words, key=len)


def _like(character: str) -> str:
    """The database ignores case in ASCII only, so any other cased letter is left to the regex."""
    if not character.isascii() and character.lower() != character.upper():
        return "_"
    return f"\\{character}" if character in "\\%_" else character


def patterns(query: Query, *, only: str = "") -> list[Pattern]:
    if not query.text.strip() or len(query.text) > LONGEST_QUERY:
        why = _("Give 1 to {most} characters to look for.").format(most=LONGEST_QUERY)
        raise InvalidFieldsError({"query": why})
    found = [] if query.mode == "regex" else [Pattern(query, regex=False)]
    if query.mode == "regex" or (query.mode == "either" and REGEX_SIGNS.search(query.text)):
        try:
            found.append(Pattern(query, regex=True))
        except re2.error as error:
            if not found:
                why = _("This is not an RE2 regular expression: {error}")
                raise InvalidFieldsError(
                    {"query": why.format(error=error.args[0].decode())}
                ) from None
    return [pattern for pattern in found if pattern.tag == only] or found


def search(session: Session, query: Query, *, among: Sequence[Node] | None = None) -> Found:
    """Search a session's log, or only the items `among`, given oldest first."""
    tag, part, item = _cursor(query.cursor)
    with states.opened(session) as state:
        shown = {node.item for node in state.view.nodes}
        items = (state.log.items if among is None else among)[::-1]
    folded = [node for node in items if node.id <= item and node.id not in shown]
    in_view = [node for node in items if node.id in shown and (part == "f" or node.id <= item)]
    order = folded + in_view if part == "f" else in_view
    reach = _reach(order, query)
    found = Found()
    for pattern in patterns(query, only=tag):
        found = Found()
        stop = _collect(found, session, order[:reach], pattern, query, shown)
        found.scan_limited = stop == reach < len(order) and len(found.hits) < query.limit
        if stop < len(order):
            kind = "v" if order[stop].id in shown else "f"
            found.next_cursor = f"{pattern.tag if found.hits else tag}{kind}{order[stop].id}"
        if found.hits:
            break
    return found


def _cursor(cursor: str) -> tuple[str, str, int]:
    if not cursor:
        return "", "f", 10**10
    if not (found := CURSOR.fullmatch(cursor)):
        raise InvalidFieldsError({"cursor": _("Pass the cursor of the last answer unchanged.")})
    return found[1], found[2], int(found[3])


def _reach(order: Sequence[Node], query: Query) -> int:
    """How many of these messages one call may scan."""
    chars = 0
    for count, node in enumerate(order[: query.most_messages] if query.most_chars else (), 1):
        chars += node.tokens * 4
        if chars >= (query.most_chars or 0):
            return count
    return min(len(order), query.most_messages)


def _collect(
    found: Found,
    session: Session,
    order: Sequence[Node],
    pattern: Pattern,
    query: Query,
    shown: set[int],
) -> int:
    """Returns how far it got."""
    for position, text in _candidates(session, order, pattern):
        if match := pattern.search(text):
            node = order[position]
            excerpt = around(text, *match.span(), length=query.excerpt_chars)
            found.hits.append(Hit(session, node.id, node.kind, node.id not in shown, *excerpt))
            if len(found.hits) == query.limit:
                return position + 1
    return len(order)


def _candidates(
    session: Session, order: Sequence[Node], pattern: Pattern
) -> Iterator[tuple[int, str]]:
    start, size = 0, FIRST_BATCH
    while batch := [node.id for node in order[start : start + size]]:
        texts = dict(sql.texts_like(session.pk, batch, pattern.like))
        if texts:
            yield from ((at, texts[item]) for at, item in enumerate(batch, start) if item in texts)
        start, size = start + size, min(size * 2, LARGEST_BATCH)


def around(text: str, start: int, stop: int, *, length: int) -> tuple[str, str, str]:
    """An excerpt with the match in its middle."""
    stop = min(stop, start + length)
    margin = length - (stop - start)
    first = max(min(start - margin // 2, len(text) - length), 0)
    last = first + length
    before = "…" + text[first + 1 : start] if 0 < first < start else text[first:start]
    after = text[stop : last - 1] + "…" if stop < last < len(text) else text[stop:last]
    return before, text[start:stop], after


def everywhere(owner: User, query: Query, *, project: str | None = None) -> Found:
    """Search all sessions, the newest first. A cursor is a session's number and one of its own."""
    number, _colon, cursor = query.cursor.rpartition(":")
    if query.cursor and not (number.isdecimal() and len(number) < 19):
        _cursor("?")
    likes = [pattern.like for pattern in patterns(query)]
    listed = sessions.of_owner(owner).order_by("-pk")
    listed = listed if project is None else listed.filter(project=project)
    total, scanned = Found(), 0
    for session in listed.filter(pk__lte=int(number)) if number else listed:
        if len(total.hits) >= query.limit or scanned >= query.most_messages:
            total.next_cursor, total.scan_limited = f"{session.pk}:", len(total.hits) < query.limit
            break
        left = replace(query, limit=query.limit - len(total.hits), cursor=cursor)
        found = _in_passing(session, left, likes)
        total.hits += found.hits
        if found.next_cursor:
            total.next_cursor = f"{session.pk}:{found.next_cursor}"
            total.scan_limited = found.scan_limited
            break
        cursor, scanned = "", scanned + session.length
    return total


def _in_passing(session: Session, query: Query, likes: Sequence[str]) -> Found:
    """Most sessions have no match, and those need not be loaded."""
    if not any(sql.any_text_like(session.pk, like) for like in likes):
        return Found()
    with states.in_passing(session):
        return search(session, query)
