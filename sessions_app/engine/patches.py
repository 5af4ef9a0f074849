"""A long text that differs little from an earlier one, kept as the difference."""

import re
from base64 import b85decode, b85encode

import zstandard

from .splices import shared_start

SENTENCE = re.compile(r"[^\n.。]+[.。]?")
MARGIN = 80


def make(text: str, base: str) -> str:
    compressor = zstandard.ZstdCompressor(dict_data=_dictionary(base))
    return b85encode(compressor.compress(text.encode())).decode()


def apply(patch: str, base: str) -> str:
    decompressor = zstandard.ZstdDecompressor(dict_data=_dictionary(base))
    return decompressor.decompress(b85decode(patch)).decode()


def _dictionary(base: str) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base.encode(), zstandard.DICT_TYPE_RAWCONTENT)


def news(text: str, base: str) -> str:
    """The sentences that the base lacks, for search."""
    start = max(shared_start(text, base) - MARGIN, 0)
    stop = len(text) - max(shared_start(text[::-1], base[::-1]) - MARGIN, 0)
    known = set(SENTENCE.findall(base))
    return "\n".join(new for new in SENTENCE.findall(text[start:stop]) if new not in known)
