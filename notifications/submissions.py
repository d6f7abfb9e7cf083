"""A notice as it arrives from outside Python, over HTTP or in a file."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from notifications.identifiers import LONGEST

Key = Annotated[str, Meta(min_length=1, max_length=LONGEST, pattern=r"\S")]


class Strict(Struct, forbid_unknown_fields=True, gc=False):
    """A misspelt `send_at` must be refused, or the message would go out at once."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # its fields may hold addresses


class To(Strict):
    """The recipient. `id` is your own, such as `seller:73`, and never an address."""

    id: Key
    email: str | None = None
    phone: str | None = None
    name: str | None = None
    locale: str | None = None
    timezone: str | None = None
    region: str | None = None


class Submission(Strict):
    """One event for one recipient. Its key is the type, the event and the recipient's id."""

    type: Key
    event: Key
    to: To
    context: dict[str, Any] | None = None
    send_at: Annotated[datetime, Meta(tz=True)] | None = None
