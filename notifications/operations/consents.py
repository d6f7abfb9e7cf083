"""Loading a shop's existing opt-ins."""

from collections.abc import Iterable

from django.utils import timezone

from notifications.files.consents import ConsentRow
from notifications.files.rows import RowError, SkippedRow
from notifications.ledger import consents
from notifications.ledger.audit import Staff
from notifications.ledger.consents import NewConsent
from notifications.ledger.sql import transaction
from notifications.ledger.suppressions import Stored
from notifications.operations.importing import Imported, Remark, import_rows


def import_consents(
    using: str, staff: Staff, rows: Iterable[ConsentRow | RowError | SkippedRow], remark: Remark
) -> Imported:
    def store(batch: list[ConsentRow]) -> Stored:
        given = [
            NewConsent(row.recipient_id, row.channel, row.address, row.purpose, row.source, row.time)
            for row in batch
        ]
        with transaction(using):
            return consents.record(using, given, timezone.now())

    return import_rows(using, staff, "import_consents", rows, store, remark)
