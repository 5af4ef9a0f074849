"""A long text that differs little from an earlier one, kept as the difference."""

import re
from base64 import b85decode, b85encode
from compression import zstd

from .splices import shared_start

SENTENCE = re.compile(r"[^\n.。]+[.。]?")
MARGIN = 80


def make(text: str, base: str) -> str:
    return b85encode(zstd.compress(text.encode(), zstd_dict=_prefix(base))).decode()


def apply(patch: str, base: str) -> str:
    return zstd.decompress(b85decode(patch), zstd_dict=_prefix(base)).decode()


def _prefix(base: str) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base.encode(), is_raw=True).as_prefix


def news(text: str, base: str) -> str:
    """The sentences that the base lacks, for search."""
    start = max(shared_start(text, base) - MARGIN, 0)
    stop = len(text) - max(shared_start(text[::-1], base[::-1]) - MARGIN, 0)
    known = set(SENTENCE.findall(base))
    return "\n".join(new for new in SENTENCE.findall(text[start:stop]) if new not in known)
