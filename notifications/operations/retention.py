"""Removing what has outlived its period. Each is counted from when the intent finished."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import datetime

from notifications.conf import settings
from notifications.ledger import cursors, retention
from notifications.ledger.audit import Staff, audit
from notifications.ledger.leftovers import leftovers
from notifications.ledger.sql import housekeeping
from notifications.models import Observation

BATCH = 1000


@dataclass
class Pruned:
    ledger: int = 0  # intents
    content: int = 0  # intents
    raw_payloads: int = 0  # observations
    other: int = 0  # audit entries, holds, bulk actions and suppressions


def prune(using: str, now: datetime) -> bool:
    """One small batch. Returns whether there is more."""
    return _prune_batch(using, now, Pruned())


def prune_all(using: str, staff: Staff, now: datetime) -> Pruned:
    audit(using, staff, "prune", **asdict(due_for_pruning(using, now)))
    pruned = Pruned()
    while _prune_batch(using, now, pruned):
        pass
    return pruned


def due_for_pruning(using: str, now: datetime) -> Pruned:
    """The dry run."""
    periods = settings().retention
    ledger = now - periods.ledger
    content, raw = (
        cursors.finished_before(using, now - period).filter(finished_at__gte=ledger)
        for period in (periods.content, periods.raw_payloads)
    )
    return Pruned(
        ledger=cursors.finished_before(using, ledger).count(),
        content=content.filter(erased_at__isnull=True).count(),
        raw_payloads=Observation.objects.using(using).filter(intent_id__in=raw).exclude(detail="").count(),
        other=sum(kind.rows.count() for kind in leftovers(using, now)),
    )


def _prune_batch(using: str, now: datetime, pruned: Pruned) -> bool:
    # The ledger first, so that nothing is blanked only to be deleted.
    removals: dict[str, Callable[[list[int]], int]] = {
        "ledger": lambda ids: retention.remove_intents(using, ids, now),
        "content": lambda ids: retention.remove_content(using, ids, now),
        "raw_payloads": lambda ids: retention.remove_raw_payloads(using, ids),
    }
    for period, remove in removals.items():
        with housekeeping(using):
            ids, has_more = cursors.lock_next(
                using, period, now - getattr(settings().retention, period), BATCH
            )
            setattr(pruned, period, getattr(pruned, period) + remove(ids))
        if has_more:
            return True
    for kind in leftovers(using, now):
        with housekeeping(using):
            removed = kind.remove(BATCH)
        pruned.other += removed
        if removed == BATCH:
            return True
    cursors.end_pass(using)
    return False
