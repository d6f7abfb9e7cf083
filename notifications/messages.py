"""Rendered messages: all that a provider gets to see. Their `repr` shows only the reference."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Mailbox(NamedTuple):
    address: str  # normalised, with an ASCII domain
    name: str = ""


@dataclass(frozen=True, slots=True, repr=False)
class Attachment:
    filename: str
    content: bytes
    content_type: str = "application/octet-stream"
    content_id: str = ""  # set for an inline part; without angle brackets


@dataclass(slots=True, repr=False)
class Message:
    # Unguessable, at most 32 characters of a-z, 0-9 and "-". It is the idempotency key, and seeds
    # the Message-ID and MIME boundaries.
    reference: str
    destination: str  # the only address that may receive this message
    locale: str  # of the templates that were used

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.reference}>"


@dataclass(slots=True, repr=False)
class Email(Message):
    sender: Mailbox
    # `to` and `cc` are only shown. Mail from the Django backend has one intent per recipient, so they
    # may name other people, or leave out the destination (bcc).
    to: tuple[Mailbox, ...]
    subject: str
    text: str
    html: str
    date: datetime
    cc: tuple[Mailbox, ...] = ()
    reply_to: tuple[Mailbox, ...] = ()
    headers: tuple[tuple[str, str], ...] = ()
    alternatives: tuple[tuple[str, str], ...] = ()  # (content type, text), beyond `text` and `html`
    attachments: tuple[Attachment, ...] = ()


@dataclass(slots=True, repr=False)
class Sms(Message):
    sender: str  # empty for the provider's own default
    text: str
