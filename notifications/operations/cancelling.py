"""Cancelling what has not been sent."""

from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet
from django.utils import timezone

from notifications.catalog import get_type
from notifications.conf import settings
from notifications.delivery.terms import terms_for
from notifications.identifiers import identifier
from notifications.ledger.outcomes import Change, amend
from notifications.ledger.snapshots import Snapshot
from notifications.models import Intent
from notifications.policy import transitions
from notifications.states import WAITING, Reason, State

CANCELLABLE = WAITING | {State.REVIEW}


def cancel(
    event: str, *, type: str | None = None, recipient_id: str | None = None, using: str | None = None
) -> int:
    """Cancel the event's intents that no provider has, and return how many that was."""
    using = using or DEFAULT_DB_ALIAS
    settings().region_of(using)
    intents = Intent.objects.using(using).filter(event__key=identifier(event, "event"))
    if type is not None:
        intents = intents.filter(type=get_type(type).name)
    if recipient_id is not None:
        intents = intents.filter(recipient_id=identifier(recipient_id, "recipient_id"))
    return cancel_intents(intents)


def cancel_intents(intents: QuerySet[Intent]) -> int:
    ids = list(intents.filter(state__in=CANCELLABLE).values_list("pk", flat=True))
    return len(amend(intents.db, ids, cancellation)) if ids else 0


def cancellation(intent: Snapshot, reason: Reason = Reason.CANCELLED) -> Change | None:
    progress = intent.progress
    if progress.state not in CANCELLABLE or progress.doubted_attempt:
        return None
    return Change(transitions.finish(progress, State.CANCELLED, reason, terms_for(intent), timezone.now()))


def closure(intent: Snapshot, reason: Reason = Reason.CANCELLED) -> Change | None:
    """A person's cancellation. It also ends a review of an unknown outcome, without claiming "not sent"."""
    if intent.progress.state is State.REVIEW and intent.progress.doubted_attempt:
        return Change(transitions.close_unsettled(intent.progress, terms_for(intent), timezone.now()))
    return cancellation(intent, reason)
