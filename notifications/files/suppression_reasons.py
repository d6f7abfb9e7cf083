"""Why a row is on a suppression list, from its own words or the shape of its provider's export."""

import re

from notifications.bounces.diagnosis import diagnose, status_in
from notifications.exceptions import UnreadableInput
from notifications.files.rows import Row, SkippedRow, column_key
from notifications.states import Cause
from notifications.states import SuppressionReason as Reason

_WORDS = {
    word: reason
    for reason, words in {
        Reason.BOUNCE: "bounce bounces bounced hardbounce hardbounced cleaned invalid",
        Reason.SOFT_BOUNCES: "softbounce softbounces",
        Reason.MANUAL: "manual manualsuppression",
        Reason.STOP: "stop optout optedout",
        Reason.COMPLAINT: "complaint complaints complained spam spamcomplaint spamreport abuse",
        Reason.UNSUBSCRIBE: "unsubscribe unsubscribes unsubscribed unsub",
    }.items()
    for word in words.split()
}
_STILL_WANTED = {"optin", "optedin", "subscribed"}
_FILE_NAMES = {
    Reason.UNSUBSCRIBE: re.compile("unsub"),
    Reason.COMPLAINT: re.compile("complain|spam.?report"),
    Reason.BOUNCE: re.compile("bounce|invalid"),
}
_MAILCHIMP = frozenset({"memberrating", "leid", "euid", "unsubtime", "cleantime"})


def reason_in_name(file_name: str) -> Reason | None:
    named = [reason for reason, pattern in _FILE_NAMES.items() if pattern.search(file_name.lower())]
    return named[0] if len(named) == 1 else None


def is_mailchimp(row: Row) -> bool:
    return not _MAILCHIMP.isdisjoint(row.cells)


def mailchimp_reason(row: Row) -> Reason | SkippedRow:
    if row.text("cleantime"):
        return Reason.BOUNCE
    if row.text("unsubtime"):
        return Reason.COMPLAINT if column_key(row.text("unsubreason")) == "spam" else Reason.UNSUBSCRIBE
    return SkippedRow(
        row.number, "This Mailchimp member is subscribed. Import the unsubscribed or cleaned file."
    )


def reason_of(row: Row, fallback: Reason | None, *, of_blocks: bool) -> Reason | SkippedRow:
    """What the row says; else what only one export's columns can mean; else `fallback`; else a likely one."""
    stated, status = row.text("suppressionreason", "reason"), row.text("status")
    if row.text("liftedat"):
        return SkippedRow(row.number, "This suppression was lifted.")
    if status and column_key(status) in _STILL_WANTED:
        return SkippedRow(row.number, "An opt-in is not a suppression.")
    for word in (stated, status, row.text("type")):
        if word and (reason := _WORDS.get(column_key(word))):
            # Postmark files an unsubscribe as a manual suppression by the recipient.
            by_recipient = reason is Reason.MANUAL and column_key(row.text("origin")) == "recipient"
            return Reason.UNSUBSCRIBE if by_recipient else reason
    columns = row.cells.keys()
    if columns >= {"status", "reason", "created"}:  # SendGrid, whose blocks look like its bounces
        if _is_block(status, stated, of_blocks):
            return SkippedRow(
                row.number, "The server blocked or deferred a message. The address is not dead."
            )
        return Reason.BOUNCE
    if columns >= {"address", "code", "error"}:
        return Reason.BOUNCE  # Mailgun
    if columns >= {"ip", "email", "created"}:
        return Reason.COMPLAINT  # SendGrid
    if columns >= {"address", "tags", "createdat"}:
        return Reason.UNSUBSCRIBE  # Mailgun
    if fallback:
        return fallback
    if columns == {"email", "reason", "created"}:
        return Reason.BOUNCE  # SendGrid's invalid addresses
    if stated or status:
        raise UnreadableInput(
            f"Its reason or status is unfamiliar. Use one of {', '.join(Reason)}, or give --as."
        )
    if columns == {"address", "createdat"}:
        return Reason.COMPLAINT  # Mailgun
    if columns >= {"email", "created"}:
        return Reason.UNSUBSCRIBE  # SendGrid
    return Reason.MANUAL


def _is_block(status: str, reply: str, of_blocks: bool) -> bool:
    status = status_in(f"{status} {reply}")
    is_temporary = status.startswith("4")
    cause = diagnose(status, reply, permanent=not is_temporary)
    if of_blocks:
        return cause is not Cause.BAD_ADDRESS
    return is_temporary or cause in (Cause.REJECTED, Cause.ACCOUNT)
