"""How one region is doing, at a cost that does not grow with the ledger."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from notifications.ledger import tallies
from notifications.ledger.holds import unreleased
from notifications.models import Heartbeat, ProviderHealth
from notifications.reports.waiting import WORK_QUEUES, waits
from notifications.states import ROLES, State

SILENT_AFTER = 30.0  # seconds: three missed canaries

Heartbeats = dict[str, float | None]  # by role, the seconds since it was heard from


@dataclass(frozen=True)
class Status:
    states: dict[str, int]
    oldest_due: dict[str, float]  # by queue, the seconds that its first row has been due, holds apart
    heartbeats: Heartbeats
    tripped: dict[str, str]  # provider: cause
    holds: int

    @property
    def silent(self) -> list[str]:
        return silent_among(self.heartbeats)


def status_of(using: str, now: datetime) -> Status:
    waiting = waits(using, now)
    return Status(
        states=states_of(using),
        oldest_due={
            str(queue): max(wait.age for wait in waiting if wait.queue == queue) for queue in WORK_QUEUES
        },
        heartbeats=heartbeats_of(using, now),
        tripped=tripped_providers(using),
        holds=unreleased(using).count(),
    )


def states_of(using: str, **filters: Any) -> dict[str, int]:
    counts = tallies.totals(using, ["state"], pruned=False, **filters)
    return {str(state): counts.get((state,), 0) for state in State}


def tripped_providers(using: str) -> dict[str, str]:
    """Each account whose breaker is open, with the cause."""
    tripped = ProviderHealth.objects.using(using).filter(tripped_at__isnull=False)
    return dict(tripped.values_list("name", "cause"))


def heartbeats_of(using: str, now: datetime) -> Heartbeats:
    seen = dict(Heartbeat.objects.using(using).values_list("name", "seen_at"))
    return {name: (now - seen[name]).total_seconds() if name in seen else None for name in ROLES}


def silent_among(heartbeats: Heartbeats) -> list[str]:
    return [name for name, age in heartbeats.items() if age is None or age > SILENT_AFTER]
