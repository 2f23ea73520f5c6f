"""Keeps callers' text as text wherever it is shown."""

MAX_TEXT_LENGTH = 512


def printable(text: object, limit: int = MAX_TEXT_LENGTH) -> str:
    """Spell out control characters, so that text cannot forge a line or drive a terminal."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)[:limit])[:limit]
