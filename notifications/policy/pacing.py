"""How fast a provider account may be called, and who goes first."""

from datetime import datetime, timedelta

from notifications.conf import ProviderSettings
from notifications.states import Queue

# Turns are spaced for this share of the quota, so calls up to TOLERANCE seconds late still fit in it.
QUOTA_SHARE = 0.925
TOLERANCE = 0.05
LEAD = 0.06  # between taking a turn and using it: time to render and to commit the attempt
LONGEST_EXTRA_LEAD = 2.0
ASK_AGAIN_AFTER = 0.04
POLL_HORIZON, SEARCH_HORIZON = 0.25, 0.45  # on the quota for lookups
DEFAULT_LOOKUP_RATE = 100.0

LONGEST_RAMP = timedelta(seconds=20)
RAMP_DOUBLES_EVERY = timedelta(seconds=2.5)
RAMP_CEILING = 2500.0  # where a ramp ends for an account with no rate


def slots(concurrency: int, queue: Queue, send_workers: int) -> int:
    """One worker's share of a host's concurrency. Lookups are not sends, and have slots of their own."""
    if queue is Queue.POLL:
        return concurrency
    for_retries = max(concurrency // 10, 1)
    return for_retries if queue is Queue.RETRY else max((concurrency - for_retries) // send_workers, 1)


def spacing(rate: float) -> float:
    return 1 / (rate * QUOTA_SHARE)


def horizon(queue: Queue, urgent: bool) -> float:
    """How many seconds ahead this work may book turns. Whoever books further ahead goes first."""
    if queue is Queue.POLL:
        return LEAD + 0.03
    if queue is Queue.RETRY:
        return 0.35
    return 0.45 if urgent else 0.25


def send_rate(rate: float | None, ramp_until: datetime | None, now: datetime) -> float | None:
    if not ramp_until or ramp_until <= now:
        return rate
    ceiling = rate or RAMP_CEILING
    return max(ceiling / float(2 ** ((ramp_until - now) / RAMP_DOUBLES_EVERY)), min(ceiling / 10, 10))


def lookup_rate(account: ProviderSettings, providers_cap: float | None) -> float:
    chosen = account.lookup_rate or providers_cap or DEFAULT_LOOKUP_RATE
    return min(chosen, account.rate / 2) if account.rate else chosen


def ramp_length(outage: timedelta) -> timedelta:
    return min(outage, LONGEST_RAMP)
