"""Where an intent stands, in a sentence, and what to do about it."""

from datetime import UTC, datetime
from typing import NamedTuple

from django.utils import timezone

from notifications.ledger.holds import holds_in_force
from notifications.models import Hold, Intent, ProviderHealth
from notifications.policy.holds import hold_on
from notifications.providers.lanes import accounts_for
from notifications.reports.wording import REASONS, why
from notifications.states import WAITING, Channel, State


class Verdict(NamedTuple):
    sentence: str
    next_step: str


_STANDING: dict[str, Verdict] = {
    State.PENDING: Verdict("is waiting to be sent", "If it stays so, have on-call check the workers."),
    State.QUEUED: Verdict("is about to be sent", "If it stays so, have on-call check the workers."),
    State.SENDING: Verdict("is being sent to {provider} now", "Look again in a minute."),
    State.RETRYING: Verdict("has not been sent yet", "It will be tried again by itself."),
    State.UNKNOWN: Verdict(
        "may have reached {provider}, and is being reconciled", "Wait: a resend could double it."
    ),
    State.SUBMITTED: Verdict("was accepted by {provider}, and a receipt is awaited", "Wait for the receipt."),
    State.DELIVERED: Verdict(
        "was delivered", "Delivered is not read: ask them to look in spam or filters too."
    ),
    State.FAILED: Verdict("failed", ""),
    State.UNCONFIRMED: Verdict("was accepted by {provider}, and is unconfirmed", ""),
    State.REVIEW: Verdict("needs a person", ""),
    State.SUPPRESSED: Verdict("was not sent", ""),
    State.SKIPPED: Verdict("was not sent", ""),
    State.EXPIRED: Verdict("was not sent", ""),
    State.CANCELLED: Verdict("was not sent", ""),
}
_NO_RECEIPTS = Verdict("was accepted by {provider}, which gives no receipts", "Ask them to look in spam too.")


def clock(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def verdict_on(intent: Intent) -> Verdict:
    standing = (
        _NO_RECEIPTS if intent.state == State.SUBMITTED and intent.finished_at else _STANDING[intent.state]
    )
    noun = "email" if intent.channel == Channel.EMAIL else "SMS"
    sentence, next_step = (
        f"The {noun} {standing.sentence.format(provider=intent.provider)}",
        standing.next_step,
    )
    if intent.reason:
        sentence += f": {why(intent.reason)}"
        if intent.reason in REASONS and intent.state != State.UNKNOWN:
            next_step = REASONS[intent.reason][1]
    sentence += f" ({intent.note.rstrip('.')})." if intent.note else "."
    if intent.possible_duplicate:
        sentence += " It was sent again after an unknown outcome, so it may arrive twice."
    if delay := _delay(intent):
        return Verdict(f"{sentence} {delay.sentence}", delay.next_step)
    return Verdict(sentence, next_step)


def _delay(intent: Intent) -> Verdict | None:
    """What keeps due work from moving, beyond its own state."""
    if not intent.due_at or intent.finished_at or intent.state == State.SENDING:
        return None
    using = intent._state.db or ""
    hold_id = intent.held_by or hold_on(intent, holds_in_force(using), intent.queue, intent.provider)
    if hold_id and (hold := Hold.objects.using(using).filter(pk=hold_id, released_at=None).first()):
        return Verdict(f"It is paused: {hold.reason}", "It goes on when on-call resumes it.")
    if intent.state in WAITING and intent.due_at <= timezone.now():
        tripped = (
            ProviderHealth.objects.using(using).filter(tripped_at__isnull=False).values_list("name", "cause")
        )
        for name, cause in tripped:
            if name in accounts_for(intent.region, intent.lane):
                return Verdict(
                    f"{name} is out of use: {why(cause)}.", "It goes out when a provider works again."
                )
    return None
