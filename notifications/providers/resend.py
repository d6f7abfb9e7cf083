"""Resend: an idempotency key, lookup by id, and webhooks signed the Svix way."""

import hmac
from base64 import b64decode, b64encode
from datetime import timedelta
from typing import Any

from pydantic_core import to_json

from notifications.evidence import Evidence, InboundText
from notifications.messages import Email
from notifications.mime.headers import checked_address, header_text
from notifications.providers import fields, http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import raw, status_of, text_at, time_at, value_at
from notifications.providers.transport import Reply
from notifications.providers.verdicts import bounce_cause
from notifications.states import Cause, Channel, Outcome

_ERRORS = {
    "invalid_idempotent_request": Cause.KEY_CONFLICT,
    **dict.fromkeys(
        ("daily_quota_exceeded", "monthly_quota_exceeded", "invalid_from_address"), Cause.ACCOUNT
    ),
}
_EVENTS = {
    **dict.fromkeys(("queued", "scheduled", "sent", "delivery_delayed"), http.ACCEPTED),
    **dict.fromkeys(("opened", "clicked", "received"), http.NO_NEWS),
    "delivered": http.DELIVERED,
    "complained": http.COMPLAINED,
    "bounced": (Outcome.BOUNCED, Cause.UNFAMILIAR),  # only a webhook tells the kind
    "failed": (Outcome.FAILED, Cause.UNFAMILIAR),
    "canceled": http.WITHHELD,
    "suppressed": http.WITHHELD,
}
# A lookup shows only the last event, so there an open or a click has replaced the delivery.
_LAST_EVENTS = _EVENTS | {"opened": http.DELIVERED, "clicked": http.DELIVERED}


class Resend(http.HttpProvider[Email]):
    channel = Channel.EMAIL
    capabilities = Capabilities(key_window=timedelta(hours=24), lookup=True, webhooks=True)

    def __init__(
        self,
        *,
        api_key: str,
        webhook_secret: str = "",
        base_url: str = "https://api.resend.com",
        **common: Any,
    ) -> None:
        auth = {"Authorization": f"Bearer {http.option('api_key', api_key)}"}
        super().__init__(base_url=base_url, auth=auth, **common)
        self.send_url = self.base_url / "emails"
        secret = http.option("webhook_secret", webhook_secret, required=False).removeprefix("whsec_")
        try:
            self._webhook_key = b64decode(secret + "=" * (-len(secret) % 4), validate=True)
        except ValueError:
            raise ValueError("The option 'webhook_secret' must be whsec_ followed by base64.") from None

    def build(self, message: Email) -> bytes:
        fields.refuse_alternatives(message, "Resend")
        payload: dict[str, Any] = {
            "from": fields.mailbox_text(message.sender),
            "to": [checked_address(message.destination)],
            "subject": header_text(message.subject),
            "text": message.text,
            "tags": [{"name": "reference", "value": message.reference}],
        }
        if message.html:
            payload["html"] = message.html
        if message.reply_to:
            payload["reply_to"] = [fields.mailbox_text(mailbox) for mailbox in message.reply_to]
        if message.headers:
            payload["headers"] = fields.extra_headers(message)
        if message.attachments:
            payload["attachments"] = [
                {
                    "filename": part.filename,
                    "content": fields.encoded(part),
                    "content_type": part.content_type,
                }
                | ({"content_id": part.content_id} if part.content_id else {})
                for part in message.attachments
            ]
        return to_json(payload)

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        name = text_at(document, "name")
        return name, _ERRORS.get(name, Cause.REJECTED if name and reply.status in (400, 422) else None)

    async def lookup(self, provider_id: str) -> Evidence:
        found = await self.fetch(self.send_url / provider_id)
        if isinstance(found, Evidence):
            return found
        event = text_at(found, "last_event")
        return Evidence(*_LAST_EVENTS.get(event, http.UNFAMILIAR), status_of(event), provider_id=provider_id)

    async def check_credentials(self) -> Evidence:
        evidence = await self.probe(self.base_url / "domains")
        if evidence.status.endswith(":restricted_api_key"):  # a real key, which may only send
            return Evidence(Outcome.ACCEPTED, status=evidence.status)
        return evidence

    @property
    def verifies_webhooks(self) -> bool:
        return bool(self._webhook_key)

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        webhooks.require_secret(self._webhook_key, "webhook_secret")
        stamp = (webhooks.header_bytes(request, name) for name in ("svix-id", "svix-timestamp"))
        digest = hmac.digest(self._webhook_key, b".".join((*stamp, request.body)), "sha256")
        given = request.headers.get("svix-signature", "").split()
        webhooks.require_match(given, [f"v1,{b64encode(digest).decode()}"])
        webhooks.require_recent(time_at(request.headers, "svix-timestamp"), request, webhooks.REPLAY_WINDOW)
        delivery = request.headers.get("svix-id", "")
        return [
            _read_event(event, f"{delivery}:{position}")
            for position, event in enumerate(webhooks.events_in(request.body))
        ]


def _read_event(event: dict[str, Any], event_id: str) -> Evidence:
    name = text_at(event, "type").removeprefix("email.")
    outcome, cause = _EVENTS.get(name, http.UNFAMILIAR)
    bounce = value_at(event, "data", "bounce")
    kind, subkind = text_at(bounce, "type"), text_at(bounce, "subType")
    if outcome is Outcome.BOUNCED:
        cause = bounce_cause(kind, subkind, text_at(bounce, "diagnosticCode", 0))
    elif name == "suppressed" and text_at(event, "data", "suppressed", "reason") == "previous_bounce":
        cause = Cause.BAD_ADDRESS
    return Evidence(
        outcome,
        cause,
        status_of(name, kind, subkind),
        raw(event),
        provider_id=text_at(event, "data", "email_id"),
        reference=text_at(event, "data", "tags", "reference"),
        event_id=event_id,
        occurred_at=time_at(event, "created_at"),
    )
