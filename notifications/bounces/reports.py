"""Delivery reports (RFC 3464) and complaints (RFC 5965), read from an email's bytes."""

import email
import hashlib
import re
from codecs import BOM_UTF8
from dataclasses import dataclass, field, replace
from email.message import Message
from enum import StrEnum
from itertools import count, pairwise
from typing import cast

from notifications.bounces.diagnosis import MAX_TEXT, diagnose, status_in
from notifications.exceptions import UnreadableInput
from notifications.mime import REFERENCE_HEADER
from notifications.states import Cause

# Some servers return the whole message with its attachments. What we read comes first.
MAX_REPORT_BYTES = 25_000_000
READ_BYTES = 256 * 1024
MAX_PARTS = 50
MAX_RECIPIENTS = 1000
MAX_MESSAGES = 1000


class Kind(StrEnum):
    HARD = "hard"  # the address is dead
    SOFT = "soft"  # any other failure
    COMPLAINT = "complaint"
    OTHER = "other"  # a delay, a delivery, or feedback that is no complaint


@dataclass(frozen=True, slots=True)
class Report:
    """What one report says about one recipient."""

    recipient: str = field(repr=False)  # empty where the reporter withheld it
    kind: Kind
    action: str  # failed, delayed, delivered, relayed or expanded; or the type of feedback
    status: str = ""
    diagnostic: str = field(default="", repr=False)
    cause: Cause = Cause.NONE
    references: tuple[str, ...] = ()  # that may be ours, the likeliest first
    digest: str = ""  # the same each time this report is read
    forwarded: bool = False  # `recipient` is where the mail was passed on to, not the address we used


class _Part(Message):
    """Leaves `message/*` parts as text. The parser would split them up before undoing any base64."""

    def get_content_type(self) -> str:
        return super().get_content_type().replace("message/", "text/x-")

    def set_raw(self, name: str, value: str) -> None:
        # Splitting a huge header into parameters takes quadratic time.
        super().set_raw(name, value[:MAX_TEXT])


_REPORT_TYPE = re.compile(r"text/x-(?:(?:global-)?delivery-status|feedback-report)")
_NEXT_IN_MBOX = re.compile(rb"\n\n(?=From \S+ +\w{3} \w{3} )")
_ANNOUNCEMENT = re.compile(r"^content-type: *message/(?:delivery-status|feedback-report)", re.I | re.M)
_NEXT_PART = re.compile(r"^content-type:", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(r"^([A-Za-z-]+)[ \t]*:(.*(?:\n(?:[ \t]|\d{3}[ -]).*)*)", re.MULTILINE)
_RECIPIENT_FIELDS = ("original-recipient", "final-recipient", "action", "status", "diagnostic-code")
_COMPLAINTS = frozenset({"abuse", "fraud", "opt-out"})
_REFERENCE = "([a-z0-9-]{1,32})"

Fields = list[tuple[str, str]]


def read_report(data: bytes) -> list[Report]:
    """One `Report` for each recipient; none for mail that is no standard report. Also reads an mbox.

    Raises `UnreadableInput` if the data is not an email or is past a limit.
    """
    if len(data) > MAX_REPORT_BYTES:
        raise UnreadableInput(f"It is larger than {MAX_REPORT_BYTES // 1_000_000} MB.")
    data = data.removeprefix(BOM_UTF8).lstrip().replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    messages = _NEXT_IN_MBOX.split(data, MAX_MESSAGES) if data.startswith(b"From ") else [data]
    if len(messages) > MAX_MESSAGES:
        raise UnreadableInput(
            f"It is an mbox of more than {MAX_MESSAGES} messages. Split it, or use a maildir."
        )
    return [report for message in messages for report in _read_message(message[:READ_BYTES])]


def _parse(data: bytes) -> Message:
    made = count(1)

    def new_part(**_: object) -> _Part:
        if next(made) > MAX_PARTS:  # which also bounds how deep they nest
            raise UnreadableInput(f"It has more than {MAX_PARTS} MIME parts.")
        return _Part()

    try:
        message = email.message_from_bytes(data, new_part)
    except UnreadableInput:
        raise
    except (ValueError, TypeError):  # the parser's answer to some malformed boundary parameters
        raise UnreadableInput("Its Content-Type header is malformed.") from None
    if not message.keys():
        raise UnreadableInput("It does not start with email headers. Save the message's source, as .eml.")
    return message


def _read_message(data: bytes) -> list[Report]:
    message = _parse(data)
    parts = [part for part in message.walk() if not part.is_multipart()]
    texts = [_text_of(part) for part in parts]
    at = next((n for n, part in enumerate(parts) if _REPORT_TYPE.fullmatch(part.get_content_type())), None)
    if at is not None:
        explanation = texts[0][: 4 * MAX_TEXT] if at else ""
        fields, returned = _fields(texts[at]), _fields("\n".join(texts[at + 1 :]))
    elif announced := _ANNOUNCEMENT.search(text := "\n".join(texts)):
        # Forwarded, or its MIME structure was damaged on the way.
        explanation = ""
        own, *rest = _NEXT_PART.split(text[announced.end() :], 1)
        fields, returned = _fields(own), _fields("".join(rest))
    else:
        return []

    if feedback := _first(fields, "feedback-type").lower():
        reports = _feedback(feedback, fields, returned)
    else:
        reports = [_delivery(block, explanation) for block in _recipient_blocks(fields)]
    references = _references(message, fields, returned)
    # Of the report's own fields: each delivery to a mailbox adds headers to the mail around them.
    digest = hashlib.sha256(repr(fields).encode()).hexdigest()[:32]
    return [
        replace(report, references=references, digest=f"{digest}-{n}") for n, report in enumerate(reports)
    ]


def _text_of(part: Message) -> str:
    data = cast(bytes, part.get_payload(decode=True) or b"")
    return data.decode(errors="replace").replace("\0", "").replace("\r\n", "\n")


def _fields(text: str) -> Fields:
    return [(name.lower(), " ".join(value.split())[:MAX_TEXT]) for name, value in _FIELD.findall(text)]


def _first(fields: Fields, wanted: str) -> str:
    return next((value for name, value in fields if name == wanted), "")


def _recipient_blocks(fields: Fields) -> list[dict[str, str]]:
    """A repeated field starts the next recipient. Empty lines should, but servers add and omit them."""
    blocks: list[dict[str, str]] = [{}]
    relevant = [(name, value) for name, value in fields if name in _RECIPIENT_FIELDS]
    for (name, value), (following, _) in pairwise([*relevant, ("", "")]):
        # Original-Recipient is optional, and belongs with the Final-Recipient after it.
        leads = name == "original-recipient" and following == "final-recipient" and following in blocks[-1]
        if name in blocks[-1] or leads:
            blocks.append({})
        blocks[-1][name] = value
    if len(blocks) > MAX_RECIPIENTS:
        raise UnreadableInput(f"It reports on more than {MAX_RECIPIENTS} recipients.")
    return [block for block in blocks if "action" in block and any("recipient" in name for name in block)]


def _delivery(block: dict[str, str], explanation: str) -> Report:
    original = _address(block.get("original-recipient", ""))
    recipient = _address(block.get("final-recipient", "")) or original
    action = block["action"].lower().partition(" ")[0]
    stated = block.get("status", "")
    diagnostic = _without_type(block.get("diagnostic-code", "")) or _said_about(recipient, explanation)
    # The refusing server's own code comes before the reporting server's summary of it.
    status = status_in(f"{diagnostic} {stated}") or status_in(stated)
    kind, cause = Kind.OTHER, Cause.NONE
    if action == "failed":
        permanent = not (stated.startswith("4") or status.startswith("4"))
        cause = diagnose(status, f"{diagnostic} {stated}", permanent=permanent)
        kind = Kind.HARD if cause is Cause.BAD_ADDRESS else Kind.SOFT
    forwarded = "@" in original and original != recipient
    return Report(recipient, kind, action, status, diagnostic, cause, forwarded=forwarded)


def _feedback(feedback: str, fields: Fields, returned: Fields) -> list[Report]:
    kind = Kind.COMPLAINT if feedback in _COMPLAINTS else Kind.OTHER
    named = [value for name, value in fields if name in ("original-rcpt-to", "removal-recipient")]
    recipients = dict.fromkeys(map(_address, named or [_first(returned, "to")]))
    return [Report(recipient if "@" in recipient else "", kind, feedback) for recipient in recipients]


def _without_type(value: str) -> str:
    """A field such as "rfc822; ann@example.com" or "smtp; 550 ..." starts with its type."""
    return re.sub(r"^[\w-]+ ?; ?", "", value)


def _address(value: str) -> str:
    return _without_type(value).rpartition("<")[2].partition(">")[0].strip().lower()


def _said_about(recipient: str, explanation: str) -> str:
    """The rest of the paragraph that names the recipient, in the part meant for people."""
    found = recipient and re.search(re.escape(recipient) + r">?:?(.*(?:\n.+)*)", explanation, re.IGNORECASE)
    return " ".join(found[1][:MAX_TEXT].split()) if found else ""


def _references(message: Message, fields: Fields, returned: Fields) -> tuple[str, ...]:
    addressed_to = [str(message.get(name, "")) for name in ("x-original-to", "delivered-to", "to")]
    return_paths = [*addressed_to, _first(fields, "original-mail-from"), _first(returned, "return-path")]
    clues = [
        (f"^{_REFERENCE}$", _first(returned, REFERENCE_HEADER.lower())),
        (f"^{_REFERENCE}$", _first(fields, "original-envelope-id")),
        *((rf"\+{_REFERENCE}@", address) for address in return_paths),
        (f"^<{_REFERENCE}@", _first(returned, "message-id")),
    ]
    matches = (re.search(pattern, text.lower()) for pattern, text in clues)
    return tuple(dict.fromkeys(match[1] for match in matches if match))
