"""Reading a Django `EmailMessage`: its key, its sender and what every recipient sees."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email import policy
from email.utils import getaddresses, parsedate_to_datetime, quote
from typing import NamedTuple

from django.conf import global_settings
from django.core.mail import EmailMessage
from django.utils.encoding import force_str

from notifications.addresses import MAX_NAME, normalise_email, parse_mailbox
from notifications.conf import settings
from notifications.exceptions import InvalidAddress, NotificationsError
from notifications.identifiers import identifier
from notifications.mail.attachments import read_attachment
from notifications.messages import Mailbox
from notifications.mime import REFERENCE_HEADER
from notifications.rendering.written import Written
from notifications.text import clean_text, one_line

KEY_HEADER = "X-Notification-Key"
_NOT_PASSED_ON = frozenset({"from", "to", "cc", "bcc", "resent-bcc", "reply-to", "date", KEY_HEADER.lower()})
# No provider sends from these, and they mean that the project never chose a sender.
_DJANGOS_PLACEHOLDERS = (global_settings.DEFAULT_FROM_EMAIL, global_settings.SERVER_EMAIL)


class MailRefused(NotificationsError, ValueError):
    """The message cannot be sent as it stands, and was not stored."""


class Mail(NamedTuple):
    key: str  # empty unless the caller gave one
    sender: str | None  # None for the configured one
    recipients: list[str]
    written: Written


def forbid_header_injection(message: EmailMessage) -> None:
    headers = message.extra_headers
    values = [message.subject, message.from_email, *message.recipients(), *message.reply_to]
    text = "".join(map(str, [*values, *headers, *headers.values()]))
    if "\n" in text or "\r" in text:
        message.message()  # raises the error that callers already catch, which differs by Django version
        raise ValueError("Header values and addresses cannot contain newlines.")


def read_mail(message: EmailMessage) -> Mail:
    headers = {name.lower(): str(value) for name, value in message.extra_headers.items() if value is not None}
    if REFERENCE_HEADER.lower() in headers:
        raise MailRefused(
            "This message came from our own worker, and storing it again would loop. "
            "The backend that the 'django' provider names must send by itself, not through EMAIL_BACKEND."
        )
    key = getattr(message, "notification_key", None)
    if key is None:
        key = headers.get(KEY_HEADER.lower())
    written = Written(
        subject=clean_text(str(message.subject)),
        to=_shown(message.to, headers.get("to")),
        cc=_shown(message.cc, headers.get("cc")),
        reply_to=_shown(message.reply_to, headers.get("reply-to")),
        date=_date(headers["date"]) if "date" in headers else None,
        headers=tuple(
            (clean_text(name), clean_text(str(value)))
            for name, value in message.extra_headers.items()
            if value is not None and name.lower() not in _NOT_PASSED_ON
        ),
        attachments=tuple(file for given in message.attachments for file in read_attachment(given)),
    )
    _add_bodies(written, message)
    _check_size(written)
    return Mail(
        "" if key is None else identifier(key, "The notification key"),
        _sender(headers.get("from") or str(message.from_email)),
        [str(recipient) for recipient in message.recipients()],
        written,
    )


def read_mailbox(text: str) -> Mailbox:
    if "<" not in text:
        return Mailbox(normalise_email(text))  # much faster on a plain address
    address, name = parse_mailbox(text)
    if "=?" in name:  # as `email.utils.formataddr` writes a name that is not ASCII
        name = one_line(str(policy.default.header_factory("Subject", name)), MAX_NAME)
    return Mailbox(address, name)


def _sender(text: str) -> str | None:
    if text in _DJANGOS_PLACEHOLDERS:
        return None
    try:
        address, name = read_mailbox(text)
    except InvalidAddress as error:
        raise MailRefused(f"The sender is not valid. {error}") from None
    return f'"{quote(name)}" <{address}>' if name else address


def _shown(given: Iterable[object], header: str | None) -> tuple[Mailbox, ...]:
    """A malformed address is left out, or it would stop the message for every other recipient."""
    if header is not None:
        given = [f'"{quote(name)}" <{address}>' for name, address in getaddresses([header])]
    mailboxes = []
    for text in given:
        with suppress(InvalidAddress):
            mailboxes.append(read_mailbox(str(text)))
    return tuple(mailboxes)


def _date(header: str) -> datetime:
    try:
        date = parsedate_to_datetime(header)
    except ValueError:
        raise MailRefused("The Date header is not an RFC 5322 date.") from None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _add_bodies(written: Written, message: EmailMessage) -> None:
    bodies = [(message.body, f"text/{message.content_subtype}"), *getattr(message, "alternatives", ())]
    for content, content_type in bodies:
        text = clean_text(force_str(content, errors="replace"))
        kind = content_type.partition(";")[0].strip().lower()
        if kind == "text/plain" and not written.text:
            written.text = text
        elif kind == "text/html" and not written.html:
            written.html = text
        else:
            written.alternatives += ((clean_text(content_type), text),)


def _check_size(written: Written) -> None:
    limit = settings().max_attachment_bytes
    bodies = [written.text, written.html, *(text for _, text in written.alternatives)]
    for what, size in [
        ("attachments", sum(len(file.content) for file in written.attachments)),
        ("bodies", sum(len(text.encode()) for text in bodies)),
    ]:
        if size > limit:
            raise MailRefused(
                f"The {what} hold {size:,} bytes, and NOTIFICATIONS['MAX_ATTACHMENT_BYTES'] is {limit:,}."
            )
