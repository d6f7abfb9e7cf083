"""Reading and writing holds."""

from notifications.models import Hold
from notifications.policy.holds import Scope


def holds_in_force(using: str) -> list[Scope]:
    rows = Hold.objects.using(using).filter(released_at__isnull=True).order_by("id").values(*Scope._fields)
    return [Scope(**{**row, "cohort": frozenset(row["cohort"])}) for row in rows]
