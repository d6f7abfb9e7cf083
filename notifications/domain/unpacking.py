"""Gets the XML of aggregate reports out of gzip, zip and email, within a size limit."""

import email
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from notifications.exceptions import UnreadableInput

MAX_BYTES = 20_000_000
MAX_DOCUMENTS = 1_000

_GZIP = b"\x1f\x8b"
_ZIP = b"PK"
_EMAIL = re.compile(rb"From |[A-Za-z][\w-]*:")
_REPORT_NAMES = (".xml", ".gz", ".zip")
_REPORT_TYPES = {"xml", "gzip", "x-gzip", "zip", "x-zip", "x-zip-compressed"}


def xml_documents(data: bytes) -> Iterator[bytes]:
    """Every XML document in a file. The size limit covers them all together."""
    if not data.strip():
        raise UnreadableInput("The file is empty.")
    _refuse_past_limit(len(data))
    unpacked = count = 0
    for packed in _attachments(data) if _EMAIL.match(data) else [data]:
        for document in _unpack(packed):
            unpacked += len(document)
            count += 1
            _refuse_past_limit(unpacked)
            if count > MAX_DOCUMENTS:
                raise UnreadableInput(f"The file holds more than {MAX_DOCUMENTS:,} reports.")
            yield document
    if not count:
        raise UnreadableInput("The email or archive holds no XML, gzip or zip report.")


def _refuse_past_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableInput(f"The report is larger than the limit of {MAX_BYTES:,} bytes, unpacked.")


def _attachments(data: bytes) -> list[bytes]:
    try:
        payloads = [
            part.get_payload(decode=True)
            for part in email.message_from_bytes(data).walk()
            if part.get_content_subtype() in _REPORT_TYPES
            or (part.get_filename() or "").lower().endswith(_REPORT_NAMES)
        ]
    except RecursionError:
        raise UnreadableInput("The email's parts are nested too deeply.") from None
    return [payload for payload in payloads if isinstance(payload, bytes)]


def _unpack(data: bytes) -> Iterator[bytes]:
    try:
        if data.startswith(_GZIP):
            yield _gunzip(data)
        elif data.startswith(_ZIP):
            yield from _unzip(data)
        else:
            yield data
    except (zlib.error, zipfile.BadZipFile, EOFError, RuntimeError, ValueError):
        raise UnreadableInput(
            "The archive is damaged, cut short, encrypted, or not compressed with deflate."
        ) from None


def _gunzip(data: bytes) -> bytes:
    # Unlike the gzip module, zlib accepts the stray bytes that Mimecast puts after the stream.
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    document = stream.decompress(data, MAX_BYTES + 1)
    if not stream.eof and len(document) <= MAX_BYTES:
        raise EOFError
    return document


def _unzip(data: bytes) -> Iterator[bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            if not member.filename.lower().endswith(".xml") or member.filename.startswith("__MACOSX/"):
                continue
            # zipfile cannot bound the output of the other methods.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with archive.open(member) as stream:
                yield stream.read(MAX_BYTES + 1)
