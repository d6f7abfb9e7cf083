"""Where each line begins.

While any transaction stays open, PostgreSQL keeps the old versions of every row that has left a line, and a
search from the start of the line walks past them all. So that walk gets a fixed share of the relay's time,
and claims start where it last ended.
"""

import time
from datetime import datetime, timedelta

from django.utils import timezone

from notifications.ledger import leases
from notifications.ledger.leases import Line

DUTY = 0.05
LONGEST_REST = 10.0  # seconds
# A row is due from its `notify` and seen from its commit. One that took longer waits for the next look.
COMMITS_WITHIN = timedelta(seconds=5)


class Fronts:
    def __init__(self, using: str) -> None:
        self._using = using
        self._first_due: dict[Line, datetime] = {}
        self._looked_at = timezone.now()
        self._rest_until = 0.0

    def rest_left(self) -> float:
        return max(self._rest_until - time.monotonic(), 0)

    def look(self, now: datetime) -> None:
        began = time.monotonic()
        self._first_due, self._looked_at = leases.first_due(self._using), now
        self._rest_until = began + min((time.monotonic() - began) / DUTY, LONGEST_REST)

    def due(self, now: datetime) -> list[Line]:
        return [line for line, due_at in self._first_due.items() if due_at <= now]

    def since(self, line: Line) -> datetime:
        recently = self._looked_at - COMMITS_WITHIN
        return min(self._first_due.get(line, recently), recently)
