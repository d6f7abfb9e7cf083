"""The host's own keys: events, recipients and batches."""

from hashlib import sha256
from uuid import UUID

from notifications.text import clean_text

LONGEST = 200


def identifier(value: object, what: str) -> str:
    """The key as it is stored. An empty one is a programming error: it would deduplicate everything."""
    if type(value) is str and 0 < len(value) <= LONGEST and value.isprintable():
        return value
    if not isinstance(value, str | int | UUID):
        raise TypeError(f"{what} must be text, not {type(value).__name__}.")
    text = str(value)
    if not text:
        raise ValueError(f"{what} must not be empty.")
    if len(text) <= LONGEST and clean_text(text) == text:
        return text
    # An index would refuse it and fail the order. The digest keeps it apart from its neighbours.
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
    return f"{clean_text(text)[: LONGEST - 33]}~{digest}"
