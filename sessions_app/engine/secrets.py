"""Masking credentials in text that we copy."""

import re

import re2

REDACTED = "[redacted]"
# RE2 lets go of the interpreter and takes it straight back. Doing so often starves other threads.
SHORT = 300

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


def redact(text: str) -> str:
    """Mask what looks like a credential. Do it before clipping, which would hide the shape."""
    kept = rf"\1{REDACTED}"
    if len(text) < SHORT or _SUSPECT.search(text.encode("utf-8", "replace")):
        text = _LABELLED.sub(kept, _TOKENS.sub(REDACTED, text))
    return _IN_URL.sub(kept, _PASSWORD.sub(kept, text))
