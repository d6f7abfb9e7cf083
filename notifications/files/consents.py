"""A shop's existing opt-ins. Who agreed, to what and when is never guessed."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from notifications.exceptions import UnreadableInput
from notifications.files.contacts import ADDRESS_COLUMNS, addresses_in
from notifications.files.reader import Progress, read_rows
from notifications.files.rows import Row, RowError, SkippedRow, column_key, records_from
from notifications.files.times import read_time
from notifications.states import Channel, Purpose

_TIME_KEYS = ("time", "consentedat", "dateofconsent", "optintime", "date", "timestamp", "createdat")
_ANSWER_KEYS = ("status", "consent", "optin", "optedin", "subscribed")
_YES = {"optin", "optedin", "subscribed", "granted", "active", "yes", "y", "true", "1"}
_NO = {"optout", "optedout", "unsubscribed", "withdrawn", "no", "n", "false", "0", ""}
_PURPOSES = {purpose.value: purpose for purpose in Purpose}
# A local time with no zone, read as UTC, can be this far ahead.
_ZONE_ALLOWANCE = timedelta(hours=14)


class ConsentRow(NamedTuple):
    number: int
    recipient_id: str
    channel: Channel
    address: str
    purpose: Purpose
    source: str
    time: datetime


def read_consents(
    path: str | Path, *, progress: Progress | None = None
) -> Iterator[ConsentRow | RowError | SkippedRow]:
    return records_from(read_rows(path, ("recipient_id", *ADDRESS_COLUMNS), progress=progress), _consents)


def _consents(row: Row) -> list[ConsentRow | SkippedRow]:
    answers = {column_key(row.text(key)) for key in _ANSWER_KEYS if key in row.cells}
    if answers & _NO or row.text("withdrawnat", "unsubtime"):
        return [SkippedRow(row.number, "It is not an opt-in.")]
    if not answers <= _YES:
        raise UnreadableInput("Its status is unfamiliar. Use opt-in or opt-out, yes or no.")
    if not (recipient_id := row.text("recipientid", "recipient", "id")):
        raise UnreadableInput("It needs a recipient_id: the id that you give Recipient.")
    addresses = addresses_in(row)
    if len(addresses) > 1:
        raise UnreadableInput(
            "It has an email address and a phone number. Add a channel column to say which."
        )
    if not (purpose := _PURPOSES.get(row.text("purpose").lower())):
        raise UnreadableInput("It needs a purpose: transactional or marketing.")
    if not (time := read_time(row.text(*_TIME_KEYS))):
        raise UnreadableInput("It needs a time: when the recipient agreed.")
    if time > datetime.now(UTC) + _ZONE_ALLOWANCE:
        raise UnreadableInput("Its time is in the future.")
    return [
        ConsentRow(row.number, recipient_id, *addresses[0], purpose, row.text("source") or "import", time)
    ]
