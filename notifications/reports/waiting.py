"""What is waiting and for how long, read from the fronts of the indexes."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from notifications.conf import settings
from notifications.ledger import leases
from notifications.ledger.holds import holds_in_force
from notifications.ledger.sql import as_json, fetch_by_index
from notifications.policy.progress import pinned_provider
from notifications.providers.lanes import channel_of
from notifications.states import Channel, Queue, Reason

WORK_QUEUES = (Queue.SEND, Queue.RETRY, Queue.POLL, Queue.MAINTENANCE)
FRONT = 1000  # rows read from each line and each hold, however long it is

_PARKED = """
    SELECT parked.* FROM notifications_hold hold, LATERAL (
        SELECT {columns} FROM notifications_intent WHERE held_by = hold.id LIMIT %(front)s) AS parked
    WHERE hold.released_at IS NULL
"""
_OLDEST_PARKED = f"""
    SELECT queue, channel, min(due_at) FROM ({_PARKED.format(columns="queue, channel, due_at")}) AS parked
    GROUP BY queue, channel
"""
_TIMING = "channel, type, reason, due_at, starts_at, submit_by, submitted_at, finished_at"
_OVERDUE = f"""
    SELECT channel, type, count(*) FROM (
        SELECT front.* FROM json_to_recordset(%(lines)s::json) AS line(queue text, lane text, urgent bool),
        LATERAL (
            SELECT {_TIMING} FROM notifications_intent
            WHERE due_at IS NOT NULL AND leased_until IS NULL AND held_by IS NULL
                AND queue = line.queue AND lane = line.lane AND urgent = line.urgent
            ORDER BY due_at LIMIT %(front)s) AS front
        UNION ALL
        SELECT {_TIMING} FROM notifications_intent WHERE leased_until IS NOT NULL AND held_by IS NULL
        UNION ALL {_PARKED.format(columns=_TIMING)}
    ) AS open
    WHERE submitted_at IS NULL AND finished_at IS NULL AND submit_by < %(now)s
        AND NOT (reason = '{Reason.QUIET_HOURS}' AND due_at + (submit_by - starts_at) > %(now)s)
    GROUP BY channel, type
"""


@dataclass
class Wait:
    """One queue's work on one channel. Ages are seconds since the first row fell due, and 0 for none."""

    queue: str
    channel: str
    age: float = 0.0
    held_age: float = 0.0  # of the rows that a hold stops, which `age` leaves out


def waits(using: str, now: datetime) -> list[Wait]:
    region, holds = settings().region_of(using), holds_in_force(using)
    found = {
        (queue, channel): Wait(queue, channel)
        for queue in map(str, WORK_QUEUES)
        for channel in map(str, Channel)
    }

    def note(queue: str, channel: str, due_at: datetime, *, held: bool) -> None:
        # A lane pinned to an account that has left the settings has no channel to its name.
        wait = found.setdefault((queue, channel), Wait(queue, channel))
        age = (now - due_at).total_seconds()
        if held:
            wait.held_age = max(wait.held_age, age)
        else:
            wait.age = max(wait.age, age)

    for line, due_at in [*leases.first_due(using).items(), *leases.first_handed_out(using).items()]:
        channel, provider = channel_of(region, line.lane), pinned_provider(line.lane) or ""
        held = any(hold.covers_all(line.queue, channel, provider) for hold in holds)
        note(line.queue, channel, due_at, held=held)
    for queue, channel, due_at in fetch_by_index(using, _OLDEST_PARKED, {"front": FRONT}) if holds else ():
        note(queue, channel, due_at, held=True)
    return list(found.values())


def seen_overdue(using: str, now: datetime) -> Counter[tuple[str, str]]:
    """By channel and type, unsent intents past their budget. Exact while no line is longer than `FRONT`."""
    lines = [line._asdict() for line in leases.first_due(using) if line.queue in (Queue.SEND, Queue.RETRY)]
    rows = fetch_by_index(using, _OVERDUE, {"lines": as_json(lines), "front": FRONT, "now": now})
    return Counter({(channel, type): count for channel, type, count in rows})
