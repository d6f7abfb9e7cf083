"""Reading and writing holds, and parking the rows that they stop."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from notifications.ledger.leases import Line
from notifications.ledger.sql import fetch_by_index
from notifications.models import Hold
from notifications.policy.holds import Scope

# `Scope.covers`, for the front of one line. A parked row leaves the due index, so no cursor is needed.
_PARK = """
    WITH front AS MATERIALIZED (
        SELECT ctid, id, channel, type, version FROM notifications_intent
        WHERE due_at <= %(now)s AND leased_until IS NULL AND held_by IS NULL
            AND queue = %(queue)s AND lane = %(lane)s AND urgent = %(urgent)s
        ORDER BY due_at LIMIT %(limit)s
    ), picked AS MATERIALIZED (
        SELECT locked.ctid FROM (
            SELECT ctid FROM front
            WHERE %(channel)s IN ('', channel) AND %(type)s IN ('', type) AND %(version)s IN (0, version)
                AND (%(batch)s = '' AND cardinality(%(cohort)s::text[]) = 0 OR (
                    SELECT %(batch)s IN ('', batch)
                        AND (cardinality(%(cohort)s::text[]) = 0 OR recipient_id = ANY(%(cohort)s::text[]))
                    FROM notifications_frozeninputs WHERE id = front.id))
            OFFSET 0) AS covered, LATERAL (
            SELECT ctid FROM notifications_intent WHERE ctid = covered.ctid AND leased_until IS NULL
            FOR NO KEY UPDATE SKIP LOCKED) AS locked
    ), parked AS (
        UPDATE notifications_intent intent SET revision = revision + 1, held_by = %(hold)s
        FROM picked WHERE intent.ctid = picked.ctid RETURNING 1)
    SELECT count(*) FROM parked
"""


def unreleased(using: str) -> QuerySet[Hold]:
    return Hold.objects.using(using).filter(released_at__isnull=True).order_by("id")


def holds_in_force(using: str) -> list[Scope]:
    rows = unreleased(using).values(*Scope._fields)
    return [Scope(**{**row, "cohort": frozenset(row["cohort"])}) for row in rows]


def place(using: str, scope: Mapping[str, Any], by: str, reason: str, now: datetime) -> Hold:
    """The hold on exactly that scope: the one in force, or else a new one."""
    return unreleased(using).filter(**scope).first() or Hold.objects.using(using).create(
        **scope, reason=reason, created_by=by, created_at=now
    )


def release(using: str, which: Mapping[str, Any], now: datetime) -> list[Hold]:
    """Inside a transaction. The dispatcher's sweep then returns the parked rows to their lines."""
    holds = list(unreleased(using).filter(**which).select_for_update())
    for hold in holds:
        hold.released_at = now
        hold.save(using=using, update_fields=["released_at"])
    return holds


def park_front(using: str, hold: Scope, line: Line, now: datetime, limit: int) -> int:
    """Park those of the line's first `limit` due rows that the hold covers, and count them."""
    params = {
        **hold._asdict(),
        **line._asdict(),
        "hold": hold.id,
        "version": hold.version or 0,
        "cohort": list(hold.cohort),
        "now": now,
        "limit": limit,
    }
    return int(fetch_by_index(using, _PARK, params)[0][0])
