"""An `Email` in the shape that Django's email backends take."""

from email import encoders, message_from_bytes, policy
from email.message import EmailMessage
from email.mime.base import MIMEBase
from email.utils import quote
from typing import Any

from django.core.mail import EmailMultiAlternatives

from notifications.messages import Attachment, Email, Mailbox
from notifications.mime.headers import MAX_NAME, REFERENCE_HEADER, extra_headers, header_text

_UNALTERED = policy.SMTPUTF8.clone(refold_source="none")


class _Mime(EmailMessage):
    def as_bytes(self, unixfrom: bool = False, policy: Any = None, linesep: str = "\r\n") -> bytes:
        """Django 5.2's backends pass `linesep`."""
        return super().as_bytes(unixfrom, _UNALTERED.clone(linesep=linesep))


class BridgedMessage(EmailMultiAlternatives):
    """Backends that send MIME get our bytes. Those that call an API read the attributes.

    Either kind sends to everyone in `to` and `cc`, so those hold the destination alone.
    """

    def __init__(self, email: Email, payload: bytes) -> None:
        name = next((shown.name for shown in email.to if shown.address == email.destination), "")
        headers = {key: header_text(value) for key, value in extra_headers(email) if key.lower() != "cc"}
        super().__init__(
            subject=header_text(email.subject),
            body=email.text,
            from_email=_written(email.sender),
            to=[_written(Mailbox(email.destination, name))],
            reply_to=[_written(mailbox) for mailbox in email.reply_to],
            headers={**headers, REFERENCE_HEADER: email.reference},
        )
        self._payload = payload
        if email.html:
            self.attach_alternative(email.html, "text/html")
        for content_type, text in email.alternatives:
            self.attach_alternative(text, content_type)
        for file in email.attachments:
            if file.content_id:
                self.attachments.append(_inline(file))  # `attach` warns of this class from Django 6.0
            else:
                self.attach(header_text(file.filename), file.content, file.content_type)

    def message(self, **_: Any) -> Any:
        return message_from_bytes(self._payload, _Mime, policy=_UNALTERED)


def _written(mailbox: Mailbox) -> str:
    # Django would decode a name that looks like an encoded word, and raise if it hid a line break.
    name = header_text(mailbox.name[:MAX_NAME]).replace("=?", "= ?")
    return f'"{quote(name)}" <{mailbox.address}>' if name else mailbox.address


def _inline(file: Attachment) -> MIMEBase:
    maintype, _, subtype = file.content_type.partition("/")
    part = MIMEBase(maintype, subtype)
    part.set_payload(file.content)
    encoders.encode_base64(part)
    part.add_header("Content-ID", f"<{header_text(file.content_id)}>")
    part.add_header("Content-Disposition", "inline", filename=header_text(file.filename))
    return part
