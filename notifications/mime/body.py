"""The tree of parts: mixed(alternative(text, related(html, inline parts), others), attachments)."""

import re
from binascii import b2a_base64
from io import BytesIO
from urllib.parse import quote

from notifications.exceptions import RenderError
from notifications.messages import Attachment, Email
from notifications.mime.headers import MAX_LINE, header, header_text

MAX_FILENAME = 255

_BOUNDARY_PREFIX = b"=_"  # base64 cannot contain it
_BASE64_LINE = 76
_TOKEN = r"[A-Za-z0-9!#$&^_.+-]+"
_CONTENT_TYPE = re.compile(rf'{_TOKEN}/{_TOKEN}(?: *; *{_TOKEN}=(?:{_TOKEN}|"[ !#-\[\]-~]*"))*')
_CHARSET = re.compile(r' *; *charset=(?:"[^"]*"|[^;]*)', re.IGNORECASE)
_PLAIN_FILENAME = re.compile(r"[\w ()+,.-]+", re.ASCII)


def body_of(email: Email) -> bytes:
    """The content headers, an empty line and the body, ending in CRLF."""
    reference = email.reference.encode()
    inline: list[bytes] = []
    attached: list[bytes] = []
    for attachment in email.attachments:
        (inline if attachment.content_id and email.html else attached).append(_file(attachment))

    versions = []
    if email.text or not (email.html or email.alternatives):
        versions.append(_text(b"text/plain", email.text))
    if email.html:
        html = _text(b"text/html", email.html)
        versions.append(_multipart(b'related; type="text/html"', b"r" + reference, [html, *inline]))
    for content_type, text in email.alternatives:
        versions.append(_text(_CHARSET.sub("", _checked_type(content_type)).encode(), text))

    readable = _multipart(b"alternative", b"a" + reference, versions)
    body = _multipart(b"mixed", b"m" + reference, [readable, *attached])
    return body if body.endswith(b"\r\n") else body + b"\r\n"


def _multipart(subtype: bytes, seed: bytes, parts: list[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    boundary = _BOUNDARY_PREFIX + seed
    joined = (b"\r\n--%b\r\n" % boundary).join(parts)
    frame = b'Content-Type: multipart/%b;\r\n boundary="%b"\r\n\r\n--%b\r\n%b\r\n--%b--\r\n'
    return frame % (subtype, boundary, boundary, joined, boundary)


def _text(content_type: bytes, text: str) -> bytes:
    data = _with_crlf(text.encode(errors="replace"))
    encoded = _seven_bit(data) or _base64(data)
    return b"Content-Type: %b; charset=utf-8\r\n%b" % (content_type, encoded)


def _file(attachment: Attachment) -> bytes:
    content_type, encoded = _checked_type(attachment.content_type), None
    kind = content_type.lower()
    if kind.startswith("message/"):
        encoded = _seven_bit(_with_crlf(attachment.content))
    if kind.startswith(("message/", "multipart/")) and not encoded:
        content_type = "application/octet-stream"  # MIME forbids base64 for those two
    elif kind.startswith("text/") and "charset=" not in kind:
        content_type += "; charset=utf-8"
    disposition = "inline" if attachment.content_id else "attachment"
    head = f"Content-Type: {content_type}\r\n"
    head += f"Content-Disposition: {disposition}{_filename(attachment.filename)}\r\n"
    if attachment.content_id:
        head += header("Content-ID", f"<{attachment.content_id}>")
    return head.encode() + (encoded or _base64(attachment.content))


def _filename(name: str) -> str:
    name = header_text(name[-MAX_FILENAME:])  # the end holds the extension
    if not name:
        return ""
    if _PLAIN_FILENAME.fullmatch(name):
        return f';\r\n filename="{name}"'
    # RFC 2231. Some readers decode each piece alone, so a piece holds whole characters.
    pieces = [quote(name[start : start + 60], safe="") for start in range(0, len(name), 60)]
    pieces[0] = "utf-8''" + pieces[0]
    if len(pieces) == 1:
        return f";\r\n filename*={pieces[0]}"
    return "".join(f";\r\n filename*{number}*={piece}" for number, piece in enumerate(pieces))


def _checked_type(content_type: str) -> str:
    if len(content_type) > MAX_LINE // 2 or not _CONTENT_TYPE.fullmatch(content_type):
        raise RenderError("A content type is malformed. It should read like application/pdf.")
    return content_type


def _with_crlf(data: bytes) -> bytes:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.replace(b"\n", b"\r\n")


def _seven_bit(data: bytes) -> bytes | None:
    """The data as it is, if every server will pass it unchanged and it cannot end its own part."""
    if not data.isascii() or b"\0" in data or b"--" + _BOUNDARY_PREFIX in data:
        return None
    line_start = 0
    while len(data) - line_start > MAX_LINE:
        line_start = data.rfind(b"\n", line_start, line_start + MAX_LINE) + 1
        if not line_start:
            return None
    return b"Content-Transfer-Encoding: 7bit\r\n\r\n" + data


def _base64(data: bytes) -> bytes:
    encoded = b2a_base64(data, newline=False)
    lines = map(BytesIO(encoded).read, [_BASE64_LINE] * (len(encoded) // _BASE64_LINE + 1))
    return b"Content-Transfer-Encoding: base64\r\n\r\n" + b"\r\n".join(lines)
