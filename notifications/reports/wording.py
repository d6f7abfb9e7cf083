"""Each reason in plain words, with the next step for whoever is asking."""

import re
from datetime import UTC, datetime

from notifications.addresses import mask
from notifications.policy.breaker import STALLED
from notifications.states import Cause, Channel, Reason, State, SuppressionReason

NOUNS: dict[str, str] = {Channel.EMAIL: "email", Channel.SMS: "SMS"}

_AUTOMATIC = "It will be tried again by itself."
_REPLAY = "Fix the cause, then replay it."
_ASK_FOR_ADDRESS = "Ask for a working address, then resend."
_NOTHING = "Nothing to do."
_CHECK_FIRST = "Check with the provider or the recipient, then resend if it did not arrive."

# reason: (why, next step)
REASONS: dict[str, tuple[str, str]] = {
    Reason.SCHEDULED: ("it is scheduled for later", _NOTHING),
    Reason.FALLBACK: ("it is a fallback, sent only if the other channel does not get through", _NOTHING),
    Reason.QUIET_HOURS: ("it is night where the recipient is", "It will go out in their morning."),
    Reason.VERSION_UNAVAILABLE: (
        "no worker has this version of its template",
        "Deploy that version, or reissue it on another.",
    ),
    Reason.REPLAYED: ("it was replayed", _NOTHING),
    Reason.BAD_DATA: (
        "its template data is faulty",
        "Fix the calling code, and notify again under a new event key.",
    ),
    Reason.RENDER_ERROR: (
        "its template could not be rendered",
        "Fix the template, then reissue it on that version.",
    ),
    Reason.WRONG_REGION: (
        "the recipient's region is not the order's",
        "Notify again in the database of the recipient's region.",
    ),
    Reason.SMS_CAP: ("a daily SMS cap was reached", "Rule out SMS pumping, then replay it."),
    Reason.ATTEMPTS_SPENT: ("every allowed attempt was used", _REPLAY),
    Reason.TOO_OLD: ("it was retried for as long as its type allows", _REPLAY),
    Reason.UNSETTLED: ("the provider may or may not have it", _CHECK_FIRST),
    Reason.KEY_EXPIRED: ("the provider may have it, and no longer recognises a repeat", _CHECK_FIRST),
    Reason.PAYLOAD_CHANGED: (
        "the provider may have it, and a repeat would not be the same message",
        _CHECK_FIRST,
    ),
    Reason.QUARANTINED: ("staff quarantined it", "Replay, reissue or cancel it."),
    Reason.INVALID_ADDRESS: ("the address is not valid", _ASK_FOR_ADDRESS),
    Reason.NO_ADDRESS: ("the recipient had no address for this channel", "Add one for future messages."),
    Reason.NO_CONSENT: ("no consent is recorded for this address", "The recipient has to opt in."),
    Reason.NO_PROVIDER: (
        "no provider is configured for this channel",
        "Add one to NOTIFICATIONS['PROVIDERS'].",
    ),
    Reason.PREFERENCE: ("the recipient switched this type off", "They can switch it on again."),
    Reason.NOT_ALLOW_LISTED: (
        "the address is not on this site's allow-list",
        "Add it, if it is a test address.",
    ),
    Reason.COUNTRY_NOT_ALLOWED: ("SMS to that country is not allowed", "Add the country, if you serve it."),
    Reason.FALLBACK_NOT_NEEDED: ("the other channel got through", _NOTHING),
    Reason.EXPIRED: ("it expired before it could be sent", "Resend it if it still matters."),
    Reason.CANCELLED: ("it was cancelled", "Resend it if it still matters."),
    Reason.REISSUED: ("it was reissued on another template version", "See the intent that replaced it."),
    Reason.ERASED: ("the recipient's data was erased", _NOTHING),
    Reason.BOUNCED: (
        "it bounced, and the provider did not say why",
        "Check the address with them, then resend.",
    ),
    Reason.NO_RECEIPT: ("no receipt came in time", "Ask the recipient whether it arrived."),
    Reason.COMPLAINT: (
        "the recipient reported a message as spam",
        "Marketing stays off until they opt in again.",
    ),
    Cause.BAD_ADDRESS: ("the address does not exist", _ASK_FOR_ADDRESS),
    Cause.OPTED_OUT: ("the recipient opted out with the provider", "Only the recipient can opt in again."),
    Cause.UNREACHABLE: (
        "the mailbox is full or the phone is unreachable",
        "Resend later, or use another address.",
    ),
    Cause.REJECTED: (
        "it was rejected for its content or by policy",
        "The address is fine. Have on-call read the provider's reply.",
    ),
    Cause.ACCOUNT: ("the provider refuses our account or sender", "On-call has to fix the provider account."),
    Cause.RATE_LIMITED: ("the provider asked us to slow down", _AUTOMATIC),
    Cause.PROVIDER_DOWN: ("the provider did not answer properly", _AUTOMATIC),
    Cause.TEMPORARY: ("the provider turned it away for now", _AUTOMATIC),
    Cause.KEY_CONFLICT: ("the provider has another message under its key", _CHECK_FIRST),
    Cause.TOO_LATE: ("our worker was too slow to begin", _AUTOMATIC),
    Cause.UNFAMILIAR: (
        "the provider gave a code that we do not know",
        "Have on-call read the provider's reply.",
    ),
    SuppressionReason.BOUNCE: (
        "an earlier message to this address bounced",
        "Resend to a corrected address, or lift the suppression if it works again.",
    ),
    SuppressionReason.SOFT_BOUNCES: (
        "several messages in a row could not reach this address",
        "The suppression ends by itself, or you can lift it.",
    ),
    SuppressionReason.MANUAL: (
        "staff suppressed this address",
        "Lift the suppression if it no longer applies.",
    ),
    SuppressionReason.STOP: (
        "the recipient texted STOP",
        "Only the recipient can undo it, by texting START.",
    ),
    SuppressionReason.UNSUBSCRIBE: ("the recipient unsubscribed", "Only the recipient can opt in again."),
}
# Reasons whose next step is true only while the intent is still being tried.
PASSING = frozenset(reason for reason, (_, next_step) in REASONS.items() if next_step == _AUTOMATIC)

_STANDINGS: dict[str, str] = {
    State.PENDING: "waiting",
    State.QUEUED: "about to be sent",
    State.SENDING: "being sent",
    State.RETRYING: "to be retried",
    State.UNKNOWN: "being reconciled",
    State.REVIEW: "in review",
}
_ADDRESS = re.compile(r"[^\s<>(),;:\"@]{1,64}@[^\s<>(),;:\"@]+|\+\d[\d ().-]{6,18}\d|\b\d{10,15}\b")


def clock(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def standing(state: str, reason: str, finished: bool) -> str:
    """Two or three words, for a badge or to follow a count."""
    if state == State.SUBMITTED:
        return "accepted" if finished else "awaiting a receipt"
    if state == State.FAILED and reason in (Cause.BAD_ADDRESS, Cause.UNREACHABLE, Reason.BOUNCED):
        return "bounced"
    return _STANDINGS.get(state, state)


def mask_within(text: str) -> str:
    """Mask the addresses that staff typed into a reason."""
    return _ADDRESS.sub(lambda found: mask(found[0]), text)


def why(reason: str) -> str:
    if reason == STALLED:  # a provider's trouble, and never an intent's reason
        return "it accepts messages and confirms no delivery"
    return REASONS[reason][0] if reason in REASONS else reason
