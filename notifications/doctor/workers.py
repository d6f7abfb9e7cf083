"""Whether every kind of process runs, and whether anything stops the work."""

from collections.abc import Iterator

from django.utils import timezone

from notifications.domain.findings import Finding, Level
from notifications.reports.status import status_of
from notifications.states import BEAT, Queue

LATE_AFTER = 60.0  # seconds that a row may be due


def check_workers(using: str) -> Iterator[Finding]:
    status = status_of(using, timezone.now())
    for role in status.silent:
        age = status.heartbeats[role]
        when = "has never been heard from" if age is None else f"was last heard from {age:,.0f} s ago"
        who = "Beat" if role == BEAT else f"The {role} worker"
        yield Finding("workers", Level.PROBLEM, f"{who} {when}.", _how_to_start(role, status.silent))
    if not status.silent:
        yield Finding("workers", Level.OK, "Beat and every queue's worker are running.")
    for queue, age in status.oldest_due.items():
        if age > LATE_AFTER:
            fix = "Check its workers, holds and provider, then raise CONCURRENCY or add a host."
            yield Finding("queues", Level.WARNING, f"The {queue} queue is {age:,.0f} s behind.", fix)
    if status.holds:
        fix = "See them with `notifications holds`, and end them with `notifications resume`."
        yield Finding("queues", Level.WARNING, f"Holds in force: {status.holds}.", fix)
    for provider, cause in status.tripped.items():
        fix = "Check the account and the provider's status. Sending resumes by itself."
        yield Finding("queues", Level.PROBLEM, f"Sending through {provider} has stopped ({cause}).", fix)


def _how_to_start(role: str, silent: list[str]) -> str:
    fix = f"Run `notifications run`, or `notifications run --only {role}`."
    # A heartbeat answers a message from beat or the relay, so a running worker is silent without them.
    if role == BEAT:
        fix += " If you run your own beat, add `notifications.queues.beat_schedule()` to its schedule."
    needed = [name for name in (BEAT, Queue.RELAY) if name in silent and name != role]
    return f"{fix} It is heard only while {' and '.join(needed)} can be heard too." if needed else fix
