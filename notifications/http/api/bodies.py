"""Reading a request's JSON within the limits, which are checked before anything is built from it."""

import re
from decimal import Decimal
from typing import TypeVar

import msgspec
from django.http import HttpRequest, UnreadablePostError

from notifications.api.submitting import Answer, Fault, refusal
from notifications.files.json_rows import MAX_DEPTH
from notifications.http.api.replies import Refusal
from notifications.submissions import Submission
from notifications.text import one_line

MAX_BYTES = 10_000_000  # room for MAX_ATTACHMENT_BYTES' default, in base64
MAX_VALUES = 500_000

_Shape = TypeVar("_Shape")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_STRING = re.compile(rb'"[^"]*"')
_HIGH, _LOW = rb"\\ud[89ab][0-9a-f]{2}", rb"\\ud[c-f][0-9a-f]{2}"
_HALF_A_CHARACTER = re.compile(rb"%b(?!%b)|(?<!%b)%b" % (_HIGH, _LOW, _HIGH, _LOW), re.IGNORECASE)
_decode_submission = msgspec.json.Decoder(Submission, float_hook=Decimal).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, ArithmeticError, RecursionError)


def read_json(request: HttpRequest) -> bytes:
    declared = str(request.META.get("CONTENT_LENGTH") or "")
    too_large = Refusal(413, "too_large", f"The body is over {MAX_BYTES:,} bytes. Split the batch.")
    if declared.isdecimal() and Decimal(declared) > MAX_BYTES:
        raise too_large
    if request.content_type != "application/json" or request.headers.get("Content-Encoding"):
        raise Refusal(415, "not_json", "Send uncompressed JSON, with Content-Type: application/json.")
    try:
        body = request.read(MAX_BYTES + 1)  # unlike `request.body`, not under DATA_UPLOAD_MAX_MEMORY_SIZE
    except UnreadablePostError:
        raise Refusal(400, Fault.MALFORMED, "The body was cut short.") from None
    if len(body) > MAX_BYTES:
        raise too_large
    if not body and not declared:
        raise Refusal(411, "length_required", "Send the body with a Content-Length, not in chunks.")
    _check_structure(body)
    return _with_whole_characters(body)


def read_as(request: HttpRequest, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.json.decode(read_json(request), type=shape)
    except _UNREADABLE as error:
        raise Refusal(400, Fault.MALFORMED, _why(error)) from None


def submission_from(item: bytes | msgspec.Raw) -> Submission | Answer:
    try:
        return _decode_submission(item)
    except _UNREADABLE as error:
        return refusal(Fault.MALFORMED, _why(error))


def _why(error: Exception) -> str:
    if isinstance(error, msgspec.DecodeError):
        return one_line(str(error), 300)
    return "The JSON is not UTF-8, is nested too deep, or has a number out of range."


def _check_structure(body: bytes) -> None:
    """Reads only brackets and commas, since a few megabytes of JSON can fill gigabytes once parsed."""
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_AS_BRACKETS, _NOT_STRUCTURE)
    marks = _STRING.sub(b"", marks.replace(b'""', b""))
    if marks.count(b",") + marks.count(b"[") > MAX_VALUES:
        raise Refusal(413, "too_large", f"The body has over {MAX_VALUES:,} values. Split the batch.")
    brackets = marks.replace(b",", b"")
    for _ in range(MAX_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    if b"[]" in brackets:
        raise Refusal(400, "too_deep", f"The body is nested more than {MAX_DEPTH} levels deep.")


def _with_whole_characters(body: bytes) -> bytes:
    """JavaScript writes half an emoji when it cuts text, and msgspec would refuse the whole batch for it."""
    if b"\\ud" not in body and b"\\uD" not in body:
        return body
    return _HALF_A_CHARACTER.sub(rb"\\ufffd", body.replace(b"\\\\", b"\\u005c"))
