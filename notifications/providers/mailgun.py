"""Mailgun: raw MIME, lookup and search in its events, and webhooks whose body is not signed."""

import hmac
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from notifications.evidence import Evidence, InboundText
from notifications.messages import Email
from notifications.mime import build_mime
from notifications.mime.headers import checked_address
from notifications.providers import http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import list_at, raw, status_of, text_at, time_at, value_at
from notifications.providers.transport import Reply
from notifications.providers.verdicts import diagnosed, weightiest
from notifications.states import Cause, Channel, Outcome

REPLAY_WINDOW = timedelta(hours=9)  # it retries for 8, and does not promise a new timestamp

_EVENTS = {
    **dict.fromkeys(("opened", "clicked", "unsubscribed", "stored"), http.NO_NEWS),
    "accepted": http.ACCEPTED,
    "delivered": http.DELIVERED,
    "complained": http.COMPLAINED,
    "rejected": http.WITHHELD,
}
_PERMANENT_FAILURES = {
    **dict.fromkeys(("suppress-complaint", "suppress-unsubscribe"), http.WITHHELD),
    "suppress-bounce": (Outcome.FAILED, Cause.BAD_ADDRESS),
    "espblock": (Outcome.BOUNCED, Cause.REJECTED),
    "old": (Outcome.BOUNCED, Cause.UNREACHABLE),
}


class Mailgun(http.HttpProvider[Email]):
    channel = Channel.EMAIL
    capabilities = Capabilities(lookup=True, search=True, webhooks=True, bare_signature_window=REPLAY_WINDOW)

    def __init__(
        self,
        *,
        api_key: str,
        domain: str,
        webhook_signing_key: str = "",
        base_url: str = "https://api.mailgun.net",
        **common: Any,
    ) -> None:
        auth = {"Authorization": http.basic_auth("api", http.option("api_key", api_key))}
        super().__init__(base_url=base_url, auth=auth, **common)
        domain_url = self.base_url / "v3" / http.option("domain", domain)
        self.send_url, self._events_url = domain_url / "messages.mime", domain_url / "events"
        self._signing_key = http.option("webhook_signing_key", webhook_signing_key, required=False)

    def build(self, message: Email) -> bytes:
        # By hand, as form encoders draw a random boundary and a repeat must have the same bytes.
        boundary = f"--form-{message.reference}"
        part = f"{boundary}\r\nContent-Disposition: form-data; name="
        head = (
            f'{part}"to"\r\n\r\n{checked_address(message.destination)}\r\n'
            f'{part}"v:reference"\r\n\r\n{message.reference}\r\n'
            f'{part}"message"; filename="message.eml"\r\nContent-Type: application/octet-stream\r\n\r\n'
        )
        return head.encode() + build_mime(message) + f"\r\n{boundary}--\r\n".encode()

    def send_headers(self, message: Email) -> Mapping[str, str]:
        return {**self.headers, "Content-Type": f"multipart/form-data; boundary=form-{message.reference}"}

    async def send(self, message: Email, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        evidence = await super().send(message, payload, still_ours)
        evidence.provider_id = _provider_id(evidence.provider_id, message.reference)
        return evidence

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        text = text_at(document, "message").lower().replace("'", "")
        if reply.status != 400 or not text:
            return "", None
        if text.startswith("to parameter is not a valid address"):
            return "to", Cause.BAD_ADDRESS
        if text.startswith(("from parameter", "sandbox subdomains", "free accounts")):
            return "sender", Cause.ACCOUNT
        return "", Cause.REJECTED

    async def lookup(self, provider_id: str) -> Evidence:
        message_id = provider_id.partition(" ")[0]
        history = await self._history({"message-id": message_id})
        if isinstance(history, Evidence):
            return history
        return weightiest(evidence for evidence in history if evidence.provider_id == provider_id)

    async def search(self, message: Email, since: datetime) -> list[Evidence]:
        # Not by tag: a domain may have only 20,000 different ones.
        begin = str(int((since - http.CLOCK_SKEW).timestamp()))
        history = await self._history({"recipient": message.destination, "begin": begin, "ascending": "yes"})
        if isinstance(history, Evidence):
            return [history]
        return [weightiest(evidence for evidence in history if evidence.reference == message.reference)]

    async def _history(self, filters: dict[str, str]) -> list[Evidence] | Evidence:
        page = await self.fetch(self._events_url.with_query(filters | {"limit": "300"}))
        return page if isinstance(page, Evidence) else [_read_event(one) for one in list_at(page, "items")]

    async def check_credentials(self) -> Evidence:
        return await self.probe(self._events_url.with_query(limit=1))

    @property
    def verifies_webhooks(self) -> bool:
        return bool(self._signing_key)

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        key = webhooks.require_secret(self._signing_key, "webhook_signing_key")
        document = webhooks.unproven_document(request)
        proof = value_at(document, "signature")
        signed = text_at(proof, "timestamp") + text_at(proof, "token")
        signature = hmac.digest(key.encode(), signed.encode(), "sha256").hex()
        # A subaccount's events are signed with its own key, and again with its parent's.
        webhooks.require_match([text_at(proof, "signature"), text_at(proof, "parent-signature")], [signature])
        webhooks.require_recent(time_at(proof, "timestamp"), request, REPLAY_WINDOW)
        evidence = _read_event(value_at(document, "event-data"))
        # The signature does not cover the body. As the event's id, it is good for one observation only.
        evidence.event_id = signature
        return [evidence]


def _provider_id(message_id: str, reference: str) -> str:
    """Mailgun's id is the Message-ID. One that the author chose is shared by all recipients of the mail."""
    message_id = message_id.strip("<>")
    if not message_id or message_id.startswith(reference):
        return message_id
    return f"{message_id} {reference}"


def _read_event(event: Any) -> Evidence:
    name, severity, reason = (text_at(event, key) for key in ("event", "severity", "reason"))
    meaning = _EVENTS.get(name, http.UNFAMILIAR)
    if (name, severity) == ("failed", "temporary"):
        meaning = http.ACCEPTED
    elif (name, severity) == ("failed", "permanent"):
        said = (text_at(event, "delivery-status", key) for key in ("enhanced-code", "message", "description"))
        # Its reason "bounce" stands for any 5xx reply, so only the server's words can show a dead address.
        bounced = Outcome.BOUNCED, diagnosed(Cause.UNFAMILIAR, " ".join(said))
        meaning = _PERMANENT_FAILURES.get(reason, bounced)
    reference = text_at(event, "user-variables", "reference")
    return Evidence(
        *meaning,
        status_of(name, severity, reason),
        raw(event),
        provider_id=_provider_id(text_at(event, "message", "headers", "message-id"), reference),
        reference=reference,
        occurred_at=time_at(event, "timestamp"),
    )
