"""The checks that every provider's webhook shares."""

import hmac
from base64 import b64decode
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import parse_qs

from notifications.exceptions import UnreadableInput, WebhookRefused
from notifications.providers.base import WebhookRequest
from notifications.providers.documents import parse

SecretT = TypeVar("SecretT")

REPLAY_WINDOW = timedelta(minutes=5)
FORGED = "The signature does not match."


class VerificationUnavailable(WebhookRefused):
    """The proof could not be checked just now. Answer 503, so that the provider sends it again."""


def require_secret(configured: SecretT | None, option: str) -> SecretT:
    if not configured:
        raise WebhookRefused(f"Webhooks are refused until the option {option!r} is set.")
    return configured


def require_match(given: Iterable[str], expected: Iterable[str]) -> None:
    candidates = [text.encode(errors="replace") for text in given]
    if not any(hmac.compare_digest(one, right.encode()) for right in expected for one in candidates):
        raise WebhookRefused(FORGED)


def require_recent(signed_at: datetime | None, request: WebhookRequest, window: timedelta) -> None:
    if signed_at is None or not -REPLAY_WINDOW <= request.received_at - signed_at <= window:
        raise WebhookRefused("The signature's time is missing, or outside the replay window.")


def signature_bytes(text: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        raise WebhookRefused(FORGED) from None


def header_bytes(request: WebhookRequest, name: str) -> bytes:
    return request.headers.get(name, "").encode(errors="replace")


def unproven_document(request: WebhookRequest) -> Any:
    """The body of a webhook that carries its signature inside."""
    try:
        return parse(request.body)
    except UnreadableInput as error:
        raise WebhookRefused(str(error)) from None


def events_in(body: bytes | str) -> list[dict[str, Any]]:
    """One event or a list of them, whichever came."""
    document = parse(body)
    if not isinstance(document, dict | list):
        raise UnreadableInput("The body is neither an event nor a list of events.")
    return [document] if isinstance(document, dict) else [one for one in document if isinstance(one, dict)]


def callback_url(webhook_url: str, reference: str) -> str:
    """For providers that have no field for our reference, but take an address per message."""
    return f"{webhook_url}?reference={reference}"


def reference_in(url: str) -> str:
    return parse_qs(url.partition("?")[2]).get("reference", [""])[0]
