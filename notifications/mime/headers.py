"""Header lines. Whatever text goes in, it stays inside its own header and within the line limit."""

import re
from binascii import b2a_base64
from collections.abc import Iterable
from datetime import datetime, timedelta
from email.utils import format_datetime, getaddresses
from functools import lru_cache
from string import punctuation
from urllib.parse import quote

from notifications.exceptions import RenderError
from notifications.messages import Email, Mailbox

REFERENCE_HEADER = "X-Notification-Reference"
MAX_LINE = 998
MAX_ADDRESS_BYTES = 254
# A name is one encoded word, as `email.utils.formataddr` writes it, because readers disagree on whether
# a space lies between two. This many characters always fit on a line.
MAX_NAME = 150

_UNPRINTABLE = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff"
_CONTROLS = re.compile(f"[{_UNPRINTABLE}]+")
_ADDRESS = re.compile(
    rf'(?:[^{_UNPRINTABLE} <>()\[\],;:\\"@]+|"(?:[^{_UNPRINTABLE}"\\]|\\[ -~])+")'
    r"@(?:[A-Za-z0-9._-]+|\[[A-Za-z0-9.:]+\])"
)
_HEADER_NAME = re.compile(r"[!-9;-~]{1,76}")
_FOLDABLE_RUN = re.compile(r" *[^ ](?:.{0,76}[^ ](?= |$)|[^ ]*)")
# Up to 39 bytes that end on a character, so that "Subject: " and one encoded word fit in 76 columns.
_ENCODED_WORD_BYTES = re.compile(rb".{1,39}(?![\x80-\xbf])", re.DOTALL)

_ADDRESS_HEADERS = frozenset({"cc", "disposition-notification-to", "reply-to", "sender"})
_ID_HEADERS = frozenset({"content-id", "in-reply-to", "message-id", "references"})
_NEVER_FROM_EXTRAS = frozenset(
    {"bcc", "resent-bcc", "from", "to", "subject", "date", REFERENCE_HEADER.lower()}
    | {"mime-version", "content-type", "content-transfer-encoding"}
)


def headers_of(email: Email) -> str:
    """Every header but those that describe the body."""
    lines = (
        f"From: {_mailbox(email.sender)}\r\n"
        f"To: {_mailboxes(email.to) or 'undisclosed-recipients:;'}\r\n"
        f"{_subject(email.subject)}"
        f"Date: {_date(email.date, email.date.utcoffset())}\r\n"
        f"{header('Message-ID', message_id(email))}"
        f"{REFERENCE_HEADER}: {email.reference}\r\n"
        "MIME-Version: 1.0\r\n"
    )
    if email.cc:
        lines += f"Cc: {_mailboxes(email.cc)}\r\n"
    if email.reply_to:
        lines += f"Reply-To: {_mailboxes(email.reply_to)}\r\n"
    for name, value in extra_headers(email):
        if name.lower() != "message-id":
            lines += header(name, value)
    return lines


@lru_cache(maxsize=64)
def _date(at: datetime, _offset: timedelta | None) -> str:
    """A bulk intake shares one date. The offset is in the key, as equal instants may differ in it."""
    return format_datetime(at)


def extra_headers(email: Email) -> list[tuple[str, str]]:
    """The author's own headers, without those that would reveal a bcc or contradict another field."""
    return [(name, value) for name, value in email.headers if not _is_taken(name.lower(), email)]


def message_id(email: Email) -> str:
    """Made from the reference, unless the author chose one for replies to refer to."""
    for name, value in email.headers:
        if name.lower() == "message-id":
            return value
    return f"<{email.reference}@{email.sender.address.rpartition('@')[2]}>"


def checked_address(address: str) -> str:
    """The address unaltered, if it is safe between angle brackets in a header or an SMTP command."""
    if not _ADDRESS.fullmatch(address) or len(address.encode()) > MAX_ADDRESS_BYTES:
        raise RenderError("An email address is malformed, too long, or has a domain that is not ASCII.")
    return address


def header_text(text: str) -> str:
    return (text if text.isprintable() else _CONTROLS.sub(" ", text)).strip()


def header(name: str, value: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise RenderError("A header's name must be 1 to 76 ASCII characters, without spaces or colons.")
    value, key = header_text(value), name.lower()
    if key in _ADDRESS_HEADERS:
        mailboxes = (Mailbox(address, shown) for shown, address in getaddresses([value]))
        return f"{name}: {_mailboxes(mailboxes)}\r\n"
    if key.startswith("list-") or key in _ID_HEADERS:
        # Programs read these, and do not decode encoded words.
        if line := _literal(name, value if value.isascii() else quote(value, safe=punctuation + " ")):
            return line
        raise RenderError(f"The {name} header has a word too long for a line of {MAX_LINE} characters.")
    return _literal(name, value) or _encoded(name, value)


def _is_taken(key: str, email: Email) -> bool:
    return (
        key in _NEVER_FROM_EXTRAS
        or (key == "cc" and bool(email.cc))
        or (key == "reply-to" and bool(email.reply_to))
    )


def _subject(text: str) -> str:
    text = header_text(text)
    # A reader would decode text that only looks like an encoded word.
    return ("=?" not in text and _literal("Subject", text)) or _encoded("Subject", text)


def _literal(name: str, value: str) -> str | None:
    if not value.isascii():
        return None
    room = MAX_LINE - len(name) - len(": ")
    if len(value) > room:
        runs = _FOLDABLE_RUN.findall(value)
        if max(map(len, runs)) > room:
            return None
        value = "\r\n".join(runs)
    return f"{name}: {value}\r\n"


def _encoded(name: str, value: str) -> str:
    words = "\r\n ".join(map(_encoded_word, _ENCODED_WORD_BYTES.findall(value.encode())))
    return f"{name}: {words}\r\n"


def _encoded_word(data: bytes) -> str:
    return f"=?utf-8?b?{b2a_base64(data, newline=False).decode()}?="


def _mailboxes(mailboxes: Iterable[Mailbox]) -> str:
    return ",\r\n ".join(map(_mailbox, mailboxes))


def _mailbox(mailbox: Mailbox) -> str:
    address = checked_address(mailbox.address)
    name = header_text(mailbox.name[:MAX_NAME])
    if not name:
        return address
    if name.isascii() and "=?" not in name:
        phrase = '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
    else:
        phrase = _encoded_word(name.encode())
    gap = " " if len(phrase) < 76 else "\r\n "
    return f"{phrase}{gap}<{address}>"
