"""What to do about an attempt whose outcome is unknown. It never moves to another provider."""

from datetime import datetime, timedelta

from notifications.policy import transitions
from notifications.policy.progress import Progress, Terms
from notifications.states import Reason

# A repeat must reach the provider before it forgets the key, whatever our clocks disagree by.
KEY_MARGIN = timedelta(minutes=10)


def awaits_evidence(progress: Progress, terms: Terms, now: datetime) -> bool:
    """Whether a search or a webhook still has time to settle it."""
    if terms.key_window or not (terms.search or terms.webhooks):
        return False
    never_searched = terms.search and not progress.checks and progress.doubted_attempt == progress.attempts
    return never_searched or now < (progress.opened_at or now) + terms.reconcile_for


def obstacle_to_repeat(progress: Progress, terms: Terms, payload_hash: str, now: datetime) -> Reason | None:
    """Why a person must decide, or None if the same bytes may be submitted again."""
    if terms.key_window:
        if now > (progress.opened_at or now) + terms.key_window - KEY_MARGIN:
            return Reason.KEY_EXPIRED
    elif not terms.resend_unknown or progress.possible_duplicate:
        return Reason.UNSETTLED
    if payload_hash != progress.payload_hash:
        return Reason.PAYLOAD_CHANGED
    return transitions.spent_budget(progress, terms, now)
