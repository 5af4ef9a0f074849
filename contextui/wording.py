"""Words that several commands print."""


def many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """A transcript must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t\u3000\xa0" else "?" for c in text)
