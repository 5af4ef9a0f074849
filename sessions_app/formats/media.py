"""Attachments: what an image, a document or a recording holds, and what it costs."""

import base64
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from io import BytesIO
from typing import Any

import imagesize
import pypdfium2

from sessions_app.engine import tokens
from sessions_app.engine.parts import Part
from sessions_app.engine.text import storable

IMAGES = ("image", "image_url", "input_image", "computer_screenshot", "image-url")
TYPES = (
    *IMAGES,
    *("document", "file", "input_file", "text-plain", "media", "binary", "uploaded-file"),
    *("input_audio", "audio", "audio_url", "video", "video_url", "input_video"),
    *("audio-url", "video-url", "document-url"),
)
SOURCES = ("source", "data", "base64", "url", "file", "file_data", "file_id", "file_url", "text")
# Claude's prices, which are the highest. The meter learns how far another provider's are below.
PIXELS_PER_TOKEN, MOST_IMAGE_TOKENS, PAGE_TOKENS = 750, 4784, 1600
RECORDED_BYTES_PER_TOKEN = 500
HEAD_CHARS = 200_000  # a JPEG states its size after its thumbnail
_pdfium = threading.Lock()  # It is not safe in threads.


def type_of(block: Any) -> str:
    """The type of an attachment, and otherwise nothing. A tool's own JSON may have a "file" too."""
    name = block.get("type") or block.get("kind") if isinstance(block, dict) else None
    return name if name in TYPES and any(key in block for key in (*SOURCES, *TYPES)) else ""


def replaced(value: Any, by: Callable[[dict[str, Any]], Any]) -> Any:
    """A copy in which each attachment, however deep, has given way."""
    if type_of(value):
        return by(value)
    if isinstance(value, dict):
        return {key: replaced(inner, by) for key, inner in value.items()}
    return [replaced(inner, by) for inner in value] if isinstance(value, list) else value


def part(block: dict[str, Any], name: str) -> Part:
    fields = list(_fields(block))
    payload = max((text for _, text in fields), key=len, default="")
    data = payload.partition(",")[2] if payload.startswith("data:") else payload
    described = " ".join(text[:60] for _, text in fields).lower()
    spelt_out = ("type", "text") in fields or name == "text-plain"
    if spelt_out and "base64" not in block:
        text = "\n".join(text for key, text in fields if key in ("data", "text", "content"))
        size = tokens.of_text(text)
    else:
        text, size = _contents(data, is_text="text/" in described)
    is_image = name in IMAGES or "image/" in described
    return Part(
        "image",
        storable(f"[{name}]\n{text}".rstrip()),
        opaque_tokens=size or tokens.IMAGE_TOKENS,
        name="" if is_image else "file",
        size=len(payload) or 1,
        raw=str(zlib.crc32(payload.encode(errors="replace"))),
    )


def _fields(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    for name, inner in value.items() if isinstance(value, dict) else ():
        yield from _fields(inner, name)
    for inner in value if isinstance(value, list) else ():
        yield from _fields(inner, key)


def _decoded(data: str) -> bytes:
    return base64.b64decode(f"{data.replace('-', '+').replace('_', '/')}==")


def _contents(data: str, *, is_text: bool) -> tuple[str, int]:
    """Its text and its tokens. Of a link or of damaged data, we know neither."""
    try:
        if data.startswith("JVBERi"):
            return _pdf(data)
        if is_text and "://" not in data[:20]:
            text = _decoded(data).decode(errors="replace")
            return text, tokens.of_text(text)
        width, height = imagesize.get(BytesIO(_decoded(data[:HEAD_CHARS])))
    except ValueError, pypdfium2.PdfiumError:
        return "", 0
    if width > 0 and height > 0:
        return "", min(int(width * height) // PIXELS_PER_TOKEN + 1, MOST_IMAGE_TOKENS)
    return "", max(len(data) // RECORDED_BYTES_PER_TOKEN, tokens.IMAGE_TOKENS)


@lru_cache(maxsize=4)
def _pdf(data: str) -> tuple[str, int]:
    """A provider reads each page as text and as an image."""
    with _pdfium, closing(pypdfium2.PdfDocument(_decoded(data))) as document:
        pages = [page.get_textpage().get_text_bounded() for page in document]
    text = "\n".join(pages)
    return text, tokens.of_text(text) + len(pages) * PAGE_TOKENS
