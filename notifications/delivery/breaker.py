"""One worker's view of a provider account's health: what it has seen, and what the others have shared."""

import logging
import time
from datetime import UTC, datetime, timedelta

from notifications.conf import settings
from notifications.evidence import Evidence
from notifications.ledger import health
from notifications.ledger.snapshots import Sendable, Snapshot
from notifications.logs import log_event
from notifications.models import ProviderHealth
from notifications.policy import breaker, pacing
from notifications.policy.backoff import provider_wait
from notifications.states import Cause, Outcome, Queue

CONFIRMING = (Outcome.DELIVERED, Outcome.BOUNCED, Outcome.COMPLAINED)
ALERT_EVERY = 60.0
_SECOND = timedelta(seconds=1)
_NEVER = datetime.min.replace(tzinfo=UTC)


def close(using: str, known: ProviderHealth, sent_at: datetime, now: datetime) -> None:
    """A message sent at that time has shown that the cause is gone."""
    ramp_until = now + pacing.ramp_length(now - (known.tripped_at or now))
    if health.recover(using, known.name, known.cause, sent_at=sent_at, ramp_until=ramp_until):
        known.tripped_at, known.cause, known.ramp_until = None, "", ramp_until
        log_event(logging.WARNING, "provider.recovered", provider=known.name)


class Breaker:
    def __init__(self, using: str, name: str, queue: Queue) -> None:
        self._using, self._name, self._queue = using, name, queue
        self.health = ProviderHealth(name=name)
        self._news: dict[str, datetime] = {}  # by column of `health`, until it is shared
        self._share_at = self._alert_at = 0.0
        self._failed_for: set[str] = set()
        self._failing_since: datetime | None = None
        self._cause = Cause.NONE
        self._answered_sent_at: datetime | None = None  # of the latest message that the provider dealt with

    def is_blocked(self, now: datetime) -> bool:
        return bool(self.health.blocked_until and self.health.blocked_until > now)

    def is_ramping(self, now: datetime) -> bool:
        return bool(self.health.ramp_until and self.health.ramp_until > now)

    @property
    def is_stalled(self) -> bool:
        return self.health.cause == breaker.STALLED

    @property
    def is_suspect(self) -> bool:
        """Tripped, or its last word was a fault."""
        failed_at, accepted_at = self.health.failed_at, self.health.accepted_at
        return bool(self.health.tripped_at or (failed_at and not (accepted_at and accepted_at >= failed_at)))

    def probe_is_due(self, at: datetime) -> bool:
        return not self.health.next_probe_at or self.health.next_probe_at <= at

    def win_probe(self, now: datetime) -> bool:
        known = self.health
        known.next_probe_at = now + breaker.probe_interval(known.cause, now - (known.tripped_at or now))
        return health.win_probe(self._using, self._name, now, known.next_probe_at)

    def note_reply(self, evidence: Evidence, intent: Snapshot, sent_at: datetime, now: datetime) -> None:
        if evidence.cause in breaker.PROVIDER_FAULTS:
            if evidence.cause is not Cause.ACCOUNT or not _has_a_sender_of_its_own(intent):
                self._failed_for.add(intent.recipient_id or intent.token)
            self._cause, self._failing_since = evidence.cause, self._failing_since or now
            self._learn("failed_at", now, at_once=not self.is_suspect)
            if evidence.cause is Cause.ACCOUNT and time.monotonic() >= self._alert_at:
                self._alert_at = time.monotonic() + ALERT_EVERY
                log_event(
                    logging.ERROR, "provider.account_refused", provider=self._name, status=evidence.status
                )
        elif evidence.cause is Cause.RATE_LIMITED:
            self._learn("blocked_until", now + _wait(evidence), at_once=True)
        elif evidence.outcome is not Outcome.UNKNOWN and evidence.cause is not Cause.TOO_LATE:
            self._failed_for.clear()
            self._failing_since, self._answered_sent_at = None, sent_at
            self._learn("accepted_at", now, at_once=self.is_suspect)

    def note_lookup(self, evidence: Evidence, sent_at: datetime, now: datetime) -> None:
        """Trouble with lookups slows lookups, and never the sends."""
        if evidence.cause is Cause.RATE_LIMITED:
            self._learn("next_lookup_at", now + _wait(evidence), at_once=True)
        elif evidence.outcome in CONFIRMING:
            self._learn("confirmed_through", sent_at)
        elif evidence.outcome is Outcome.ACCEPTED and sent_at >= (self.health.awaiting_since or now):
            self._learn("pending_at", now)

    def _learn(self, column: str, at: datetime, *, at_once: bool = False) -> None:
        if at > (getattr(self.health, column) or _NEVER):
            setattr(self.health, column, at)
            self._news[column] = max(at, self._news.get(column, at))
            if at_once:
                self._share_at = 0.0

    def share_findings(self, now: datetime, *, idle: bool) -> None:
        """Tell the other workers what the latest replies showed. Routine news goes once a second."""
        if self._news and (idle or time.monotonic() >= self._share_at):
            health.advance(self._using, self._name, self._news)
            self._news, self._share_at = {}, time.monotonic() + 1
        if self._answered_sent_at and self.health.tripped_at and not self.is_stalled:
            close(self._using, self.health, self._answered_sent_at, now)
        self._answered_sent_at = None
        if self._failing_since and len(self._failed_for) >= breaker.RECIPIENTS_TO_TRIP:
            self.trip(self._cause, self._failing_since, now)
            self._failed_for.clear()
            self._failing_since = None

    def trip(self, cause: Cause, failing_since: datetime, now: datetime) -> None:
        # Retries gather the troublesome messages, so they need a longer silence before blaming the provider.
        since = failing_since - 2 * _SECOND if self._queue is Queue.RETRY else failing_since
        probe_at = now + breaker.probe_interval(cause, timedelta(0))
        if health.trip(self._using, self._name, cause, failing_since=since, now=now, probe_at=probe_at):
            self.health.tripped_at, self.health.cause, self.health.next_probe_at = now, cause, probe_at
            log_event(logging.ERROR, "provider.tripped", provider=self._name, cause=cause)


def _has_a_sender_of_its_own(intent: Snapshot) -> bool:
    """Providers refuse an unverified sender as they do an account, and one stray must not hold the rest."""
    return isinstance(intent, Sendable) and intent.sender not in ("", settings().sender)


def _wait(evidence: Evidence) -> timedelta:
    return provider_wait(evidence.retry_after) or _SECOND
