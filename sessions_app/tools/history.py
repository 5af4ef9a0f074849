import re
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from sessions_app.engine.nodes import Node
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import clip, storable
from sessions_app.models import Session
from sessions_app.services import log, sessions, settings, states
from sessions_app.services.edits import windows
from sessions_app.services.errors import RefusedError
from sessions_app.services.memory import search
from sessions_app.services.reports import conversation

from .base import Tool, as_json, page_of

NUMBER = re.compile(r"(?:#|item_|win_)?([0-9]{1,10})")
PAGE_CHARS, SCANNED_MESSAGES, SCANNED_CHARS = 12_000, 2000, 2_000_000
# By kind, since the role "user" also carries results and the harness's own text.
ROLES = {
    Kind.PERSON: "user",
    Kind.SYSTEM: "system",
    Kind.ASSISTANT: "assistant",
    Kind.RESULT: "tool",
}


def _number(name: str, text: str, example: str) -> int:
    if not (found := NUMBER.fullmatch(text.strip())):
        raise RefusedError(f"{name} must look like {example}.")
    return int(found[1])


def _item(item: int, kind: Kind, text: str, key: str = "", **more: object) -> dict[str, object]:
    return {"item_id": f"{key}#{item}", "role": ROLES.get(kind, kind), **more, "text": text}


def _hit(hit: search.Hit, asking: Session) -> dict[str, object]:
    if (session := hit.session) == asking:
        return _item(hit.item, hit.kind, hit.excerpt, folded=hit.folded)
    about = {"session": session.title, "date": f"{session.last_seen:%Y-%m-%d}"}
    return _item(hit.item, hit.kind, hit.excerpt, session.key, **about)


def _answer(found: search.Found, asking: Session) -> str:
    # A session and its imported log say the same.
    hits = {(h.session.own_key, h.excerpt): h for h in found.hits[::-1]}
    items = [_hit(h, asking) for h in found.hits if h.session == asking or h in hits.values()]
    more = {"has_more": bool(found.next_cursor), "next_cursor": found.next_cursor}
    return as_json({"items": items, **more, "scan_limited": found.scan_limited})


class SearchHistory(Tool):
    """Search everything in this session, including what has left your context: messages,
    reasoning, calls and full outputs. The query is a keyword or regex, in any case. With scope
    project, search the earlier sessions in this folder too."""

    name = "search_history"

    query: str
    scope: Literal["session", "project"] = "session"
    limit: int = Field(0, ge=0, le=50)
    cursor: str = ""

    def run(self, session: Session) -> str:
        limits = settings.of_session(session)
        query = search.Query(
            self.query,
            limit=self.limit or limits.search_default_limit,
            excerpt_chars=limits.max_excerpt_length,
            most_messages=limits.search_max_scan_events,
            cursor=self.cursor,
        )
        if self.scope == "session":
            return _answer(search.search(session, query), session)
        return _answer(search.everywhere(session.owner, query, project=session.project), session)


class SearchProject(SearchHistory):
    """Search the sessions that coding agents have had in this folder: messages, reasoning, calls
    and full outputs. The query is a keyword or regex, in any case."""

    scope: SkipJsonSchema[Literal["project"]] = "project"


class ReadItem(Tool):
    """Read an earlier message in full, by its item_id, such as #12."""

    name = "history_read_item"

    item_id: str
    format: Literal["text", "json"] = "text"
    offset_chars: int = Field(0, ge=0)
    limit_chars: int = Field(8000, ge=1, le=20_000)

    def run(self, session: Session) -> str:
        key, _, item = self.item_id.strip().rpartition("#")
        row = conversation.message(_named(session, key), _number("item_id", item, "#12"))
        text = log.dump(row.message) if self.format == "json" else row.content.transcript
        about = {"item_id": f"{key}#{row.id}", "role": ROLES.get(row.kind, row.kind)}
        return page_of(text, offset=self.offset_chars, limit=self.limit_chars, **about)


def _named(session: Session, key: str) -> Session:
    """A model reads nothing from another project."""
    beside = sessions.of_owner(session.owner).filter(project=session.project)
    if found := beside.filter(key=storable(key)).first() if key else session.pk and session:
        return found
    raise RefusedError("Pass an item_id exactly as search_history gave it.")


class Filtered(Tool):
    window_id: str = ""
    role: Literal["", "user", "assistant", "tool", "system"] = ""
    tool_name: str = ""
    limit: int = Field(20, ge=1, le=50)
    max_chars_per_item: int = Field(400, ge=1, le=1000)
    cursor: str = ""

    @property
    def page_size(self) -> int:
        return min(self.limit, PAGE_CHARS // self.max_chars_per_item)

    def items(self, session: Session) -> list[Node]:
        with states.opened(session) as state:
            items, directory = state.log.items.copy(), windows.directory(state)
        if self.tool_name:
            items = _of_tool(items, self.tool_name)
        if self.window_id:
            number = _number("window_id", self.window_id, "win_2")
            if not 1 <= number <= len(directory):
                raise RefusedError(f"The windows are win_1 to win_{len(directory)}.")
            window = directory[number - 1]
            items = [node for node in items if window.first_item <= node.id <= window.last_item]
        return [node for node in items if self.role in ("", ROLES.get(node.kind))]


def _of_tool(items: list[Node], name: str) -> list[Node]:
    """The calls to this tool, and their results."""
    tools: dict[str, str] = {}
    found = []
    for node in items:
        tools.update(zip(node.calls, node.tools, strict=True))
        if name in node.tools or name in map(tools.get, node.results):
            found.append(node)
    return found


class ListItems(Filtered):
    """List this session's messages with a preview of each, including those that have left your
    context. To go on, pass next_cursor with the same filters."""

    name = "history_list_items"

    recent_first: bool = False

    def run(self, session: Session) -> str:
        items = self.items(session)[:: -1 if self.recent_first else 1]
        if self.cursor:
            start = _number("cursor", self.cursor, "the last next_cursor")
            items = [n for n in items if (n.id <= start if self.recent_first else n.id >= start)]
        listed = [
            _item(e.node.id, e.node.kind, clip(e.content.transcript, self.max_chars_per_item))
            for e in log.entries(session, items[: self.page_size])
        ]
        cursor = str(items[len(listed)].id) if len(items) > len(listed) else None
        return as_json({"items": listed, "has_more": bool(cursor), "next_cursor": cursor})


class SearchContents(Filtered):
    """Find the messages that hold this exact text. While has_more is true, there may be further
    matches: pass next_cursor with the same filters."""

    name = "history_search_contents"

    query: str
    case_sensitive: bool = True

    def run(self, session: Session) -> str:
        query = search.Query(
            self.query,
            "keyword",
            case_sensitive=self.case_sensitive,
            limit=self.page_size,
            excerpt_chars=self.max_chars_per_item,
            most_messages=SCANNED_MESSAGES,
            most_chars=SCANNED_CHARS,
            cursor=self.cursor,
        )
        return _answer(search.search(session, query, among=self.items(session)), session)


TOOLS: list[type[Tool]] = [SearchHistory, ReadItem, ListItems, SearchContents]
