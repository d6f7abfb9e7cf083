"""Messages that arrive already written. The intent's context holds the message itself."""

from datetime import datetime
from typing import Any

import msgspec

from notifications.addresses import parse_mailbox
from notifications.exceptions import RenderError
from notifications.messages import Attachment, Email, Mailbox, Sms
from notifications.states import Channel


class Written(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What every recipient sees alike. It has no place for a bcc."""

    subject: str
    text: str = ""
    html: str = ""
    to: tuple[Mailbox, ...] = ()
    cc: tuple[Mailbox, ...] = ()
    reply_to: tuple[Mailbox, ...] = ()
    date: datetime | None = None
    headers: tuple[tuple[str, str], ...] = ()
    alternatives: tuple[tuple[str, str], ...] = ()
    attachments: tuple[Attachment, ...] = ()

    def as_context(self) -> dict[str, Any]:
        context: dict[str, Any] = msgspec.to_builtins(self)
        return context


def restore(
    context: dict[str, Any],
    *,
    channel: str,
    reference: str,
    destination: str,
    locale: str,
    sender: str,
    created_at: datetime,
) -> Email | Sms:
    try:
        written = msgspec.convert(context, Written)
    except msgspec.ValidationError:
        raise RenderError("This type has no templates, and the intent holds no written message.") from None
    if channel == Channel.SMS:
        return Sms(reference, destination, locale, sender, written.text)
    fields: dict[str, Any] = msgspec.structs.asdict(written) | {"date": written.date or created_at}
    return Email(reference, destination, locale, parse_mailbox(sender), **fields)
