"""Pausing and resuming. A hold is a row, so it outlives every worker and the broker."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from notifications.conf import settings
from notifications.exceptions import ActionRefused
from notifications.identifiers import identifier
from notifications.ledger import holds, leases
from notifications.ledger.audit import Staff, audit
from notifications.ledger.selections import Selection
from notifications.ledger.sql import transaction
from notifications.models import Hold
from notifications.operations import scopes
from notifications.policy.holds import QUEUES_HELD, Scope
from notifications.policy.progress import pinned_lane
from notifications.providers.lanes import accounts_for, channel_of
from notifications.states import Queue

LARGEST_COHORT = 10_000  # every worker reads it twice a second
LOOK_AHEAD = 5000  # rows of each line: more than the workers send between two looks


class Resumed(NamedTuple):
    released: list[Hold]
    remaining: list[Hold]  # still in force, and may cover the same work


def pause(
    using: str,
    staff: Staff,
    *,
    queue: str = "",
    channel: str = "",
    provider: str = "",
    type: str = "",
    version: int | None = None,
    batch: str = "",
    cohort: Iterable[str] = (),
    ahead: bool = False,
) -> Hold:
    """With no queue it stops sends and retries. `ahead` allows a batch or cohort that has no intent yet."""
    scope = _scope(using, queue, channel, provider, type, version, batch, cohort)
    if scope["queue"] == Queue.MAINTENANCE and sum(map(bool, scope.values())) > 1:
        raise ActionRefused("The maintenance queue can only be paused as a whole.")
    scopes.check_template(using, type, version)
    scopes.check_route(using, channel, provider, type)
    if not ahead:
        scopes.check_batch(using, scope["batch"])
        scopes.check_cohort(using, scope["cohort"])
        in_batch = Selection(batch=scope["batch"], channel=channel, type=type, version=version)
        if batch and not in_batch.queryset(using).exists():
            raise ActionRefused("No intent in that batch has that channel, type and version.")
    with transaction(using):
        hold = holds.place(using, scope, staff.name, staff.reason, timezone.now())
        audit(using, staff, "pause", hold=hold.pk, scope=str(hold))
    return hold


def resume(
    using: str,
    staff: Staff,
    hold_id: int | None = None,
    *,
    queue: str = "",
    channel: str = "",
    provider: str = "",
    type: str = "",
    version: int | None = None,
    batch: str = "",
    cohort: Iterable[str] = (),
) -> Resumed:
    """Release a hold by its id, or by exactly the scope that it was given."""
    scope = _scope(using, queue, channel, provider, type, version, batch, cohort)
    if hold_id is not None and any(scope.values()):
        raise ActionRefused("Name the hold by its id or by its scope, not by both.")
    with transaction(using):
        released = holds.release(using, scope if hold_id is None else {"pk": hold_id}, timezone.now())
        for hold in released:
            audit(using, staff, "resume", hold=hold.pk, scope=str(hold))
    remaining = list(holds.unreleased(using))
    if not released:
        asked = f"on exactly this: {Hold(**scope)}" if hold_id is None else f"with the id {hold_id}"
        others = "; ".join(f"hold {hold.pk} on {hold}" for hold in remaining) or "none"
        raise ActionRefused(f"No hold is in force {asked}. In force: {others}.")
    return Resumed(released, remaining)


def park_held(using: str, now: datetime) -> bool:
    """Move held rows out of the way of those behind them. With nothing due, there is nothing to read.

    A hold on a provider is left to the workers, who alone know whether another provider takes the row.
    """
    in_force = holds.holds_in_force(using)
    _unpark_for_other_providers(using, in_force)
    narrow = [hold for hold in in_force if hold.is_narrow and not hold.provider]
    lines = [line for line, due_at in leases.first_due(using).items() if due_at <= now] if narrow else []
    parked = sum(
        holds.park_front(using, hold, line, now, LOOK_AHEAD)
        for hold in narrow
        for line in lines
        if line.queue in QUEUES_HELD[hold.queue]
    )
    return parked >= LOOK_AHEAD // 10  # a trickle can wait for the next look


def _unpark_for_other_providers(using: str, in_force: list[Scope]) -> None:
    """Rows that were parked while every provider was on hold may go as soon as any one is not."""
    region = settings().region_of(using)
    for hold in in_force:
        if hold.provider and not hold.is_narrow:
            channel = channel_of(region, pinned_lane(hold.provider))
            for queue in QUEUES_HELD[hold.queue]:
                if any(
                    not any(other.covers_all(queue, channel, name) for other in in_force)
                    for name in accounts_for(region, channel)
                ):
                    leases.unpark(using, hold.id, queue, channel)


def _scope(
    using: str,
    queue: str,
    channel: str,
    provider: str,
    type: str,
    version: int | None,
    batch: str,
    cohort: Iterable[str],
) -> dict[str, Any]:
    if isinstance(cohort, str):
        raise TypeError("cohort must be a list of recipient ids, not one text.")
    recipients = sorted({identifier(recipient, "A recipient id") for recipient in cohort})
    if len(recipients) > LARGEST_COHORT:
        raise ActionRefused(f"A cohort is at most {LARGEST_COHORT:,} recipients. Pause their type or batch.")
    return {
        "queue": scopes.read_queue(using, queue),
        "channel": channel,
        "provider": provider,
        "type": type,
        "version": version,
        "batch": batch and identifier(batch, "batch"),
        "cohort": recipients,
    }
