"""An email as separate fields, for APIs that write the MIME themselves.

Those APIs deliver to everyone that the message names, so it is addressed to its destination alone.
"""

from base64 import b64encode
from email.utils import quote

from notifications.exceptions import RenderError
from notifications.messages import Attachment, Email, Mailbox
from notifications.mime.headers import checked_address, header_text, message_id

_ADDRESSING = frozenset({"to", "cc", "bcc", "resent-to", "resent-cc", "resent-bcc", "x-smtpapi"})


def mailbox_text(mailbox: Mailbox) -> str:
    address = checked_address(mailbox.address)
    return f'"{quote(header_text(mailbox.name))}" <{address}>' if mailbox.name else address


def extra_headers(email: Email) -> dict[str, str]:
    return {name: header_text(value) for name, value in email.headers if name.lower() not in _ADDRESSING}


def headers_with_id(email: Email) -> dict[str, str]:
    """With our own Message-ID, by which some mailboxes drop a repeat."""
    others = {name: value for name, value in extra_headers(email).items() if name.lower() != "message-id"}
    return others | {"Message-ID": header_text(message_id(email))}


def encoded(attachment: Attachment) -> str:
    return b64encode(attachment.content).decode()


def refuse_alternatives(email: Email, provider: str) -> None:
    if email.alternatives:
        raise RenderError(f"{provider} takes only a text and an HTML body, and this email has another.")
