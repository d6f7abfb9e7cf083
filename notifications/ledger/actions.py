"""Writing a bulk action's progress, and its mark on each intent that it changed."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Any

from notifications.ledger.sql import as_json, fetch
from notifications.models import BulkAction

_MARK = """
    INSERT INTO notifications_auditentry (at, actor, action, reason, intent_id, details)
    SELECT %(now)s, %(actor)s, %(action)s, %(reason)s, value::bigint, %(details)s::jsonb
    FROM json_array_elements_text(%(ids)s::json)
"""


def open_action(using: str, **fields: Any) -> BulkAction:
    return BulkAction.objects.using(using).create(**fields)


def record_step(
    using: str, bulk: BulkAction, cursor: int, changed: Collection[int], left: Counter[str], now: datetime
) -> None:
    """In the transaction that changed those intents, so that a crash repeats nothing and skips nothing."""
    params = {"actor": bulk.created_by, "action": bulk.action, "reason": bulk.reason, "now": now}
    fetch(
        using, _MARK, {**params, "details": as_json({"bulk_action": bulk.pk}), "ids": as_json(list(changed))}
    )
    bulk.cursor, bulk.changed = cursor, bulk.changed + len(changed)
    bulk.left_alone = dict(Counter(bulk.left_alone) + left)
    bulk.finished_at = now if cursor >= bulk.last_id else None
    bulk.save(using=using, update_fields=["cursor", "changed", "left_alone", "finished_at"])


def record_stop(using: str, bulk: BulkAction, because: str, now: datetime) -> None:
    bulk.finished_at, bulk.stopped_because = now, because
    bulk.save(using=using, update_fields=["finished_at", "stopped_because"])
