"""What follows a final state: the host's signal, and starting or dropping a fallback.

A finished intent stays due until both are done, so a crash repeats them and never loses them.
"""

from collections.abc import Collection
from datetime import datetime

from django.db.models import QuerySet

from notifications.catalog import declared_types
from notifications.conf import settings
from notifications.delivery.terms import terms_for
from notifications.ledger.outcomes import Change, amend, write
from notifications.ledger.snapshots import Snapshot, load_snapshots
from notifications.logs import log_defect
from notifications.models import Intent
from notifications.policy import transitions
from notifications.signals import intent_finished
from notifications.states import Queue, Reason, State

_REACHED = (State.DELIVERED, State.SUBMITTED)  # once finished: plain SMTP tells no more than `submitted`
_MISSED = (State.FAILED, State.SUPPRESSED, State.SKIPPED, State.UNCONFIRMED)


def follow_up(using: str, ids: Collection[int], now: datetime) -> None:
    due = {
        snapshot.progress.id: snapshot.progress
        for snapshot in load_snapshots(using, ids)
        if snapshot.progress.queue == Queue.MAINTENANCE
    }
    for intent in (
        Intent.objects.using(using).filter(pk__in=due, queue=Queue.MAINTENANCE).select_related("event")
    ):
        _settle_fallback(using, intent, now)
        _announce(intent)
    write(using, [Change(transitions.followed_up(progress)) for progress in due.values()])


def is_needless_fallback(intent: Snapshot, region: str) -> bool:
    """Asked again before the attempt, in case the follow-up is running behind."""
    if intent.progress.attempts or _fallback_channel(intent.type) != intent.channel:
        return False
    using = settings().database_of(region)
    fallback = Intent.objects.using(using).get(pk=intent.progress.id)
    reached = _other_channel(using, fallback).filter(state__in=_REACHED, finished_at__isnull=False)
    return not fallback.generation and reached.exists()


def _fallback_channel(type_name: str) -> str | None:
    kind = declared_types().get(type_name)
    return kind.fallback.channel if kind and kind.fallback else None


def _other_channel(using: str, intent: Intent) -> QuerySet[Intent]:
    same_notice = Intent.objects.using(using).filter(event=intent.event, recipient_id=intent.recipient_id)
    return same_notice.exclude(channel=intent.channel)


def _settle_fallback(using: str, intent: Intent, now: datetime) -> None:
    if _fallback_channel(intent.type) in (None, intent.channel) or intent.state not in _REACHED + _MISSED:
        return

    def settle(fallback: Snapshot) -> Change | None:
        progress = fallback.progress
        if progress.state is not State.PENDING or progress.reason != Reason.FALLBACK:
            return None
        if intent.state in _MISSED:
            return Change(transitions.postpone(progress, max(now, intent.starts_at)))
        return Change(
            transitions.finish(progress, State.SKIPPED, Reason.FALLBACK_NOT_NEEDED, terms_for(fallback), now)
        )

    amend(using, list(_other_channel(using, intent).values_list("pk", flat=True)), settle)


def _announce(intent: Intent) -> None:
    # `send_robust` would log each error's text, which may quote the address.
    for receiver in intent_finished.live_receivers(Intent):
        try:
            receiver(signal=intent_finished, sender=Intent, intent=intent)
        except Exception as error:
            log_defect("receiver.failed", error, intent=intent.pk)
