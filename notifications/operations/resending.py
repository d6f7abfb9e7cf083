"""The next generation of an intent: a resend by support, or a reissue on another template version."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.transaction import atomic
from django.utils import timezone

from notifications.addresses import match_key, normalise
from notifications.delivery.followups import fallback_channel
from notifications.delivery.outbox import add_to_outbox, address_draft
from notifications.exceptions import ActionRefused, InvalidAddress
from notifications.ledger.audit import Staff, audit
from notifications.ledger.intake import Draft
from notifications.ledger.outcomes import amend
from notifications.ledger.snapshots import lock_snapshots
from notifications.models import Intent
from notifications.notification_types import DJANGO_MAIL
from notifications.operations.cancelling import cancellation, closure
from notifications.reports.wording import REASONS
from notifications.states import Channel, Reason, State

_WITH_PROVIDER = (State.SENDING, State.UNKNOWN, State.SUBMITTED, State.UNCONFIRMED, State.DELIVERED)
_HOPELESS = (Reason.BAD_DATA, Reason.WRONG_REGION)


def may_have_arrived(intent: Intent) -> bool:
    """Whether a resend could be the recipient's second copy."""
    return intent.state in _WITH_PROVIDER or bool(intent.doubted_attempt) or intent.possible_duplicate


def obstacle_to_resend(intent: Intent) -> str:
    """Why it cannot be resent to any address, or empty."""
    if intent.state in (State.SENDING, State.UNKNOWN):
        return "It is still being sent or reconciled. Wait for its outcome."
    if intent.erased_at:
        return "The recipient's data was erased."
    if intent.reason in _HOPELESS:
        why, next_step = REASONS[intent.reason]
        return f"It cannot be sent, because {why}. {next_step}"
    if intent.reason == Reason.NO_ADDRESS:
        return "It had no address, so its content was not kept. Notify again under a new event key."
    if intent.context is None or not intent.event_key:
        return "Its content has been pruned. Notify again under a new event key."
    return ""


def resend(using: str, staff: Staff, intent_id: int, *, address: str | None = None) -> Intent:
    """Send it again on the type's current version, and cancel the first if that is still unsent.

    An intent has one successor. A second call returns it, with `created` false.
    """
    intents = Intent.objects.using(using).select_related("event")
    with atomic(using):
        lock_snapshots(using, intents.filter(pk=intent_id).values_list("pk", flat=True))
        if not (first := intents.filter(pk=intent_id).first()):
            raise ActionRefused(f"No intent has the id {intent_id}.")
        if second := intents.filter(previous_id=intent_id).first():
            if address and match_key(_destination(first, address)) != match_key(second.destination):
                raise ActionRefused(f"It was already resent, as intent {second.pk}. Resend that one instead.")
            return second
        if obstacle := obstacle_to_resend(first):
            raise ActionRefused(obstacle)
        return _resend(using, staff, first, _destination(first, address))


def _resend(using: str, staff: Staff, first: Intent, destination: str) -> Intent:
    if first.type == DJANGO_MAIL.name and match_key(destination) != match_key(first.destination):
        raise ActionRefused("Django's own mail may hold a sign-in link, so it goes to no other address.")
    now, draft = timezone.now(), _next_draft(first, destination)
    if first.starts_at > now and first.channel != fallback_channel(first.type):
        draft.starts_at, draft.reason = first.starts_at, Reason.SCHEDULED
    [second] = add_to_outbox(using, [draft], batch=first.batch, now=now)
    if second is None:
        raise ActionRefused("It was already resent, and that intent has been pruned.")
    amend(using, [first.pk], closure)
    details = {"first": first.pk, "second": second.pk, "corrected": destination != first.destination}
    for intent in (first, second):
        audit(using, staff, "resend", intent_id=intent.pk, **details)
    return second


def reissue(using: str, ids: Collection[int], version: int, now: datetime) -> None:
    """Replace intents that the caller has locked and found to be unsent. A failed one stays failed."""
    by_batch = defaultdict(list)
    for first in Intent.objects.using(using).filter(pk__in=ids).select_related("event"):
        draft = _next_draft(first, first.destination)
        draft.version, draft.starts_at = version, first.starts_at
        if first.channel == Channel.SMS:
            draft.sender = first.sender
        if first.channel == fallback_channel(first.type) and (
            not first.generation or first.reason == Reason.FALLBACK
        ):
            draft.reason = Reason.FALLBACK
        elif first.starts_at > now:
            draft.reason = Reason.SCHEDULED
        by_batch[first.batch].append(draft)
    amend(using, ids, lambda intent: cancellation(intent, Reason.REISSUED))
    for batch, drafts in by_batch.items():
        add_to_outbox(using, drafts, batch=batch, now=now)


def _destination(first: Intent, address: str | None) -> str:
    try:
        return normalise(first.channel, address or first.destination)
    except InvalidAddress as error:
        raise ActionRefused(f"{error} Give a corrected address.") from None


def _next_draft(first: Intent, destination: str) -> Draft:
    draft = Draft(
        first.type,
        first.event_key,
        first.recipient_id,
        first.channel,
        generation=first.generation + 1,
        previous_id=first.pk,
        name=first.name,
        locale=first.locale,
        timezone=first.timezone,
        context=first.context,
        sender=first.sender if first.channel == Channel.EMAIL else None,  # an SMS's follows the country
    )
    address_draft(draft, destination)
    return draft
