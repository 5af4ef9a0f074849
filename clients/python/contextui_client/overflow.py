"""Telling a request that is too long from the provider's other refusals."""

import json
from importlib.resources import files

# Each wording, with who uses it. The server gives the same file to hooks in other languages.
WORDINGS = json.loads((files("contextui_client") / "overflows.json").read_bytes())


def is_overflow(error: Exception) -> bool:
    """Each SDK has error classes of its own, and all quote the provider's answer."""
    status = getattr(error, "status_code", None)
    return says_overflow(status, f"{getattr(error, 'code', '')} {error}")


def says_overflow(status: int | None, answer: str) -> bool:
    return status == 413 or any(each in answer.lower() for each in WORDINGS)
