"""A batch has no state of its own: its counts are derived from its intents."""

from notifications.models import FrozenInputs, Intent
from notifications.reports.breakdowns import Breakdown, shares_of

MOST_COUNTED = 100_000


def batch_breakdown(using: str, batch: str) -> Breakdown:
    ids = FrozenInputs.objects.using(using).filter(batch=batch).exclude(batch="").values("pk")
    members = Intent.objects.using(using).filter(pk__in=ids[:MOST_COUNTED])
    return Breakdown(members, shares_of(members), complete=not ids[MOST_COUNTED:].exists())
