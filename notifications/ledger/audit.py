"""Who did what, and why."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from notifications.exceptions import ActionRefused
from notifications.models import AuditEntry
from notifications.text import one_line

LONGEST_REASON = 500


@dataclass
class Staff:
    """The person behind an action. No action goes without a reason."""

    name: str
    reason: str

    def __post_init__(self) -> None:
        self.reason = one_line(self.reason, LONGEST_REASON)
        if not self.reason:
            raise ActionRefused("Give a reason. It goes into the audit log.")


def audit(using: str, staff: Staff, action: str, *, intent_id: int | None = None, **details: Any) -> None:
    """Call it in the action's transaction. `details` holds ids and counts, never an address."""
    AuditEntry.objects.using(using).create(
        at=timezone.now(),
        actor=staff.name,
        action=action,
        reason=staff.reason,
        intent_id=intent_id,
        details=details,
    )
