"""A message's text as Markdown or as coloured code. None of it can run, or load anything."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# Not SVG, which is a document.
PICTURE_TYPE = re.compile(r"image/(?:png|jpeg|gif|webp)")
INLINE_PICTURE = re.compile(rf"data:{PICTURE_TYPE.pattern};base64,[\w+/=\s-]+")


def code(text: str, language: str) -> SafeString:
    try:
        lexer = get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return escape(text)
    return mark_safe(highlight(text, lexer, HtmlFormatter(nowrap=True, classprefix="t-")))


def _image(self: RendererHTML, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Fetching it would tell its host what is being read, so it stays as it was written."""
    return escape(f"![{tokens[at].content}]({tokens[at].attrs['src']})")


def _link(self: RendererHTML, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """A relative address names a file of the agent's, not a page of ours."""
    link, address = tokens[at], str(tokens[at].attrs["href"])
    link.attrs = {"title": address}
    if OUTSIDE.match(address):
        link.attrs |= {"href": address, "target": "_blank", "rel": "noreferrer"}
    return self.renderToken(tokens, at, *rest)


def _cell(self: RendererHTML, tokens: Sequence[Token], at: int, *rest: Any) -> str:
    """The content security policy forbids the style attribute that aligns it."""
    if style := tokens[at].attrs.pop("style", ""):
        tokens[at].attrSet("class", str(style).removeprefix("text-align:"))
    return self.renderToken(tokens, at, *rest)


_parser = MarkdownIt(
    "commonmark",
    {"html": False, "breaks": True, "highlight": lambda text, language, _: code(text, language)},
).enable(["table", "strikethrough"])
for _name, _rule in {
    "image": _image,
    "link_open": _link,
    "th_open": _cell,
    "td_open": _cell,
}.items():
    _parser.add_render_rule(_name, _rule)


def markdown(text: str) -> SafeString:
    return mark_safe(_parser.render(text))


def pictures(value: object) -> Iterator[str]:
    """The images that a message carries within itself, in any format, as data addresses."""
    if isinstance(value, str) and INLINE_PICTURE.fullmatch(value):
        yield value
    elif isinstance(value, dict):
        kind = value.get("media_type") or value.get("mime_type") or value.get("mimeType")
        data = value.get("data") or value.get("base64")
        if isinstance(data, str) and PICTURE_TYPE.fullmatch(str(kind)):
            yield from pictures(f"data:{kind};base64,{data.replace('-', '+').replace('_', '/')}")
        else:
            yield from pictures(list(value.values()))
    elif isinstance(value, list):
        for member in value:
            yield from pictures(member)
