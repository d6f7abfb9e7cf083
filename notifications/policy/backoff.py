"""Delays. Their jitter comes from the intent's id, so they spread out and can still be reproduced."""

from datetime import timedelta

from notifications.evidence import Evidence
from notifications.policy.progress import Progress, Terms
from notifications.states import Cause

GROWTH = 4  # eight attempts from a five-second start span about five hours
LONGEST_RETRY_AFTER = timedelta(hours=1)


def jittered(delay: timedelta, progress: Progress) -> timedelta:
    """Between three quarters of the delay and all of it."""
    spread = (progress.id * 2654435761 + (progress.attempts + progress.checks) * 40503) % 1024
    return delay * (1 - spread / 4096)


def retry_delay(progress: Progress, terms: Terms, tries: int, retry_after: float | None) -> timedelta:
    seconds = terms.retry.first_delay.total_seconds() * GROWTH ** min(max(tries - 1, 0), 20)
    delay = jittered(timedelta(seconds=min(seconds, terms.retry.max_delay.total_seconds())), progress)
    return max(delay, provider_wait(retry_after))


def delay_after(evidence: Evidence, progress: Progress, terms: Terms) -> timedelta:
    if evidence.cause is Cause.TOO_LATE:
        return timedelta(0)  # the provider was never asked
    # An account fault spends no attempts, and should not leave a long wait behind once it is fixed.
    tries = min(progress.attempts, 4) if evidence.cause is Cause.ACCOUNT else progress.spent
    return retry_delay(progress, terms, tries, evidence.retry_after)


def provider_wait(retry_after: float | None) -> timedelta:
    return timedelta(seconds=min(retry_after or 0, LONGEST_RETRY_AFTER.total_seconds()))


def poll_delay(progress: Progress, terms: Terms) -> timedelta:
    # Webhooks bring the news, so polling is then only a slow sweep for those that were dropped.
    step = -1 if terms.webhooks else min(progress.checks, len(terms.poll_intervals) - 1)
    return jittered(terms.poll_intervals[step], progress)


def check_delay(progress: Progress) -> timedelta:
    """For looking again at something that should clear up soon: one second, growing to a minute."""
    return jittered(timedelta(seconds=min(1.5 ** min(progress.checks, 20), 60)), progress)
