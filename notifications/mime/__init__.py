"""An `Email` as bytes: the same bytes every time.

The `email` package spends longer on one message than the rest of a send together, so this fills a fixed
frame instead. The result is 7-bit, unless an address itself is not ASCII.
"""

from notifications.messages import Email
from notifications.mime.body import body_of
from notifications.mime.headers import REFERENCE_HEADER, headers_of, message_id

__all__ = ["REFERENCE_HEADER", "build_mime", "message_id"]


def build_mime(email: Email) -> bytes:
    """Raises `RenderError` for an address, header or content type that mail cannot carry."""
    return headers_of(email).encode() + body_of(email)
