"""Walking the finished intents, oldest first, without ever waiting for one."""

from datetime import UTC, datetime

from django.db.models import F, QuerySet

from notifications.ledger.sql import fetch
from notifications.models import Intent
from notifications.models.retention import RetentionCursor

_BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
# `is_ours` is null for one that somebody has locked, or whose follow-up is still due.
_NEXT = """
    SELECT id, finished_at, (
        SELECT true FROM notifications_intent
        WHERE id = next.id AND finished_at = next.finished_at AND due_at IS NULL
        FOR UPDATE SKIP LOCKED) AS is_ours
    FROM (
        SELECT id, finished_at FROM notifications_intent
        WHERE (finished_at, id) > (%(finished_at)s, %(id)s) AND finished_at < %(before)s
        ORDER BY finished_at, id LIMIT %(limit)s) AS next
    ORDER BY finished_at, id
"""


def finished_before(using: str, before: datetime) -> QuerySet[Intent]:
    return Intent.objects.using(using).filter(finished_at__lt=before, due_at__isnull=True)


def lock_next(using: str, period: str, before: datetime, limit: int) -> tuple[list[int], bool]:
    """Inside a transaction, lock the next intents and move past them. Also says whether more may follow."""
    cursors = RetentionCursor.objects.using(using).select_for_update()
    cursor, _ = cursors.get_or_create(period=period, defaults={"finished_at": _BEGINNING})
    position = {"finished_at": cursor.finished_at, "id": cursor.intent_id}
    rows = fetch(using, _NEXT, {**position, "before": before, "limit": limit})
    if rows:
        cursor.intent_id, cursor.finished_at, _ = rows[-1]
        cursor.revisit_from = cursor.revisit_from or next(
            (at for _, at, is_ours in rows if not is_ours), None
        )
    elif cursor.finished_at > before:
        # The period was lengthened, so what lies between may be given raw payloads again.
        cursor.intent_id, cursor.finished_at = 0, before
    cursor.save(using=using)
    return [intent_id for intent_id, _, is_ours in rows if is_ours], len(rows) == limit


def end_pass(using: str) -> None:
    """The next pass begins at the first intent that this one had to leave."""
    unfinished = RetentionCursor.objects.using(using).filter(revisit_from__isnull=False)
    unfinished.update(finished_at=F("revisit_from"), intent_id=0, revisit_from=None)
