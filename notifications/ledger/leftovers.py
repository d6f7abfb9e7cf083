"""Retention of the records that belong to no intent. Writes run inside `sql.housekeeping`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from notifications.conf import settings
from notifications.models import AuditEntry, BulkAction, Hold, Intent, Suppression


class Leftovers(NamedTuple):
    rows: QuerySet[Any]
    blanks: dict[str, Any] | None = None  # without them the rows are deleted

    def remove(self, limit: int) -> int:
        some = self.rows.filter(pk__in=list(self.rows.values_list("pk", flat=True)[:limit]))
        return some.update(**self.blanks) if self.blanks else some.delete()[0]


def leftovers(using: str, now: datetime) -> Iterator[Leftovers]:
    periods, intents = settings().retention, Intent.objects.using(using)
    ledger, content = now - periods.ledger, now - periods.content

    about_an_intent = Exists(intents.filter(pk=OuterRef("intent_id")))
    yield Leftovers(AuditEntry.objects.using(using).filter(~about_an_intent, at__lt=ledger))

    yield Leftovers(BulkAction.objects.using(using).filter(finished_at__lt=ledger))

    still_parking = Exists(intents.filter(held_by=OuterRef("pk")))
    yield Leftovers(Hold.objects.using(using).filter(~still_parking, released_at__lt=ledger))

    suppressions = Suppression.objects.using(using)
    yield Leftovers(suppressions.filter(_ended_before(ledger)))
    ended = suppressions.filter(_ended_before(content) & ~_ended_before(ledger))
    yield Leftovers(ended.exclude(address="", evidence=""), {"address": "", "evidence": ""})


def _ended_before(moment: datetime) -> Q:
    return Q(lifted_at__lt=moment) | Q(expires_at__lt=moment)
