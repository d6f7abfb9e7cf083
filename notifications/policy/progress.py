"""What the transitions work on: an intent's projection, and the terms that it is sent under."""

from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct

from notifications.catalog import RetryPolicy
from notifications.states import Source, State


class Progress(Struct, frozen=True, gc=False, array_like=True):
    """The part of an intent that changes. `models.Intent` describes the fields."""

    id: int
    revision: int = 0
    state: State = State.PENDING
    reason: str = ""
    note: str = ""
    queue: str = ""
    lane: str = ""
    due_at: datetime | None = None
    leased_until: datetime | None = None
    held_by: int | None = None
    attempts: int = 0
    spent: int = 0
    checks: int = 0
    budget_from: datetime | None = None
    submission: int = 0
    rank: int = 0
    provider: str = ""
    provider_id: str = ""
    opened_at: datetime | None = None
    payload_hash: str = ""
    doubted_attempt: int = 0
    possible_duplicate: bool = False
    submitted_at: datetime | None = None
    finished_at: datetime | None = None


class Terms(Struct, frozen=True, kw_only=True):
    """What the type asks for, and what the intent's provider can do."""

    channel: str
    retry: RetryPolicy
    resend_unknown: bool
    await_receipt_for: timedelta
    follow_up: bool  # a signal receiver or a fallback is waiting for the final state
    poll_intervals: tuple[timedelta, ...]
    reconcile_for: timedelta
    key_window: timedelta | None = None
    lookup: bool = False
    search: bool = False
    webhooks: bool = False


class Origin(NamedTuple):
    """How a piece of evidence reached us, and which submission it is about."""

    source: Source
    provider: str
    submission: int
    attempt: int = 0  # known for a send reply only


def pinned_lane(provider: str) -> str:
    """The lane of work that only this provider can do. Any other lane is named after a channel."""
    return f"@{provider}"


def pinned_provider(lane: str) -> str | None:
    return lane[1:] if lane.startswith("@") else None
