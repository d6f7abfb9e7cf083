"""Applying evidence that arrives by itself: webhooks and bounces."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.transaction import atomic
from django.utils import timezone

from notifications.delivery.breaker import CONFIRMING
from notifications.delivery.recording import log_change, observe
from notifications.evidence import Evidence
from notifications.ledger import health, receipts
from notifications.ledger.outcomes import Change, amend, storable
from notifications.ledger.receipts import Stored
from notifications.ledger.snapshots import Snapshot
from notifications.ledger.sql import DATABASE_DOWN, transaction
from notifications.logs import log_defect, log_event
from notifications.policy.progress import Origin
from notifications.states import Source

BATCH = 1000
# An account may also carry other systems' mail, whose receipts will never match.
UNMATCHED_KEPT_FOR = timedelta(minutes=1)
KEPT_AT_MOST = timedelta(hours=24)

Confirmed = dict[str, datetime]  # by provider, when the newest message that it has reported on was sent


def apply_bounces(databases: Iterable[str], evidence: Sequence[Evidence]) -> int:
    """Apply those that carry one of our references, and return how many that was."""
    items, now = [("", storable(item)) for item in evidence], timezone.now()
    return sum(sum(_apply(using, items, Source.BOUNCE, now, {})) for using in databases)


def apply_stored(using: str, now: datetime) -> bool:
    """Join a batch from the inbox to its intents. Returns whether more may be due."""
    confirmed: Confirmed = {}
    with transaction(using):
        if not (due := receipts.lock_due(using, now, BATCH)):
            return False
        kept = _join_each_that_can_be(using, due, now, confirmed)
        kept = [receipt for receipt in kept if now - receipt.received_at < KEPT_AT_MOST]
        kept_ids = {receipt.id for receipt in kept}
        receipts.discard(using, [receipt for receipt in due if receipt.id not in kept_ids])
        receipts.postpone(using, kept, now)
    # After the commit, as every sender waits for this row.
    for provider, sent_at in confirmed.items():
        health.advance(using, provider, {"confirmed_through": sent_at})
    return len(due) == BATCH


def _join_each_that_can_be(
    using: str, due: list[Stored], now: datetime, confirmed: Confirmed
) -> list[Stored]:
    """Halves a batch that fails until the receipt at fault stands alone. That one is kept for a fix."""
    try:
        with atomic(using):
            return _join(using, due, now, confirmed)
    except DATABASE_DOWN:
        raise
    except Exception as error:
        if len(due) == 1:
            log_defect("receipt.unusable", error, receipt=due[0].id, provider=due[0].provider)
            return due
    halves = due[: len(due) // 2], due[len(due) // 2 :]
    return [kept for half in halves for kept in _join_each_that_can_be(using, half, now, confirmed)]


def _join(using: str, due: list[Stored], now: datetime, confirmed: Confirmed) -> list[Stored]:
    """Returns those that match nothing yet, and still may."""
    items = [(receipt.provider, receipt.evidence()) for receipt in due]
    # Read before matching: an attempt that is settled in between then shows in one or the other.
    awaiting_since = receipts.awaiting_ids_since(using)
    matched = _apply(using, items, Source.WEBHOOK, now, confirmed)
    early, strangers = [], Counter[tuple[str, str]]()
    for receipt, (provider, evidence), found in zip(due, items, matched, strict=True):
        if found:
            continue
        # An attempt is committed before its call, so only a receipt without our reference can be early.
        is_young = now - receipt.received_at < UNMATCHED_KEPT_FOR
        is_awaited = provider in awaiting_since and (
            awaiting_since[provider] < receipt.received_at + UNMATCHED_KEPT_FOR
        )
        if evidence.provider_id and not evidence.reference and (is_young or is_awaited):
            early.append(receipt)
        else:
            strangers[provider, evidence.outcome] += 1
    for (provider, outcome), count in strangers.items():
        log_event(logging.INFO, "receipt.unmatched", provider=provider, outcome=outcome, count=count)
    return early


def _apply(
    using: str, items: Sequence[tuple[str, Evidence]], source: Source, now: datetime, confirmed: Confirmed
) -> list[bool]:
    matches = receipts.match(using, items)
    by_intent: dict[int, list[tuple[Evidence, Origin]]] = {}
    for (_, evidence), match in zip(items, matches, strict=True):
        if match:
            origin = Origin(source, match.provider, match.submission)
            by_intent.setdefault(match.intent_id, []).append((evidence, origin))

    def take_news(intent: Snapshot) -> Change:
        news, provider, sent_at = (
            by_intent[intent.progress.id],
            intent.progress.provider,
            intent.progress.opened_at,
        )
        if sent_at and any(told.outcome in CONFIRMING and by.provider == provider for told, by in news):
            confirmed[provider] = max(sent_at, confirmed.get(provider, sent_at))
        change = observe(intent, news, now)
        log_change(intent, change)
        return change

    if by_intent:
        amend(using, by_intent, take_news)
    return [match is not None for match in matches]
