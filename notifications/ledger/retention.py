"""Removing what is stored about intents. The caller has locked them, inside `sql.housekeeping`."""

from collections.abc import Sequence
from datetime import datetime

from notifications.ledger.sql import fetch

_OUTDATE = "UPDATE notifications_intent SET revision = revision + 1 WHERE id = ANY(%(ids)s::bigint[])"
_NO_CONTENT = "destination = '', name = '', locale = '', timezone = '', context = NULL"
_REMOVE_CONTENT = f"""
    UPDATE notifications_frozeninputs SET {_NO_CONTENT}, erased_at = %(now)s
    WHERE id = ANY(%(ids)s::bigint[]) AND erased_at IS NULL RETURNING id
"""
_REMOVE_RAW_PAYLOADS = """
    UPDATE notifications_observation SET detail = ''
    WHERE intent_id = ANY(%(ids)s::bigint[]) AND detail <> '' RETURNING 1
"""
_REMOVE_INTENTS = f"""
    WITH given AS (SELECT %(ids)s::bigint[] AS ids),
        intents AS (DELETE FROM notifications_intent WHERE id = ANY((TABLE given)::bigint[])),
        attempts AS (DELETE FROM notifications_attempt WHERE intent_id = ANY((TABLE given)::bigint[])),
        evidence AS (DELETE FROM notifications_observation WHERE intent_id = ANY((TABLE given)::bigint[])),
        audit AS (DELETE FROM notifications_auditentry WHERE intent_id = ANY((TABLE given)::bigint[])),
        blanked AS (
            UPDATE notifications_frozeninputs SET {_NO_CONTENT}, event_id = NULL, recipient_id = '',
                generation = 0, previous_id = NULL, batch = '', token = '', address_digest = NULL,
                template_hash = '', sender = '', site_url = '', purpose = '', region = '',
                created_at = 'epoch', expires_at = NULL, erased_at = %(now)s
            WHERE id = ANY((TABLE given)::bigint[]))
    SELECT array_agg(DISTINCT event_id)::text FROM notifications_frozeninputs
    WHERE id = ANY((TABLE given)::bigint[])
"""
_REMOVE_ORPHANED_EVENTS = """
    DELETE FROM notifications_event event WHERE id = ANY(%(events)s::uuid[])
        AND NOT EXISTS (SELECT FROM notifications_frozeninputs WHERE event_id = event.id OFFSET 0)
"""


def outdate(using: str, ids: Sequence[int]) -> None:
    """Make a worker that has already read these intents read them again before it writes."""
    fetch(using, _OUTDATE, {"ids": list(ids)})


def remove_content(using: str, ids: Sequence[int], now: datetime) -> int:
    blanked = [intent_id for (intent_id,) in fetch(using, _REMOVE_CONTENT, {"ids": list(ids), "now": now})]
    outdate(using, blanked)
    return len(blanked)


def remove_raw_payloads(using: str, ids: Sequence[int]) -> int:
    return len(fetch(using, _REMOVE_RAW_PAYLOADS, {"ids": list(ids)}))


def remove_intents(using: str, ids: Sequence[int], now: datetime) -> int:
    """All but the digest of each key, which makes a replayed event send nothing."""
    [(events,)] = fetch(using, _REMOVE_INTENTS, {"ids": list(ids), "now": now})
    fetch(using, _REMOVE_ORPHANED_EVENTS, {"events": events})
    return len(ids)
