"""Applying evidence that arrives by itself: webhooks and bounces."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from notifications.conf import settings
from notifications.delivery.recording import log_change, observe
from notifications.evidence import Evidence
from notifications.ledger import receipts
from notifications.ledger.outcomes import Change, amend, storable
from notifications.ledger.snapshots import Snapshot
from notifications.ledger.sql import transaction
from notifications.logs import log_event
from notifications.policy.progress import Origin
from notifications.states import Source

BATCH = 1000
# An account may also carry other systems' mail, whose receipts will never match.
UNMATCHED_KEPT_FOR = timedelta(hours=24)


def apply_bounces(evidence: Sequence[Evidence]) -> int:
    """Apply those that carry one of our references, in whichever region, and return how many that was."""
    items, now = [("", storable(item)) for item in evidence], timezone.now()
    return sum(sum(_apply(using, items, Source.BOUNCE, now)) for using in settings().databases)


def apply_stored(using: str, now: datetime) -> bool:
    """Join a batch from the inbox to its intents. Returns whether more may be due."""
    with transaction(using):
        due = receipts.lock_due(using, now, BATCH)
        if not due:
            return False
        matched = _apply(
            using, [(receipt.provider, receipts.evidence_of(receipt)) for receipt in due], Source.WEBHOOK, now
        )
        early, done = [], []
        for receipt, found in zip(due, matched, strict=True):
            age = now - receipt.received_at
            if found or age > UNMATCHED_KEPT_FOR:
                done.append(receipt)
                if not found:
                    log_event(logging.INFO, "receipt.unmatched", provider=receipt.provider)
            else:
                receipt.due_at = now + age + timedelta(seconds=1)
                early.append(receipt)
        receipts.discard(using, done)
        receipts.reschedule(using, early)
    return len(due) == BATCH


def _apply(using: str, items: Sequence[tuple[str, Evidence]], source: Source, now: datetime) -> list[bool]:
    matches = receipts.match(using, items)
    by_intent: dict[int, list[tuple[str, Evidence, int]]] = {}
    for (provider, evidence), match in zip(items, matches, strict=True):
        if match:
            by_intent.setdefault(match[0], []).append((provider, evidence, match[1]))

    def take_news(intent: Snapshot) -> Change:
        news = [
            (evidence, Origin(source, provider or intent.progress.provider, submission))
            for provider, evidence, submission in by_intent[intent.progress.id]
        ]
        change = observe(intent, news, now)
        log_change(intent, change)
        return change

    if by_intent:
        amend(using, by_intent, take_news)
    return [match is not None for match in matches]
