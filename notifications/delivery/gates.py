"""One worker's way to one provider account: its slots, its share of the quota, and the circuit breaker."""

import logging
import time
from datetime import datetime, timedelta

from notifications.conf import settings
from notifications.evidence import Evidence
from notifications.ledger import health
from notifications.logs import log_event
from notifications.models import ProviderHealth
from notifications.policy import pacing
from notifications.policy.backoff import provider_wait
from notifications.providers import build_provider
from notifications.states import Cause, Outcome, Queue

_PROVIDER_FAULTS = (Cause.PROVIDER_DOWN, Cause.ACCOUNT)
_SECOND = timedelta(seconds=1)


class Gate:
    def __init__(self, using: str, name: str, queue: Queue) -> None:
        self.using, self.name, self.queue = using, name, queue
        self.account = settings().providers[name]
        self.provider = build_provider(name)
        self.slots = pacing.slots(self.account.concurrency, queue, settings().send_workers)
        self.busy = 0
        self.health = ProviderHealth(name=name)
        self._ask_quota_at: dict[tuple[str, float], float] = {}
        self._moved_at = time.monotonic()
        self._failures, self._failure_cause = 0, Cause.NONE
        self._failing_since: datetime | None = None
        self._answered_sent_at: datetime | None = None  # of the latest message that the provider dealt with
        self._wait = timedelta(0)
        self._lookups_resume_at = 0.0

    def is_blocked(self, now: datetime) -> bool:
        return bool(self.health.blocked_until and self.health.blocked_until > now)

    def takes_everything(self, now: datetime) -> bool:
        """If not, what it leaves may go to the next provider."""
        return not (self.is_blocked(now) or self.health.tripped_at or self._is_ramping(now))

    def _is_ramping(self, now: datetime) -> bool:
        return bool(self.health.ramp_until and self.health.ramp_until > now)

    def grant(self, wanted: int, urgent: bool, now: datetime) -> list[float]:
        """For each call that may be made, the monotonic time of its turn, or 0 for at once."""
        if not self.busy:
            self._moved_at = time.monotonic()
        if wanted <= 0 or self.is_blocked(now):
            return []
        if self.queue is Queue.POLL:
            return self.grant_lookups(wanted)
        if self.health.tripped_at:
            self.health.blocked_until = until = now + pacing.probe_interval(now - self.health.tripped_at)
            return [0.0] if health.win_probe(self.using, self.name, now, until) else []
        rate = pacing.send_rate(self.account.rate, self.health.ramp_until, now)
        return self._turns("next_send_at", wanted, rate, pacing.horizon(self.queue, urgent))

    def grant_lookups(self, wanted: int) -> list[float]:
        if time.monotonic() < self._lookups_resume_at:
            return []
        rate = pacing.lookup_rate(self.account, self.provider.capabilities.lookup_rate)
        turns = self._turns("next_lookup_at", wanted, rate, pacing.LOOKUP_HORIZON)
        if turns and self.account.rate:
            return self._turns(
                "next_send_at", len(turns), self.account.rate, pacing.horizon(Queue.POLL, False)
            )
        return turns

    def _turns(self, quota: health.Quota, wanted: int, rate: float | None, horizon: float) -> list[float]:
        if rate is None:
            return [0.0] * wanted
        if time.monotonic() < self._ask_quota_at.get((quota, horizon), 0):
            return []
        waits = health.reserve_turns(
            self.using,
            self.name,
            quota,
            wanted,
            spacing=pacing.spacing(rate),
            lead=pacing.LEAD,
            horizon=horizon,
        )
        now = time.monotonic()
        if len(waits) < wanted:
            self._ask_quota_at[quota, horizon] = now + pacing.ASK_AGAIN_AFTER
        return [now + wait for wait in waits]

    def has_missed(self, turn: float) -> bool:
        """A call made well after its turn would crowd those after it past the quota."""
        return bool(turn and self.account.rate and time.monotonic() > turn + pacing.TOLERANCE)

    def note_reply(self, evidence: Evidence, sent_at: datetime, now: datetime) -> None:
        self._moved_at = time.monotonic()
        if evidence.cause in _PROVIDER_FAULTS:
            self._failures += 1
            self._failure_cause, self._failing_since = evidence.cause, self._failing_since or now
        elif evidence.cause is Cause.RATE_LIMITED:
            self._wait = max(self._wait, provider_wait(evidence.retry_after) or _SECOND)
        elif evidence.outcome is not Outcome.UNKNOWN and evidence.cause is not Cause.TOO_LATE:
            self._failures, self._failing_since, self._answered_sent_at = 0, None, sent_at

    def note_lookup(self, evidence: Evidence) -> None:
        """Trouble with lookups slows lookups, and never the sends."""
        if evidence.cause is Cause.RATE_LIMITED:
            wait = provider_wait(evidence.retry_after) or _SECOND
            self._lookups_resume_at = time.monotonic() + wait.total_seconds()

    def share_findings(self, now: datetime) -> None:
        """Tell the other workers what the latest replies showed."""
        if self._answered_sent_at:
            self._share_success(self._answered_sent_at, now)
            self._answered_sent_at = None
        if self._wait:
            self.health.blocked_until = now + self._wait
            health.block(self.using, self.name, now + self._wait)
            self._wait = timedelta(0)
        if self._failing_since and self._failures >= pacing.FAILURES_TO_TRIP:
            self._trip(self._failure_cause, self._failing_since, now)
            self._failures, self._failing_since = 0, None
        silence = time.monotonic() - self._moved_at
        if self.queue is not Queue.POLL and self.busy >= self.slots and silence > self.account.timeout:
            self._trip(Cause.PROVIDER_DOWN, now - timedelta(seconds=silence), now)
            self._moved_at = time.monotonic()

    def _share_success(self, sent_at: datetime, now: datetime) -> None:
        if self.health.tripped_at:
            ramp_until = now + pacing.ramp_length(now - self.health.tripped_at)
            if health.recover(self.using, self.name, sent_at=sent_at, ramp_until=ramp_until):
                self.health = ProviderHealth(name=self.name, ramp_until=ramp_until)
                log_event(logging.WARNING, "provider.recovered", provider=self.name)
        if not self.health.accepted_at or now - self.health.accepted_at > _SECOND:
            health.note_acceptance(self.using, self.name, now)
            self.health.accepted_at = now

    def _trip(self, cause: Cause, failing_since: datetime, now: datetime) -> None:
        # Retries gather the troublesome messages, so they need a longer silence before blaming the provider.
        since = failing_since - 2 * _SECOND if self.queue is Queue.RETRY else failing_since
        until = now + pacing.probe_interval(timedelta(0))
        if health.trip(self.using, self.name, cause, failing_since=since, now=now, until=until):
            if not self.health.tripped_at:
                log_event(logging.WARNING, "provider.tripped", provider=self.name, cause=cause)
            self.health.tripped_at, self.health.blocked_until = self.health.tripped_at or now, until
