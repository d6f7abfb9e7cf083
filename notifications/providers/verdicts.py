"""Weighing what email providers say of a message: whose fault a bounce was, and which event counts."""

from collections.abc import Iterable

from notifications.bounces.diagnosis import diagnose, status_in
from notifications.evidence import Evidence
from notifications.providers.http import not_found
from notifications.states import Cause, Outcome

_WEIGHT = (
    Outcome.NO_NEWS,
    Outcome.ACCEPTED,
    Outcome.FAILED,
    Outcome.DELIVERED,
    Outcome.COMPLAINED,
    Outcome.BOUNCED,
)
_TRANSIENT = {
    **dict.fromkeys(("MessageTooLarge", "ContentRejected", "AttachmentRejected"), Cause.REJECTED),
    "MailboxFull": Cause.UNREACHABLE,
}


def diagnosed(verdict: Cause, diagnostic: str) -> Cause:
    """The provider's verdict, unless the receiving server's own words say more.

    Providers call most 5xx replies hard bounces, among them policy blocks and full mailboxes.
    """
    cause = diagnose(status_in(diagnostic), diagnostic, permanent=True)
    if cause is Cause.ACCOUNT:  # one receiving server's view of our sender says nothing of the account
        return Cause.REJECTED
    return verdict if cause is Cause.UNFAMILIAR else cause


def bounce_cause(kind: str, subkind: str, diagnostic: str) -> Cause:
    """For the bounce types of SES, which Resend shares."""
    if kind == "Transient":
        return _TRANSIENT.get(subkind, Cause.UNREACHABLE)
    if kind == "Permanent" and subkind in ("General", "NoEmail"):
        return diagnosed(Cause.BAD_ADDRESS, diagnostic)
    if kind == "Permanent" and subkind == "Suppressed":  # the list of recent hard bounces
        return Cause.BAD_ADDRESS
    return Cause.REJECTED if subkind == "OnAccountSuppressionList" else Cause.UNFAMILIAR


def weightiest(history: Iterable[Evidence]) -> Evidence:
    """The event that sums up a message's history, in whatever order the provider lists it."""
    return max(history, key=lambda evidence: _WEIGHT.index(evidence.outcome), default=not_found())
