"""Adding, lifting, importing and exporting suppressions."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from django.db.transaction import atomic
from django.utils import timezone

from notifications.addresses import read_address
from notifications.exceptions import ActionRefused, InvalidAddress
from notifications.files.export import csv_lines
from notifications.files.rows import RowError, SkippedRow
from notifications.files.suppressions import EXPORT_COLUMNS, SuppressionRow
from notifications.ledger import suppressions
from notifications.ledger.audit import Staff, audit
from notifications.ledger.suppressions import RECIPIENT, NewSuppression, Stored
from notifications.models import Intent, Suppression
from notifications.operations.importing import BATCH, Imported, Remark, import_rows
from notifications.states import RECIPIENTS_CHOICE, Channel, SuppressionReason
from notifications.text import one_line

LONGEST_EVIDENCE = 500
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)  # older than any lift, so importing a list again undoes none


def add_suppression(
    using: str,
    staff: Staff,
    address: str,
    *,
    kind: SuppressionReason = SuppressionReason.MANUAL,
    expires_at: datetime | None = None,
) -> Suppression:
    """Returns the one now in force, which may be an earlier one that lasts at least as long."""
    (channel, address), now = _read(address), timezone.now()
    if kind == SuppressionReason.STOP and channel is Channel.EMAIL:
        raise ActionRefused("A STOP is for phone numbers. For an email address use unsubscribe or manual.")
    if expires_at and kind in RECIPIENTS_CHOICE:
        raise ActionRefused("A recipient's own opt-out cannot expire.")
    if expires_at and (timezone.is_naive(expires_at) or expires_at <= now):
        raise ActionRefused("The expiry must be in the future, and have a time zone.")
    with atomic(using):
        new = NewSuppression(channel, address, kind, staff.reason, now, expires_at)
        stored = suppressions.suppress(using, [new], actor=staff.name, now=now)
        suppression = suppressions.in_force_for(using, address, now).filter(reason=kind).first()
        if suppression is None:
            raise ActionRefused("Someone lifted this suppression, or consented, just now. Try again.")
        audit(using, staff, "add_suppression", suppression=suppression.pk, kind=kind, new=bool(stored.added))
    return suppression


def lift_suppression(using: str, staff: Staff, address_or_id: str | int) -> int:
    """Lift that suppression, or all of an address's that staff may lift. Returns how many that was."""
    now = timezone.now()
    if isinstance(address_or_id, int):
        in_force = suppressions.in_force(using, now).filter(pk=address_or_id)
    else:
        in_force = suppressions.in_force_for(using, _read(address_or_id)[1], now)
    with atomic(using):
        kinds = dict(in_force.select_for_update().order_by("pk").values_list("pk", "reason"))
        if not kinds:
            raise ActionRefused("No such suppression is in force.")
        if not (ids := [pk for pk, kind in kinds.items() if kind not in RECIPIENTS_CHOICE]):
            raise ActionRefused(
                f"Only the recipient can undo this ({', '.join(kinds.values())}), "
                "by giving consent again or, for SMS, by texting START."
            )
        suppressions.lift(in_force.filter(pk__in=ids), actor=staff.name, reason=staff.reason, now=now)
        audit(using, staff, "lift_suppression", suppressions=ids)
    return len(ids)


def unsubscribe(using: str, intent: Intent) -> None:
    """Stop marketing to the address that this intent went to, even if only its digest is left."""
    now = timezone.now()
    new = NewSuppression(
        intent.channel,
        intent.destination,
        SuppressionReason.UNSUBSCRIBE,
        "unsubscribe link",
        now,
        intent_id=intent.pk,
    )
    suppressions.suppress(using, [new], actor=RECIPIENT, now=now)


def import_suppressions(
    using: str, staff: Staff, rows: Iterable[SuppressionRow | RowError | SkippedRow], remark: Remark
) -> Imported:
    def store(batch: list[SuppressionRow]) -> Stored:
        now = timezone.now()
        given = [
            NewSuppression(
                row.channel,
                row.address,
                row.reason,
                one_line(row.evidence, LONGEST_EVIDENCE) or "import",
                min(row.time or now, now),
                row.expiry,
                as_of=None if row.time and row.time <= now else UNDATED,
            )
            for row in batch
        ]
        return suppressions.suppress(using, given, actor=staff.name, now=now)

    return import_rows(using, staff, "import_suppressions", rows, store, remark)


def export_suppressions(using: str, staff: Staff) -> Iterator[str]:
    """Lines of CSV for all that are in force, except those whose address has been erased."""
    audit(using, staff, "export_suppressions")
    return csv_lines(EXPORT_COLUMNS, _exported_rows(using))


def _exported_rows(using: str) -> Iterator[tuple[object, ...]]:
    # Pages go by id alone: with the stale statistics that follow an import, a filter makes each a full scan.
    rows = Suppression.objects.using(using).order_by("pk").values_list(named=True)
    after, now = 0, timezone.now()
    while page := list(rows.filter(pk__gt=after)[:BATCH]):
        for row in page:
            if row.address and not row.lifted_at and not (row.expires_at and row.expires_at <= now):
                latest = row.repeated_at or row.created_at
                yield row.channel, row.address, row.reason, row.evidence, latest, row.expires_at
        after = page[-1].id


def _read(address: str) -> tuple[Channel, str]:
    try:
        return read_address(address)
    except InvalidAddress as error:
        raise ActionRefused(str(error)) from None
