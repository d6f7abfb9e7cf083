"""Telnyx: an idempotency key, lookup by id, and webhooks signed with Ed25519."""

from base64 import b64decode
from datetime import timedelta
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic_core import to_json

from notifications.evidence import Evidence, InboundText
from notifications.exceptions import WebhookRefused
from notifications.messages import Sms
from notifications.providers import http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import raw, status_of, text_at, time_at, value_at
from notifications.providers.transport import Reply
from notifications.states import Cause, Channel, Outcome

_CODES = {
    **dict.fromkeys((40001, 40012, 40310), Cause.BAD_ADDRESS),
    40300: Cause.OPTED_OUT,
    **dict.fromkeys((40004, 40008), Cause.UNREACHABLE),
    **dict.fromkeys((40002, 40003, 40015, 40017, 40302, 40309, 40322, 40331), Cause.REJECTED),
    **dict.fromkeys((40010, 40013, 40019, 40305, 40312, 40314, 40315, 40321, 40329, 40333), Cause.ACCOUNT),
    **dict.fromkeys((40011, 40016, 40018, 40318), Cause.RATE_LIMITED),
    **dict.fromkeys((40005, 40006, 40014, 40320), Cause.TEMPORARY),
}
_CAUSES = {str(code): cause for code, cause in _CODES.items()}
_STATUSES = {
    **dict.fromkeys(("queued", "sending", "sent", "delivery_unconfirmed"), http.ACCEPTED),
    **dict.fromkeys(("delivered", "read"), http.DELIVERED),
    "delivery_failed": (Outcome.BOUNCED, Cause.UNFAMILIAR),
    "sending_failed": (Outcome.FAILED, Cause.UNFAMILIAR),
    "expired": (Outcome.FAILED, Cause.TEMPORARY),
}


class Telnyx(http.HttpProvider[Sms]):
    channel = Channel.SMS
    capabilities = Capabilities(key_window=timedelta(hours=24), lookup=True, webhooks=True)
    id_path = ("data", "id")

    def __init__(
        self,
        *,
        api_key: str,
        sender: str = "",
        messaging_profile_id: str = "",
        webhook_public_key: str = "",
        base_url: str = "https://api.telnyx.com",
        **common: Any,
    ) -> None:
        auth = {"Authorization": f"Bearer {http.option('api_key', api_key)}"}
        super().__init__(base_url=base_url, auth=auth, **common)
        self.send_url = self.base_url / "v2/messages"
        self._profile = http.option("messaging_profile_id", messaging_profile_id, required=False)
        self._sender = http.option("sender", sender, required=not self._profile)
        key = http.option("webhook_public_key", webhook_public_key, required=False)
        try:
            self._webhook_key = Ed25519PublicKey.from_public_bytes(b64decode(key)) if key else None
        except ValueError:
            raise ValueError("The option 'webhook_public_key' must be 32 bytes in base64.") from None

    def build(self, message: Sms) -> bytes:
        payload = {"to": message.destination, "text": message.text}
        if sender := message.sender or self._sender:
            payload["from"] = sender
        if self._profile:
            payload["messaging_profile_id"] = self._profile
        if self.webhook_url:
            payload["webhook_url"] = webhooks.callback_url(self.webhook_url, message.reference)
        return to_json(payload)

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        code = text_at(document, "errors", 0, "code")
        if reply.status == 422 and b"idempoten" in reply.body.lower():
            return code, Cause.KEY_CONFLICT
        return code, _CAUSES.get(code)

    async def lookup(self, provider_id: str) -> Evidence:
        found = await self.fetch(self.send_url / provider_id)
        return found if isinstance(found, Evidence) else _read_message(found.get("data"))

    async def check_credentials(self) -> Evidence:
        return await self.probe(self.base_url / "v2/messaging_profiles")

    @property
    def verifies_webhooks(self) -> bool:
        return self._webhook_key is not None

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        key = webhooks.require_secret(self._webhook_key, "webhook_public_key")
        signature = webhooks.signature_bytes(request.headers.get("telnyx-signature-ed25519", ""))
        try:
            key.verify(signature, webhooks.header_bytes(request, "telnyx-timestamp") + b"|" + request.body)
        except InvalidSignature:
            raise WebhookRefused(webhooks.FORGED) from None
        webhooks.require_recent(time_at(request.headers, "telnyx-timestamp"), request, webhooks.REPLAY_WINDOW)
        return [_read_event(event) for event in webhooks.events_in(request.body)]


def _read_event(event: dict[str, Any]) -> Evidence | InboundText:
    message = value_at(event, "data", "payload")
    origin = text_at(message, "from", "phone_number")
    if origin and text_at(event, "data", "event_type") == "message.received":
        ours = text_at(message, "to", 0, "phone_number")
        return InboundText(origin, ours, text_at(message, "text"), text_at(message, "id"))
    evidence = _read_message(message)
    evidence.detail, evidence.event_id = raw(event), text_at(event, "data", "id")
    evidence.occurred_at = time_at(event, "data", "occurred_at")
    return evidence


def _read_message(message: Any) -> Evidence:
    status, code = text_at(message, "to", 0, "status"), text_at(message, "errors", 0, "code")
    outcome, cause = _STATUSES.get(status, http.UNFAMILIAR)
    if outcome in (Outcome.BOUNCED, Outcome.FAILED):
        cause = _CAUSES.get(code, cause)
    return Evidence(
        outcome,
        cause,
        status_of(status, code),
        text_at(message, "errors", 0, "detail"),
        provider_id=text_at(message, "id"),
        # The address that a webhook arrives at is not signed, but its copy in the body is.
        reference=webhooks.reference_in(text_at(message, "webhook_url")),
        occurred_at=time_at(message, "completed_at"),
    )
