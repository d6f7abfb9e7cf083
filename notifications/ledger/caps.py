"""Daily allowances of SMS, for each number and overall."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from notifications.ledger.sql import fetch, transaction
from notifications.models.caps import EVERYONE

KEPT_FOR = timedelta(days=2)
FORGET_AT_ONCE = 5000

# Locking the day's total makes takers queue, so the next statement reads counts that nobody is changing.
_LOCK_DAY = f"""
    INSERT INTO notifications_smscount AS counts (day, address_digest, count)
    VALUES (%(day)s, '{EVERYONE}', 0)
    ON CONFLICT (day, address_digest) DO UPDATE SET count = counts.count
    RETURNING count
"""
_TAKE = f"""
    WITH asked AS (
        SELECT id, address_digest,
            EXISTS(SELECT FROM notifications_countedsms WHERE intent_id = id) AS is_counted
        FROM notifications_frozeninputs WHERE id = ANY(%(ids)s) AND address_digest IS NOT NULL
    ), numbered AS (
        SELECT id, address_digest, row_number() OVER (PARTITION BY address_digest ORDER BY id) + coalesce((
            SELECT count FROM notifications_smscount
            WHERE day = %(day)s AND address_digest = asked.address_digest), 0) AS nth
        FROM asked WHERE NOT is_counted
    ), allowed AS (
        SELECT id, address_digest FROM numbered WHERE nth <= coalesce(%(per_recipient)s, nth)
        ORDER BY id LIMIT %(left)s
    ), marked AS (
        INSERT INTO notifications_countedsms (intent_id, day) SELECT id, %(day)s FROM allowed
        ON CONFLICT DO NOTHING
    ), counted AS (
        INSERT INTO notifications_smscount AS counts (day, address_digest, count)
        SELECT %(day)s, whose, count(*)
        FROM allowed, unnest(ARRAY[address_digest, '{EVERYONE}']) AS whose GROUP BY whose
        ON CONFLICT (day, address_digest) DO UPDATE SET count = counts.count + excluded.count)
    SELECT id FROM allowed UNION ALL SELECT id FROM asked WHERE is_counted
"""
_FORGET = f"""
    DELETE FROM notifications_{{table}} WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM notifications_{{table}} WHERE day < %(before)s LIMIT {FORGET_AT_ONCE}))
    RETURNING 1
"""


def take_sms_allowance(
    using: str, intent_ids: Collection[int], day: date, per_recipient: int | None, overall: int | None
) -> set[int]:
    """The intents that fit under both caps, oldest first. Each is counted once, and a refused one never."""
    if not intent_ids or (per_recipient is None and overall is None):
        return set(intent_ids)
    with transaction(using):
        [(used,)] = fetch(using, _LOCK_DAY, {"day": day})
        left = None if overall is None else max(0, overall - used)
        params = {"ids": list(intent_ids), "day": day, "per_recipient": per_recipient, "left": left}
        return {intent_id for (intent_id,) in fetch(using, _TAKE, params)}


def forget_old_counts(using: str, now: datetime) -> bool:
    """Delete one batch, and return whether there is more."""
    params = {"before": (now - KEPT_FOR).date()}
    deleted = [len(fetch(using, _FORGET.format(table=table), params)) for table in ("smscount", "countedsms")]
    return FORGET_AT_ONCE in deleted
