"""Making other people's text fit for the database and for a header."""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Controls, line separators, and the overrides that make text read backwards. A no-break space stays.
_GAPS = re.compile("[\0-\x20\x7f-\x9f\u2028\u2029\u202d\u202e]+")


def clean_text(text: str, stand_in: str = "") -> str:
    """Drop or replace NUL and lone surrogates, which PostgreSQL refuses."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub(stand_in, text)


def one_line(text: str, limit: int) -> str:
    """Collapse line breaks, controls and runs of spaces, and cut to `limit` characters."""
    if not text.isprintable() or "  " in text:
        text = _GAPS.sub(" ", clean_text(text))
    text = text.strip()
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"
