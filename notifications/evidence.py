"""What providers tell us, in our own words."""

from dataclasses import dataclass, field
from datetime import datetime

from notifications.states import Cause, Outcome


@dataclass(slots=True)
class Evidence:
    """One statement about one submission. The ledger keeps it as an observation."""

    outcome: Outcome
    cause: Cause = Cause.NONE
    status: str = ""  # the provider's own code or status word; holds nothing private
    detail: str = field(default="", repr=False)  # the provider's raw text, which may quote an address
    provider_id: str = ""
    reference: str = ""  # ours, where the provider echoes it
    event_id: str = ""  # the provider's id for this statement, where it has one
    occurred_at: datetime | None = None
    retry_after: float | None = None  # seconds


@dataclass(slots=True)
class InboundText:
    """An SMS that someone sent to one of our numbers."""

    origin: str = field(repr=False)
    our_number: str
    text: str = field(repr=False)
    provider_id: str
