"""The worker of the maintenance queue: small batches of housekeeping, woken by beat."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import connections
from django.utils import timezone

from notifications.delivery.background import Background
from notifications.delivery.followups import follow_up
from notifications.ledger.holds import holds_in_force
from notifications.ledger.sql import DATABASE_DOWN
from notifications.logs import log_defect
from notifications.states import Queue


@dataclass(frozen=True)
class Chore:
    """`run(using, now)` does one small batch, and returns true if there is more to do at once."""

    run: Callable[[str, datetime], bool | None]
    every: float  # seconds
    # The share of the worker's time that it may take while it has a backlog, leaving the rest to sends.
    duty: float = 1.0
    pausable: bool = True


class Housekeeper(Background):
    """Repeats one chore. Each has a thread, so a long prune does not delay a receipt."""

    def __init__(self, region: str, chore: Chore) -> None:
        super().__init__(region, Queue.MAINTENANCE)
        self._chore = chore
        self._due_at = 0.0
        self._has_more = False

    def step(self) -> float | None:
        began = time.monotonic()
        if self.stopping:
            return None
        if began < self._due_at:
            return self._due_at - began if self._has_more else None
        self._has_more = self._run_chore()
        took = time.monotonic() - began
        # Slightly early, so that a chore due every second does not miss every other tick.
        self._due_at = began + (took / self._chore.duty if self._has_more else self._chore.every - 0.2)
        return 0 if self._has_more else None

    def _run_chore(self) -> bool:
        if self._chore.pausable and any(
            hold.covers_all(Queue.MAINTENANCE, "") for hold in holds_in_force(self.using)
        ):
            return False
        try:
            return bool(self._chore.run(self.using, timezone.now()))
        except DATABASE_DOWN:
            raise
        except Exception as error:
            log_defect("chore.failed", error, region=self.region, chore=self._chore.run.__name__)
            return False


class FollowUps(Background):
    """Runs the host's receivers, on a thread where a slow one delays only other receivers."""

    def __init__(self, region: str, ask_for_more: Callable[[], None]) -> None:
        super().__init__(region, Queue.MAINTENANCE)
        self._ask_for_more = ask_for_more
        self._hand_outs: deque[tuple[Sequence[int], bool]] = deque()

    def offer(self, ids: Sequence[int], more: bool) -> None:
        self._hand_outs.append((ids, more))
        self.wake()

    def step(self) -> float | None:
        if self.stopping or not self._hand_outs:
            return None
        ids, more = self._hand_outs.popleft()
        for connection in connections.all(initialized_only=True):
            if connection.alias != self.using:  # a receiver's own, which nothing else would ever renew
                connection.close_if_unusable_or_obsolete()
        follow_up(self.using, ids, timezone.now())
        if more:
            self._ask_for_more()
        return 0
