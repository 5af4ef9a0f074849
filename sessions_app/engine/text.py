"""Shortening text, and keeping credentials and forged marks out of what we write."""

import re

REDACTED = "[redacted]"

_TOKENS = re.compile(
    r"""
    -----BEGIN\ [A-Z ]{0,30}PRIVATE\ KEY-----[^-]*(?:-(?!----)[^-]*)*(?:-----END[A-Z ]*-----)?
    | (?:(?<![A-Za-z0-9_-])|(?<=\\[nt]))(?:
        (?:sk|rk)[-_](?=[\w-]{0,80}[\dA-Z])[\w-]{16,}      # OpenAI, Anthropic, DeepSeek, Stripe
      | (?:gh[pousr]|github_pat|gsk|hf|npm)_(?=\w{0,80}[\dA-Z])\w{20,}
      | (?:glpat|xox[abeprs]|xai|pypi)-[\w-]{16,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}
      | AIza[\w-]{30,}
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*                     # a JSON web token
    )
    """,
    re.VERBOSE | re.ASCII,
)
_LABELLED = re.compile(
    r"""
    ( (?:key|token|secret|passw(?:or)?d) \\?["']? [ \t]{0,3} [:=] [ \t]{0,3} \\?["']?
    | (?:bearer|basic) [ ]
    )
    (?=[\w+/~!@\#$%^*.-]{0,80}\d) [\w+/~!@\#$%^*.=-]{12,}
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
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
    text = _TOKENS.sub(REDACTED, text)
    for pattern in (_LABELLED, _PASSWORD, _IN_URL):
        text = pattern.sub(rf"\1{REDACTED}", text)
    return text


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
