"""One worker's way to one provider account: its slots, and its share of the quota."""

import time
from datetime import datetime, timedelta

from django.utils import timezone

from notifications.conf import settings
from notifications.delivery.breaker import Breaker
from notifications.ledger import health
from notifications.policy import pacing
from notifications.policy.breaker import probe_delay
from notifications.providers import build_provider
from notifications.states import Cause, Queue


class Gate:
    def __init__(self, using: str, name: str, queue: Queue) -> None:
        self.using, self.name, self.queue = using, name, queue
        self.account = settings().providers[name]
        self.provider = build_provider(name)
        self.breaker = Breaker(using, name, queue)
        self.slots = pacing.slots(self.account.concurrency, queue, settings().send_workers)
        self.busy = 0
        self._ask_quota_at: dict[tuple[str, float], float] = {}
        self._moved_at = time.monotonic()  # when a call last began or ended
        self._late_since = self._late_for = 0.0  # of an unbroken run of missed turns

    def takes_everything(self, now: datetime) -> bool:
        """If not, what it leaves may go to the next provider."""
        breaker = self.breaker
        return not (breaker.is_blocked(now) or breaker.health.tripped_at or breaker.is_ramping(now))

    def grant(self, wanted: int, urgent: bool, now: datetime, *, last_resort: bool) -> list[float]:
        """For each call that may be made, the monotonic time of its turn, or 0 for at once."""
        breaker = self.breaker
        if wanted <= 0 or breaker.is_blocked(now):
            return []
        # A provider that accepts and confirms nothing is still better than none.
        is_down = breaker.health.tripped_at and not (breaker.is_stalled and last_resort)
        if is_down and not breaker.probe_is_due(now - probe_delay(self.queue, urgent)):
            return []
        if self.queue is Queue.POLL:
            return self._grant_polls(wanted)
        # Each probe of a hanging provider becomes an unknown, so there is one at a time.
        if is_down and self.busy and time.monotonic() - self._moved_at < self.account.timeout:
            return []
        rate = pacing.send_rate(self.account.rate, breaker.health.ramp_until, now)
        turns = self._turns(
            "next_send_at", 1 if is_down else wanted, rate, pacing.horizon(self.queue, urgent)
        )
        if not turns or (is_down and not breaker.win_probe(now)):
            return []
        self.note_movement()
        return turns

    def grant_lookups(self, wanted: int) -> list[float]:
        """For searches. Each already has a turn on the account's quota, which it keeps."""
        turns = self._lookup_turns(wanted, pacing.SEARCH_HORIZON)
        return [0.0] * len(turns) if self.account.rate else turns

    def _grant_polls(self, wanted: int) -> list[float]:
        if not self.provider.capabilities.lookup:
            return [0.0] * wanted  # these only stop awaiting a webhook, and make no call
        turns = self._lookup_turns(wanted, pacing.POLL_HORIZON)
        if turns and self.account.rate:
            horizon = pacing.horizon(Queue.POLL, urgent=False)
            return self._turns("next_send_at", len(turns), self.account.rate, horizon)
        return turns

    def _lookup_turns(self, wanted: int, horizon: float) -> list[float]:
        rate = pacing.lookup_rate(self.account, self.provider.capabilities.lookup_rate)
        return self._turns("next_lookup_at", wanted, rate, horizon)

    def _turns(self, quota: health.Quota, wanted: int, rate: float | None, horizon: float) -> list[float]:
        if rate is None:
            return [0.0] * wanted
        if time.monotonic() < self._ask_quota_at.get((quota, horizon), 0):
            return []
        # With a slow database every turn would be missed, so they are booked further ahead until one is met.
        extra = min(self._late_for, pacing.LONGEST_EXTRA_LEAD)
        waits = health.reserve_turns(
            self.using,
            self.name,
            quota,
            wanted,
            spacing=pacing.spacing(rate),
            lead=pacing.LEAD + extra if quota == "next_send_at" else 0,  # a lookup opens no attempt
            horizon=horizon + extra,
        )
        now = time.monotonic()
        if len(waits) < wanted:
            self._ask_quota_at[quota, horizon] = now + pacing.ASK_AGAIN_AFTER
        return [now + wait for wait in waits]

    def has_missed(self, turn: float) -> bool:
        """A call made well after its turn would crowd the next ones. A Retry-After voids booked turns."""
        if not turn:
            return False
        now = time.monotonic()
        if self.account.rate and now > turn + pacing.TOLERANCE:
            self._late_since = self._late_since or now
            self._late_for = now - self._late_since
            return True
        self._late_since = self._late_for = 0.0
        return self.breaker.is_blocked(timezone.now())

    def note_movement(self) -> None:
        self._moved_at = time.monotonic()

    def share_findings(self, now: datetime) -> None:
        self.breaker.share_findings(now, idle=not self.busy)
        silence = time.monotonic() - self._moved_at
        if self.queue is Queue.SEND and self.busy >= self.slots and silence > self.account.timeout:
            self.breaker.trip(Cause.PROVIDER_DOWN, now - timedelta(seconds=silence), now)
            self.note_movement()
