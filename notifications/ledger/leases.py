"""Handing due rows to the queues, and taking back those that nobody finished."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple, cast

import msgspec

from notifications.ledger.sql import as_json, fetch_by_index, fetch_prepared


class Line(NamedTuple):
    """One first-come, first-served line of due rows."""

    queue: str
    lane: str
    urgent: bool


class Claim(NamedTuple):
    room: int
    since: datetime  # rows that were due before this are not looked for


_IS_WAITING = "due_at IS NOT NULL AND leased_until IS NULL AND held_by IS NULL"

# Hops from each line's first entry to the next line's, so it costs one probe a line and not one a row.
_LINES = f"""
    WITH RECURSIVE lines AS (
        (SELECT queue, lane, urgent, due_at FROM notifications_intent WHERE {_IS_WAITING}
         ORDER BY queue, lane, urgent, due_at LIMIT 1)
        UNION ALL
        SELECT next.* FROM lines, LATERAL (
            SELECT queue, lane, urgent, due_at FROM notifications_intent
            WHERE {_IS_WAITING}
                AND (queue, lane, urgent, due_at) > (lines.queue, lines.lane, lines.urgent, 'infinity')
            ORDER BY queue, lane, urgent, due_at LIMIT 1) AS next)
    SELECT * FROM lines
"""
_OUTSTANDING = """
    SELECT queue, lane, urgent, count(*), min(leased_until) FROM notifications_intent
    WHERE leased_until > %(leased_after)s AND state <> 'sending' GROUP BY queue, lane, urgent
"""
_FIRST_HANDED_OUT = """
    SELECT queue, lane, urgent, min(due_at) FROM notifications_intent
    WHERE leased_until IS NOT NULL AND state <> 'sending' GROUP BY queue, lane, urgent
"""
# A lost hand-out is only late, so its commit does not wait for the disk.
_HAND_OUT = f"""
    WITH picked AS MATERIALIZED (
        SELECT due.ctid
        FROM json_to_recordset(%(lines)s::json)
            AS line(queue text, lane text, urgent bool, room int, since timestamptz),
        LATERAL (
            SELECT ctid FROM notifications_intent
            WHERE {_IS_WAITING} AND due_at BETWEEN line.since AND %(now)s
                AND queue = line.queue AND lane = line.lane AND urgent = line.urgent
            ORDER BY due_at LIMIT line.room FOR NO KEY UPDATE SKIP LOCKED) AS due
    ), leased AS (
        UPDATE notifications_intent intent SET revision = revision + 1, leased_until = %(leased_until)s,
            state = CASE state WHEN 'pending' THEN 'queued' ELSE state END
        FROM picked WHERE intent.ctid = picked.ctid
        RETURNING id, queue, lane, urgent)
    SELECT queue, lane, urgent, json_agg(id)::text, set_config('synchronous_commit', 'off', true)
    FROM leased GROUP BY queue, lane, urgent
"""
_TAKE_BACK = """
    WITH picked AS MATERIALIZED (
        SELECT ctid FROM notifications_intent WHERE {which} AND state <> 'sending'
        LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE notifications_intent intent SET revision = revision + 1, leased_until = NULL,
        state = CASE state WHEN 'queued' THEN 'pending' ELSE state END
    FROM picked WHERE intent.ctid = picked.ctid
"""
# The relay would wait for a row that somebody has locked, and hand out nothing meanwhile.
_ABANDONED = """
    SELECT id FROM notifications_intent WHERE leased_until < %(now)s AND state = 'sending' LIMIT %(limit)s
    FOR NO KEY UPDATE SKIP LOCKED
"""
_RENEW = """
    WITH picked AS MATERIALIZED (
        SELECT open.ctid FROM json_each_text(%(attempts)s::json) AS given, LATERAL (
            SELECT ctid FROM notifications_intent
            WHERE id = given.key::bigint AND attempts = given.value::int AND state = 'sending'
            FOR NO KEY UPDATE SKIP LOCKED) AS open)
    UPDATE notifications_intent intent SET leased_until = %(leased_until)s
    FROM picked WHERE intent.ctid = picked.ctid RETURNING id
"""
_UNPARK = """
    WITH picked AS MATERIALIZED (
        SELECT ctid FROM notifications_intent WHERE {which}
        LIMIT %(limit)s FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE notifications_intent intent SET revision = revision + 1, held_by = NULL
    FROM picked WHERE intent.ctid = picked.ctid
"""
SWEEP_LIMIT = 5000


def first_due(using: str) -> dict[Line, datetime]:
    """Every line that has a row waiting, with the time that its first is or was due."""
    return {Line(*line): due_at for *line, due_at in fetch_prepared(using, _LINES, {})}


def first_handed_out(using: str) -> dict[Line, datetime]:
    """The same for rows that are with a queue, and that no worker has begun."""
    return {Line(*line): due_at for *line, due_at in fetch_by_index(using, _FIRST_HANDED_OUT, {})}


def outstanding(using: str, leased_after: datetime) -> dict[Line, tuple[int, datetime]]:
    """By line, how many recent hand-outs no worker has begun, and the earliest lease among them."""
    rows = fetch_prepared(using, _OUTSTANDING, {"leased_after": leased_after})
    return {Line(*line): (count, earliest) for *line, count, earliest in rows}


def hand_out(
    using: str, claims: Mapping[Line, Claim], now: datetime, leased_until: datetime
) -> dict[Line, list[int]]:
    lines = as_json([line._asdict() | claim._asdict() for line, claim in claims.items()])
    rows = fetch_prepared(using, _HAND_OUT, {"lines": lines, "now": now, "leased_until": leased_until})
    return {Line(*line): msgspec.json.decode(ids) for *line, ids, _ in rows}


def take_back(using: str, ids: Collection[int]) -> None:
    """Return rows that were handed out and never begun."""
    statement = _TAKE_BACK.format(which="id = ANY(%(ids)s) AND leased_until IS NOT NULL")
    fetch_by_index(using, statement, {"ids": list(ids), "limit": len(ids)})


def first_to_expire(using: str) -> datetime | None:
    [(leased_until,)] = fetch_by_index(using, "SELECT min(leased_until) FROM notifications_intent", {})
    return cast(datetime | None, leased_until)


def take_back_expired(using: str, now: datetime) -> None:
    fetch_by_index(
        using, _TAKE_BACK.format(which="leased_until < %(now)s"), {"now": now, "limit": SWEEP_LIMIT}
    )


def abandoned_attempts(using: str, now: datetime) -> list[int]:
    """The intents whose worker opened an attempt and has stopped renewing its lease."""
    return [
        intent_id for (intent_id,) in fetch_by_index(using, _ABANDONED, {"now": now, "limit": SWEEP_LIMIT})
    ]


def renew(using: str, attempts: Mapping[int, int], leased_until: datetime) -> set[int]:
    """Extend the lease of each intent whose attempt of that number is still open, and return those ids."""
    rows = fetch_by_index(using, _RENEW, {"attempts": as_json(attempts), "leased_until": leased_until})
    return {intent_id for (intent_id,) in rows}


def unpark_released(using: str) -> None:
    which = "held_by = ANY(ARRAY(SELECT id FROM notifications_hold WHERE released_at IS NOT NULL))"
    fetch_by_index(using, _UNPARK.format(which=which), {"limit": SWEEP_LIMIT})


def unpark(using: str, hold_id: int, queue: str, lane: str) -> None:
    statement = _UNPARK.format(which="held_by = %(hold)s AND queue = %(queue)s AND lane = %(lane)s")
    fetch_by_index(using, statement, {"hold": hold_id, "queue": queue, "lane": lane, "limit": SWEEP_LIMIT})
