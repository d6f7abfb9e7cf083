"""The bodies of requests and replies. Their docstrings appear in the OpenAPI description."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw, Struct

from notifications.api.submitting import Result
from notifications.submissions import Key, Strict

MAX_ITEMS = 1000

_ITEMS = {"items": {"$ref": "#/components/schemas/Submission"}, "maxItems": MAX_ITEMS}


class Batch(Strict):
    """Several requests may share a `batch` id. Without one, a new id is made."""

    # Left unparsed here, so that one malformed item spoils no other.
    items: Annotated[list[Raw], Meta(extra_json_schema=_ITEMS)]
    batch: Key | None = None


class Cancellation(Strict):
    """The event whose unsent intents to cancel. The `reason` goes into the audit log."""

    event: Key
    type: Key | None = None
    recipient_id: Key | None = None
    reason: Key = "Asked over HTTP."


class Subject(Strict):
    """A person, by id or address or both. The `reason` goes into the audit log."""

    reason: Key
    recipient_id: Key | None = None
    address: str | None = None


class IntentBrief(Struct, gc=False):
    id: int
    channel: str
    state: str
    reason: str


class ItemAnswer(Struct, gc=False):
    """What became of one item. `reason` and `detail` are empty unless it was refused or in conflict."""

    result: Result
    reason: str
    detail: str
    intents: list[IntentBrief]


class BatchAnswer(Struct):
    """An answer for each item, in the order of the request."""

    batch: str
    counts: dict[str, int]
    items: list[ItemAnswer]


class IntentStatus(IntentBrief):
    type: str
    event: str
    recipient_id: str
    batch: str
    possible_duplicate: bool
    created_at: datetime
    finished_at: datetime | None
    verdict: str


class BatchStatus(Struct):
    """Intents by state, and a page of them, newest first. Pass `next` as `before` for the next page."""

    batch: str
    total: int
    complete: Annotated[bool, Meta(description="False if the batch is too large to count to its end.")]
    states: dict[str, int]
    intents: list[IntentStatus]
    next: int | None


class Cancelled(Struct):
    cancelled: int


class Problem(Struct):
    """Why the whole request was refused."""

    reason: str
    detail: str
