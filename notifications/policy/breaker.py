"""When a provider counts as down, and how often it is tried meanwhile."""

from datetime import timedelta

from notifications.states import Cause, Queue

PROVIDER_FAULTS = (Cause.PROVIDER_DOWN, Cause.ACCOUNT)
# Recipients and not failures, so that one troublesome message cannot trip it by being retried.
RECIPIENTS_TO_TRIP = 5

STALLED = "stalled"  # the cause of a breaker that opened for lack of receipts
RECIPIENTS_TO_STALL = 10
STALLED_AFTER = timedelta(minutes=10)

_SHORTEST_GAP, _LONGEST_GAP = timedelta(seconds=1), timedelta(seconds=30)


def probe_interval(cause: str, outage: timedelta) -> timedelta:
    # A stalled provider takes each probe and may lose it.
    return 2 * _LONGEST_GAP if cause == STALLED else min(max(outage / 10, _SHORTEST_GAP), _LONGEST_GAP)


def probe_delay(queue: Queue, urgent: bool) -> timedelta:
    """Fresh, urgent work probes first, so that the messages that tripped it cannot take every probe."""
    return timedelta(seconds=0.6 if queue is Queue.RETRY else 0 if urgent else 0.3)
