"""Shortening text, and keeping credentials and forged marks out of what we write."""

import re

import re2

REDACTED = "[redacted]"

_KEY_START = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----"
_KEY = _KEY_START + r"[^-]*(?:-(?!----)[^-]*)*(?:-----END[A-Z ]*-----)?"
_SHAPES = "|".join(
    [
        r"(?:sk|rk)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{16,}",  # OpenAI, Anthropic, DeepSeek, Stripe
        r"(?:gh[pousr]|github_pat|gsk|hf|npm)_(?=\w{0,80}[\dA-Z])\w{20,}",
        r"(?:glpat|xox[abeprs]|xai|pypi)-[\w-]{16,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"AIza[\w-]{30,}",
        r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # a JSON web token
    ]
)
_LABEL = r"""(?i:(?:key|token|secret|passw(?:or)?d)\\?["']?[ \t]{0,3}[:=][ \t]{0,3}\\?["']?"""
_LABEL += r"|(?:bearer|basic) )"
_VALUE = r"(?=[\w+/~!@#$%^*.-]{0,80}\d)[\w+/~!@#$%^*.=-]{12,}"
_TOKENS = re.compile(rf"{_KEY}|(?:(?<![\w-])|(?<=\\[nt]))(?:{_SHAPES})", re.ASCII)
_LABELLED = re.compile(f"({_LABEL}){_VALUE}", re.ASCII)
# RE2 is thirty times faster, but cannot look ahead. Without that it finds more, and never less.
_SUSPECT = re2.compile(
    re.sub(r"\(\?=.*?\)", "", f"{_KEY_START}|{_SHAPES}|{_LABEL}{_VALUE}").encode()
)
_PASSWORD = re.compile(r"""(PASSWORD=["']?|"password": ?")[^\s"']{4,}""")
_IN_URL = re.compile(r"(://[^\s/:@]{0,64}:)[^\s/@]{1,256}(?=@)")
# How our own messages open, and how they say whose words follow.
_MARKS = re.compile(
    r"""
      \[(?=Standing\ context|Summary\ of\ earlier|Your\ working\ notes|Context\ notice|\#\d+\ \w)
    | \((?=\#\d)(?:(?<=User\ \()|(?<=Assistant\ \()|(?<=Harness\ \())
    | \#\#\ (?=Goal\b|Recent\ instructions\ from|Work\ in\ window)
    | \.\ (?=Pinned:|Record:)
    | <(?=/?clipping_receipt)
    """,
    re.VERBOSE,
)


def defuse(text: str) -> str:
    """For text copied into a message of ours, where it could pass for our words or the person's."""
    return _MARKS.sub(r"\g<0>quoted: ", text)


def quotable(text: str) -> str:
    """Arguments are parsed from JSON text, whose escapes can stand for anything."""
    return defuse(redact(storable(text)))


def redact(text: str) -> str:
    """Mask what looks like a credential. Do it before clipping, which would hide the shape."""
    kept = rf"\1{REDACTED}"
    if _SUSPECT.search(text.encode("utf-8", "replace")):
        text = _LABELLED.sub(kept, _TOKENS.sub(REDACTED, text))
    return _IN_URL.sub(kept, _PASSWORD.sub(kept, text))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: max(length - 1, 0)].rstrip() + "…"


def gist(text: str, length: int) -> str:
    """One safe, short line."""
    # The margin keeps whole any credential that starts within reach, and skips the megabytes.
    line = " ".join(redact(text[: 4 * length + 400]).split())
    return clip(defuse(storable(line[: length + 40])), length)


def storable(text: str) -> str:
    """Text that any database and page can hold: no lone surrogate and no NUL."""
    if not text.isascii():
        text = text.encode("utf-8", "replace").decode()
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")
