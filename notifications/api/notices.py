"""What a caller hands in."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any


@dataclass(slots=True)
class Recipient:
    id: str  # the host's own, such as "seller:73". It appears in keys, so it should not be an address.
    email: str | None = field(default=None, repr=False)
    phone: str | None = field(default=None, repr=False)
    name: str | None = field(default=None, repr=False)
    locale: str | None = None
    timezone: str | None = None
    region: str | None = None  # where this person's data must stay


@dataclass(slots=True)
class Notice:
    """One event for one recipient. It becomes an intent on each channel of its type."""

    type: str
    _: KW_ONLY
    event: str
    to: Recipient
    context: Mapping[str, Any] | None = field(default=None, repr=False)
    send_at: datetime | None = None
