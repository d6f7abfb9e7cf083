"""Django's attachments, in each form that it takes them, as ours."""

from collections.abc import Iterator
from email.message import Message
from email.utils import collapse_rfc2231_value, quote
from typing import Any

from django.core.mail import EmailMessage
from django.utils.encoding import force_bytes

from notifications.messages import Attachment
from notifications.text import clean_text


def read_attachment(given: Any) -> Iterator[Attachment]:
    if isinstance(given, Message):
        yield from _leaves(given)
        return
    filename, content, content_type = given
    if isinstance(content, EmailMessage):
        content = content.message()
    described = Message()
    described["Content-Type"] = content_type or "application/octet-stream"
    if isinstance(content, Message):
        content = content.as_bytes()
    data = force_bytes(content, described.get_content_charset("utf-8"), errors="replace")
    yield Attachment(clean_text(str(filename or "")), data, _content_type(described))


def _leaves(part: Any) -> Iterator[Attachment]:
    if part.get_content_maintype() == "multipart":
        for inner in part.get_payload():
            yield from _leaves(inner)
        return
    content = part.get_payload(0).as_bytes() if part.is_multipart() else part.get_payload(decode=True)
    content_id = str(part.get("Content-ID", "")).strip("<> ")
    yield Attachment(
        clean_text(part.get_filename("")), content or b"", _content_type(part), clean_text(content_id)
    )


def _content_type(part: Message) -> str:
    """With its parameters, such as a calendar's method, except the name, which the filename repeats."""
    parameters = [
        f'; {name}="{quote(collapse_rfc2231_value(value))}"'
        for name, value in part.get_params([])[1:]
        if name != "name" and value
    ]
    return clean_text(part.get_content_type() + "".join(parameters))
