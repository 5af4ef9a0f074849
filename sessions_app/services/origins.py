"""Web origins, in the one spelling that browsers send and that is safe inside a header."""

import re

_ORIGIN = re.compile(r"(https?)://([a-z0-9-]+(?:\.[a-z0-9-]+)*)(?::([0-9]{1,5}))?/?")
_USUAL_PORTS = {"http": 80, "https": 443}


def normalized(text: str) -> str:
    match = _ORIGIN.fullmatch(text.strip().lower())
    if not match or int(match[3] or 0) > 65535:
        raise ValueError("an origin is a scheme, a host and a port, as in http://localhost:3000")
    scheme, host, port = match.groups()
    is_usual = port is None or int(port) == _USUAL_PORTS[scheme]
    return f"{scheme}://{host}" if is_usual else f"{scheme}://{host}:{int(port)}"


def listed(given: object) -> list[str]:
    """Read origins from a list, or from text with spaces or commas between them."""
    texts = given.replace(",", " ").split() if isinstance(given, str) else given
    if not isinstance(texts, list):
        raise ValueError("give a list of origins")
    return list(dict.fromkeys(normalized(str(text)) for text in texts))
