"""How one region is doing, at a cost that does not grow with the ledger."""

from dataclasses import dataclass
from datetime import datetime

from notifications.ledger import leases, tallies
from notifications.models import Heartbeat, Hold, ProviderHealth
from notifications.states import ROLES, Queue, State

SILENT_AFTER = 30.0  # seconds: three missed canaries


@dataclass(frozen=True)
class Status:
    states: dict[str, int]
    oldest_due: dict[str, float]  # by queue, the seconds that its first row has been due
    heartbeats: dict[str, float | None]  # seconds since each was heard from
    tripped: dict[str, str]  # provider: cause
    holds: int

    @property
    def silent(self) -> list[str]:
        return [name for name, age in self.heartbeats.items() if age is None or age > SILENT_AFTER]


def status_of(using: str, now: datetime) -> Status:
    counts = tallies.totals(using, ["state"], pruned=False)
    oldest_due = dict.fromkeys(map(str, (Queue.SEND, Queue.RETRY, Queue.POLL, Queue.MAINTENANCE)), 0.0)
    for line, due_at in [*leases.first_due(using).items(), *leases.first_handed_out(using).items()]:
        oldest_due[line.queue] = max(oldest_due[line.queue], (now - due_at).total_seconds())
    seen = dict(Heartbeat.objects.using(using).values_list("name", "seen_at"))
    return Status(
        states={str(state): counts.get((state,), 0) for state in State},
        oldest_due=oldest_due,
        heartbeats={name: (now - seen[name]).total_seconds() if name in seen else None for name in ROLES},
        tripped=dict(
            ProviderHealth.objects.using(using).filter(tripped_at__isnull=False).values_list("name", "cause")
        ),
        holds=Hold.objects.using(using).filter(released_at__isnull=True).count(),
    )
