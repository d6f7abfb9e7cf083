"""What a piece of evidence means: how much it weighs, whether to retry, and whom to suppress."""

from datetime import timedelta

from notifications.evidence import Evidence
from notifications.states import Cause, Outcome, SuppressionReason

# Stored on every observation. Raise it when a rule here, or an adapter's table of codes, changes.
VERSION = 1

RETRYABLE = frozenset(
    {Cause.RATE_LIMITED, Cause.PROVIDER_DOWN, Cause.TEMPORARY, Cause.ACCOUNT, Cause.TOO_LATE}
)
# Neither says anything about the message, so neither may use up its budget.
SPENDS_NO_ATTEMPT = frozenset({Cause.ACCOUNT, Cause.TOO_LATE})

SOFT_FAILURES_TO_SUPPRESS = 3
SOFT_FAILURE_WINDOW = timedelta(days=14)
SOFT_SUPPRESSION_LASTS = timedelta(days=3)

_OUTCOME_RANK = {
    Outcome.ACCEPTED: 100,
    Outcome.FAILED: 200,
    Outcome.DELIVERED: 300,
    Outcome.COMPLAINED: 400,
    Outcome.BOUNCED: 500,
}
# Breaks a tie between two failures, so that their order does not matter. A lasting cause wins.
_CAUSES_BY_WEIGHT = [
    Cause.TOO_LATE,
    Cause.RATE_LIMITED,
    Cause.PROVIDER_DOWN,
    Cause.TEMPORARY,
    Cause.ACCOUNT,
    Cause.NONE,
    Cause.UNFAMILIAR,
    Cause.KEY_CONFLICT,
    Cause.UNREACHABLE,
    Cause.REJECTED,
    Cause.OPTED_OUT,
    Cause.BAD_ADDRESS,
]
_SUPPRESSES = {
    Cause.BAD_ADDRESS: SuppressionReason.BOUNCE,
    Cause.OPTED_OUT: SuppressionReason.STOP,
    Cause.UNREACHABLE: SuppressionReason.SOFT_BOUNCES,
}
_FAILURES = (Outcome.FAILED, Outcome.BOUNCED)


def rank(evidence: Evidence) -> int:
    """Evidence replaces what we knew of a submission only if it ranks higher. 0 proves no custody."""
    weight = _CAUSES_BY_WEIGHT.index(evidence.cause) if evidence.outcome in _FAILURES else 0
    return _OUTCOME_RANK.get(evidence.outcome, 0) + weight


def suppression(evidence: Evidence, channel: str) -> SuppressionReason | None:
    """The suppression that this argues for. Soft bounces take effect only when they repeat."""
    if evidence.outcome is Outcome.COMPLAINED:
        return SuppressionReason.COMPLAINT
    if evidence.outcome is not Outcome.REFUSED and evidence.outcome not in _FAILURES:
        return None
    if evidence.cause is Cause.OPTED_OUT and channel == "email":
        return SuppressionReason.UNSUBSCRIBE
    return _SUPPRESSES.get(evidence.cause)
