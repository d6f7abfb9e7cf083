"""Suppression lists: our own export, other providers' exports, and plain lists of addresses."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from notifications.files.contacts import ADDRESS_COLUMNS, addresses_in, email_text, read_cell
from notifications.files.reader import Progress, read_rows
from notifications.files.rows import Row, RowError, SkippedRow, records_from
from notifications.files.suppression_reasons import is_mailchimp, mailchimp_reason, reason_in_name, reason_of
from notifications.files.times import read_time
from notifications.states import Channel, SuppressionReason

EXPORT_COLUMNS = ("channel", "address", "reason", "evidence", "created_at", "expires_at")

_TIME_KEYS = (
    "createdat",
    "created",
    "lastupdatetime",
    "cleantime",
    "unsubtime",
    "dateofconsent",
    "date",
    "time",
)
_EVIDENCE_KEYS = ("suppressionreason", "origin", "status", "code", "reason", "error", "unsubreason", "source")
_CHANNEL_OF = {
    SuppressionReason.STOP: Channel.SMS,
    SuppressionReason.BOUNCE: Channel.EMAIL,
    SuppressionReason.SOFT_BOUNCES: Channel.EMAIL,
    SuppressionReason.COMPLAINT: Channel.EMAIL,
}


class SuppressionRow(NamedTuple):
    number: int
    channel: Channel
    address: str
    reason: SuppressionReason
    evidence: str
    time: datetime | None
    expiry: datetime | None


def read_suppressions(
    path: str | Path, default_reason: SuppressionReason | None = None, *, progress: Progress | None = None
) -> Iterator[SuppressionRow | RowError | SkippedRow]:
    """`default_reason` is a person's choice for rows that state none. It beats the file's name."""
    fallback = default_reason or reason_in_name(Path(path).name)
    of_blocks = "block" in Path(path).name.lower() and not fallback
    rows = read_rows(
        path,
        ADDRESS_COLUMNS,
        headerless=("address", "reason"),
        json_lists=("Suppressions", "SuppressedDestinationSummaries"),
        progress=progress,
    )
    return records_from(rows, lambda row: _suppressions(row, fallback, of_blocks))


def _suppressions(
    row: Row, fallback: SuppressionReason | None, of_blocks: bool
) -> list[SuppressionRow | SkippedRow]:
    mailchimp = is_mailchimp(row)
    reason = mailchimp_reason(row) if mailchimp else reason_of(row, fallback, of_blocks=of_blocks)
    if isinstance(reason, SkippedRow):
        return [reason]
    addresses = [read_cell(email_text(row))] if mailchimp else addresses_in(row, _CHANNEL_OF.get(reason))
    if reason is SuppressionReason.STOP and addresses[0][0] is Channel.EMAIL:
        reason = SuppressionReason.UNSUBSCRIBE  # an opt-out from email does not stop order alerts
    if "evidence" in row.cells:
        evidence = row.text("evidence")
    else:
        evidence = " ".join([text for key in _EVIDENCE_KEYS if key in row.cells and (text := row.text(key))])
    time, expiry = read_time(row.text(*_TIME_KEYS)), read_time(row.text("expiresat", "expires", "expiry"))
    return [SuppressionRow(row.number, *address, reason, evidence, time, expiry) for address in addresses]
