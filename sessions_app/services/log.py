"""The log on disk: turning messages into rows and nodes, and reading them back."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from sys import intern
from typing import Any, NamedTuple, cast
from zlib import crc32

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic_core import PydanticSerializationError, to_json

from sessions_app.engine import patches, tokens
from sessions_app.engine.matching import Log
from sessions_app.engine.nodes import Entry, Node, ids, unpack
from sessions_app.engine.parts import Content, Kind, Part
from sessions_app.engine.text import searchable
from sessions_app.formats import FORMATS, Json, UnreadableError, voices
from sessions_app.formats.base import as_text, opaque
from sessions_app.models import Edit, Message, Session, sql

from . import db
from .errors import NotFoundError

BATCH = 900
PATCH_SHARE = 1 / 8
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
KINDS = {kind.value: kind for kind in Kind}
BUNDLE = "bundle"  # in place of a kind: the row repeats others, and nobody is shown it
TRAITS = ("needs", "lasting", "restarts", "images", "media_bytes", "wording")
NUMBER = re.compile(r"\b\d[\d,.:]*")


def dump(value: Any) -> str:
    try:
        return to_json(value, inf_nan_mode="constants").decode()
    except PydanticSerializationError:  # half a character, which it cannot write
        return encodable(_encode(value))


def encodable(text: str) -> str:
    """Escape the lone surrogates in JSON text, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


class New(NamedTuple):
    """A message on its way into the log."""

    node: Node
    message: Json
    content: Content
    written: bool = False  # by us, so no part of the harness's history


def describe(
    session: Session,
    message: Json,
    *,
    item: int,
    fingerprint: int | None = None,
    follows: int = 0,
    content: Content | None = None,
    after: Kind | None = None,
) -> New:
    form = FORMATS[session.format]
    content = content or read(session, message)
    fingerprint = form.fingerprint(message) if fingerprint is None else fingerprint
    kind = voices.kind_after(after, content)
    node = Node(item, kind, tokens.of_message(content.parts), fingerprint, follows)
    if calls := content.of("call"):
        node.calls, node.tools = [c.call_id for c in calls], [intern(c.name) for c in calls]
        node.call_tokens = sum(map(tokens.of_part, calls))
    node.reasoning_tokens = sum(map(tokens.of_part, content.of("reasoning")))
    # A result that came as plain text has its tool's name, and no call to stay with.
    node.results = [p.call_id for p in content.of("result") if p.call_id or not p.name] or ()
    _add_traits(node, content)
    if content.unreadable:
        # It may be a result, so no cut may come before it. None comes before its own results.
        node.results = ["?"]
    node.joins, node.stands_in = content.joins, content.stands_in
    if content.kind is Kind.ASSISTANT and (bare := form.without_reasoning(message)):
        _add_twin(node, tokens.of_message(form.read(bare).parts), form.fingerprint(bare))
    return New(node, message, content)


def _add_traits(node: Node, content: Content) -> None:
    needs = [part.needs for part in content.parts if part.needs]
    if node.kind is Kind.ASSISTANT:
        # These answer tools that the provider ran.
        needs, node.results = [*needs, *node.results], ()
    node.needs = [call for call in needs if call not in node.calls] or ()
    node.instructs = node.kind is not Kind.ASSISTANT and bool(content.instructions)
    node.lasting, node.restarts = content.lasting, content.restarts
    for part in content.of("image"):
        node.images, node.media_bytes = node.images + (not part.name), node.media_bytes + part.size
    if node.kind is Kind.SYSTEM and content.words and not content.of("other"):
        node.wording = crc32(NUMBER.sub("", content.words).encode())


def _add_twin(node: Node, size: int, fingerprint: int) -> None:
    node.bare = Node(-node.id, node.kind, size, fingerprint, calls=node.calls, joins=node.joins)
    node.bare.tools, node.bare.covers = node.tools, (node.id,)
    node.bare.call_tokens = node.call_tokens
    for name in TRAITS:
        setattr(node.bare, name, getattr(node, name))


def read(session: Session, message: Json) -> Content:
    """Parse a message, or the tool schemas that travel apart from the messages."""
    if message.keys() == {"tools"}:
        return Content("tools", Kind.TOOLS, (Part("other", as_text(message["tools"])),))
    try:
        return FORMATS[session.format].read(message)
    except UnreadableError as error:
        return opaque(message, str(error))


def store(session: Session, new: Iterable[New]) -> None:
    sql.insert(Message, list(rows(session, new)))


def rows(session: Session, new: Iterable[New], *, known: Log | None = None) -> Iterator[sql.Row]:
    """A system prompt that is much like one in `known` is stored as a patch."""
    for node, message, content, written in new:
        text, body = "" if written else searchable(content.transcript), dump(message)
        if like := known and known.most_like(node):
            text, body = _patched(session, like, text, body)
        yield {
            "session_id": session.pk,
            "item": node.id,
            "follows": node.follows,
            "kind": BUNDLE if node.bundled else node.kind.value,
            "written": written,
            "digest": node.fingerprint,
            "tokens": node.tokens,
            "shape": _shape(node),
            "text": text,
            "body": body,
        }


def _patched(session: Session, like: Node, text: str, body: str) -> tuple[str, str]:
    """Such a body is a list: the item that it is a patch of, which is whole, and the patch."""
    item, base = like.id, dict(sql.bodies(session.pk, [like.id])).get(like.id, "")
    if base.startswith("["):
        [(item, base)] = sql.bodies(session.pk, json.loads(base)[:1])
    if not base or len(patch := patches.make(body, base)) > len(body) * PATCH_SHARE:
        return text, body
    news = text and patches.news(text, searchable(read(session, json.loads(base)).transcript))
    return news, dump([item, patch])


def _shape(node: Node) -> str:
    bound = node.bare and [node.prefix, node.bare.tokens, node.bare.fingerprint]
    shape = [node.calls, node.tools, node.results, node.joins, bound]
    rest = [node.reasoning_tokens, node.call_tokens, node.instructs]
    traits = {name: value for name in TRAITS if (value := getattr(node, name))}
    traits |= {"bundled": ids(node.bundled)} if node.bundled else {}
    shape += [*rest, traits] if traits else rest if any(rest) else []
    return dump(shape) if any(shape) else ""


def rebind(session: Session, nodes: Sequence[Node]) -> None:
    """Store the prefixes that these replies are now known to have been made under."""
    sql.update_shapes(session.pk, [(_shape(node), node.id) for node in nodes])


def load(session: Session, log: Log) -> None:
    """Add the messages that `log` does not have yet."""
    columns = ("item", "kind", "tokens", "digest", "follows", "written", "shape")
    rows = session.messages.filter(item__gt=log.last_id).order_by("item").values_list(*columns)
    bundles: list[Node] = []
    for item, kind, size, fingerprint, follows, written, shape in rows:
        node = Node(item, KINDS.get(kind, Kind.CONTEXT), size, fingerprint, follows)
        if shape:
            calls, tools, results, node.joins, bound, *inner = json.loads(shape)
            node.reasoning_tokens, node.call_tokens, instructs = [*inner, 0, 0, 0][:3]
            node.instructs = bool(instructs)
            for name, value in inner[3].items() if inner[3:] else ():
                setattr(node, name, value)
            node.calls, node.results = calls or (), results or ()
            node.tools = [intern(name) for name in tools] or ()
            if bound:
                node.prefix = bound[0]
                _add_twin(node, *bound[1:])
        if node.bundled:
            bundles.append(node)
        else:
            log.add(node, written=written)
    # Last, since a fork logs the parts after their bundle.
    for node in bundles:
        node.bundled = [log.nodes[part] for part in cast("list[int]", node.bundled)]
        log.add(node, written=True)


def load_covers(session: Session, log: Log) -> None:
    edits = session.edits.exclude(node=None)
    for item, items, source in edits.values_list("node", "items", "source"):
        log.nodes[item or 0].covers = unpack(items)
        log.nodes[item or 0].imposed = source in (Edit.Source.HARNESS, Edit.Source.TRANSCRIPT)


def bodies(session: Session, nodes: Sequence[Node]) -> list[Json]:
    """The messages of these nodes, in the session's format."""
    found = _stored(session.pk, [node.item for node in nodes])
    messages = [json.loads(found[node.item]) for node in nodes]
    strip = FORMATS[session.format].without_reasoning
    return [(n.id < 0 and strip(m)) or m for n, m in zip(nodes, messages, strict=True)]


def _stored(session_id: int, items: Sequence[int]) -> dict[int, str]:
    found: dict[int, str] = {}
    for start in range(0, len(items), BATCH):
        found.update(sql.bodies(session_id, items[start : start + BATCH]))
    if len(found) < len(set(items)):
        raise NotFoundError(_("This session has been deleted."))
    if patched := {item: json.loads(body) for item, body in found.items() if body[0] == "["}:
        bases = _stored(session_id, list({base for base, _patch in patched.values()}))
        found |= {
            item: patches.apply(patch, bases[base]) for item, (base, patch) in patched.items()
        }
    return found


def entries(session: Session, nodes: Sequence[Node]) -> list[Entry]:
    messages = bodies(session, nodes)
    return [Entry(n, read(session, m)) for n, m in zip(nodes, messages, strict=True)]


def containing(session: Session, text: str) -> QuerySet[Message]:
    """Every message that the session ever had with this text in it, oldest first."""
    messages = session.messages.exclude(kind=BUNDLE).order_by("item")
    wanted = as_text(text).strip()
    return messages.filter(db.holding(wanted, "text")) if wanted else messages


def written_elsewhere(session: Session, fingerprints: Sequence[int]) -> dict[int, Message]:
    """Those of these that we wrote in any of the owner's sessions: a fork brings them along."""
    ours = Message.objects.filter(written=True, kind__in=(Kind.SUMMARY, Kind.INJECTION, BUNDLE))
    rows = ours.filter(session__owner_id=session.owner_id).defer("body", "text")
    batches = (fingerprints[at : at + BATCH] for at in range(0, len(fingerprints), BATCH))
    return {row.digest: row for batch in batches for row in rows.filter(digest__in=batch)}


def parts_of(bundle: Message) -> list[tuple[Kind, Json]]:
    items = json.loads(bundle.shape)[-1]["bundled"]
    rows = Message.objects.filter(session_id=bundle.session_id, item__in=items)
    kinds, found = dict(rows.values_list("item", "kind")), _stored(bundle.session_id, items)
    return [(KINDS[kinds[item]], json.loads(found[item])) for item in items]
