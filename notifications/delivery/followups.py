"""What follows a final state: the host's signal, and starting or dropping a fallback.

A finished intent stays due until both are done, so a crash repeats them and never loses them.
"""

import logging
import time
from collections.abc import Collection, Mapping
from datetime import datetime

from django.db.models import QuerySet

from notifications.catalog import Fallback, declared_types
from notifications.conf import settings
from notifications.delivery.terms import terms_for
from notifications.ledger.outcomes import Change, amend
from notifications.ledger.snapshots import Snapshot
from notifications.logs import log_defect, log_event
from notifications.models import Intent
from notifications.notification_types import DJANGO_MAIL
from notifications.policy import transitions
from notifications.signals import intent_finished
from notifications.states import Queue, Reason, State

RECORD_EVERY = 1.0  # seconds; bounds what a crash repeats
_REACHED = (State.DELIVERED, State.SUBMITTED)  # once finished: plain SMTP tells no more than `submitted`
_MISSED = (State.FAILED, State.SUPPRESSED, State.SKIPPED, State.UNCONFIRMED)


def follow_up(using: str, ids: Collection[int], now: datetime) -> None:
    due = Intent.objects.using(using).filter(pk__in=ids, queue=Queue.MAINTENANCE)
    intents = list(due.select_related("event").order_by("pk"))
    for intent in intents:  # first, so that no receiver keeps one of these fallbacks waiting
        _settle_fallback(using, intent, now)
    announced: dict[int, tuple[str, datetime | None]] = {}
    record_at = time.monotonic() + RECORD_EVERY
    for intent in intents:
        announced[intent.pk] = (intent.state, intent.finished_at)
        _announce(intent)
        if intent is intents[-1] or time.monotonic() > record_at:
            _record_announced(using, announced)
            announced, record_at = {}, time.monotonic() + RECORD_EVERY


def _record_announced(using: str, announced: Mapping[int, tuple[str, datetime | None]]) -> None:
    """Goes by the final state and not the revision: slow receivers outlast a lease, and would never end."""

    def close(intent: Snapshot) -> Change | None:
        progress = intent.progress
        is_same = (progress.state, progress.finished_at) == announced[progress.id]
        is_due = progress.queue == Queue.MAINTENANCE
        return Change(transitions.followed_up(progress)) if is_same and is_due else None

    amend(using, announced, close)


def is_needless_fallback(intent: Snapshot, region: str) -> bool:
    """Asked again before the attempt, in case the follow-up is running behind."""
    if intent.progress.attempts or fallback_channel(intent.type) != intent.channel:
        return False
    using = settings().database_of(region)
    fallback = Intent.objects.using(using).get(pk=intent.progress.id)
    reached = _other_channel(using, fallback).filter(state__in=_REACHED, finished_at__isnull=False)
    # A resend is wanted for its own sake, but a reissued fallback is still only a fallback.
    return (not fallback.generation or fallback.reason == Reason.FALLBACK) and reached.exists()


def _fallback_of(type_name: str) -> Fallback | None:
    kind = declared_types().get(type_name)
    return kind.fallback if kind else None


def fallback_channel(type_name: str) -> str | None:
    rule = _fallback_of(type_name)
    return rule.channel if rule else None


def _other_channel(using: str, intent: Intent) -> QuerySet[Intent]:
    same_event = Intent.objects.using(using).filter(event=intent.event_id)
    return same_event.filter(recipient_id=intent.recipient_id).exclude(channel=intent.channel)


def _settle_fallback(using: str, intent: Intent, now: datetime) -> None:
    rule = _fallback_of(intent.type)
    if not rule or rule.channel == intent.channel or intent.state not in _REACHED + _MISSED:
        return
    starts = dict(_other_channel(using, intent).values_list("pk", "starts_at"))

    def settle(fallback: Snapshot) -> Change | None:
        progress = fallback.progress
        if progress.state is not State.PENDING or progress.reason != Reason.FALLBACK:
            return None
        if intent.state in _MISSED:
            # Never before `send_at`, which an intent that lacked an address does not record.
            return Change(transitions.postpone(progress, max(now, starts[progress.id] - rule.after)))
        return Change(
            transitions.finish(progress, State.SKIPPED, Reason.FALLBACK_NOT_NEEDED, terms_for(fallback), now)
        )

    amend(using, starts, settle)


def _announce(intent: Intent) -> None:
    for error in intent_finished.send_to_each(Intent, intent=intent):
        if intent.type == DJANGO_MAIL.name:
            # An error may be mailed to the admins, and that mail would come back here without end.
            log_event(logging.WARNING, "receiver.failed", intent=intent.pk, error=type(error).__name__)
        else:
            log_defect("receiver.failed", error, intent=intent.pk)
