"""SendGrid: signed event webhooks, a search of its logs, and lookup with the Email Activity add-on."""

from base64 import b64decode
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_der_public_key
from pydantic_core import to_json

from notifications.evidence import Evidence, InboundText
from notifications.exceptions import WebhookRefused
from notifications.messages import Email, Mailbox
from notifications.mime.headers import checked_address, header_text
from notifications.providers import fields, http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import list_at, raw, status_of, text_at, time_at
from notifications.providers.transport import Reply
from notifications.providers.verdicts import diagnosed, weightiest
from notifications.states import Cause, Channel, Outcome

REPLAY_WINDOW = timedelta(hours=25)  # it retries for 24, and does not promise a new timestamp
MAX_CANDIDATES = 10

_PROOF = "x-twilio-email-event-webhook"
_EVENTS = {
    **dict.fromkeys(("received", "processed", "deferred"), http.ACCEPTED),
    **dict.fromkeys(("open", "click", "unsubscribe", "group_unsubscribe", "group_resubscribe"), http.NO_NEWS),
    **dict.fromkeys(("bounce", "not_delivered"), (Outcome.BOUNCED, Cause.UNFAMILIAR)),
    "delivered": http.DELIVERED,
    "spamreport": http.COMPLAINED,
    "dropped": http.WITHHELD,
}
_BOUNCES = {"bounce": Cause.BAD_ADDRESS, "blocked": Cause.REJECTED}


class SendGrid(http.HttpProvider[Email]):
    channel = Channel.EMAIL
    capabilities = Capabilities(search=True, webhooks=True)

    def __init__(
        self,
        *,
        api_key: str,
        webhook_public_key: str = "",
        email_activity: bool = False,
        base_url: str = "https://api.sendgrid.com",
        **common: Any,
    ) -> None:
        auth = {"Authorization": f"Bearer {http.option('api_key', api_key)}"}
        super().__init__(base_url=base_url, auth=auth, **common)
        self.send_url = self.base_url / "v3/mail/send"
        self._webhook_key = _public_key(http.option("webhook_public_key", webhook_public_key, required=False))
        if http.switch("email_activity", email_activity):
            self.capabilities = Capabilities(lookup=True, search=True, webhooks=True, lookup_rate=0.1)

    def build(self, message: Email) -> bytes:
        # SendGrid wants plain text first and HTML last, and refuses an empty part.
        bodies = [("text/plain", message.text), *message.alternatives, ("text/html", message.html)]
        recipient = {"email": checked_address(message.destination)}
        payload: dict[str, Any] = {
            "personalizations": [{"to": [recipient], "custom_args": {"reference": message.reference}}],
            "from": _mailbox(message.sender),
            "subject": header_text(message.subject) or " ",
            "content": [{"type": kind, "value": text} for kind, text in bodies if text]
            or [{"type": "text/plain", "value": " "}],
            "headers": fields.headers_with_id(message),
        }
        if message.reply_to:
            payload["reply_to_list"] = [_mailbox(mailbox) for mailbox in message.reply_to]
        if message.attachments:
            payload["attachments"] = [
                {"filename": part.filename, "content": fields.encoded(part), "type": part.content_type}
                | ({"disposition": "inline", "content_id": part.content_id} if part.content_id else {})
                for part in message.attachments
            ]
        return to_json(payload)

    def read_success(self, reply: Reply, document: Any) -> Evidence:
        return self.accepted_as(reply.headers.get("X-Message-Id", ""), reply)

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        field = text_at(document, "errors", 0, "field")
        if reply.status != 400 or not list_at(document, "errors"):
            return field, None
        return field, Cause.ACCOUNT if field.partition(".")[0] == "from" else Cause.REJECTED

    async def lookup(self, provider_id: str) -> Evidence:
        query = f'msg_id LIKE "{provider_id}%"'  # the id that a send returns is only the first part
        found = await self.fetch((self.base_url / "v3/messages").with_query(query=query, limit=1))
        if isinstance(found, Evidence):
            return found
        if not (status := text_at(found, "messages", 0, "status")):
            return http.not_found()
        return Evidence(*_EVENTS.get(status, http.UNFAMILIAR), status_of(status), provider_id=provider_id)

    async def search(self, message: Email, since: datetime) -> list[Evidence]:
        # The logs cannot be filtered by our reference, so each recent message to the address is opened.
        if {"'", '"', "\\"} & set(message.destination):  # the query language documents no escape
            return [Evidence(Outcome.NO_NEWS, status="unsearchable_address")]
        start = f"{since.astimezone(UTC) - http.CLOCK_SKEW:%Y-%m-%dT%H:%M:%SZ}"
        query = f"to_email = '{message.destination}' AND sg_message_id_created_at >= TIMESTAMP \"{start}\""
        logs = self.base_url / "v3/logs"
        page = await self.fetch(logs, to_json({"query": query, "limit": MAX_CANDIDATES}))
        if isinstance(page, Evidence):
            return [page]
        for candidate in list_at(page, "messages"):
            full_id = text_at(candidate, "sg_message_id")
            found = await self.fetch(logs / full_id.strip("/"))
            if isinstance(found, Evidence):
                return [found]
            if text_at(found, "custom_args", "reference") == message.reference:
                history = map(_read_event, list_at(found, "events"))
                evidence = weightiest([Evidence(Outcome.ACCEPTED, status="processed"), *history])
                evidence.provider_id, evidence.reference = full_id.partition(".")[0], message.reference
                return [evidence]
        return [http.not_found()]

    async def check_credentials(self) -> Evidence:
        return await self.probe(self.base_url / "v3/scopes")

    @property
    def verifies_webhooks(self) -> bool:
        return self._webhook_key is not None

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        key = webhooks.require_secret(self._webhook_key, "webhook_public_key")
        signature = webhooks.signature_bytes(request.headers.get(f"{_PROOF}-signature", ""))
        signed = webhooks.header_bytes(request, f"{_PROOF}-timestamp") + request.body
        try:
            key.verify(signature, signed, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            raise WebhookRefused(webhooks.FORGED) from None
        webhooks.require_recent(time_at(request.headers, f"{_PROOF}-timestamp"), request, REPLAY_WINDOW)
        return [_read_event(event) for event in webhooks.events_in(request.body)]


def _public_key(text: str) -> ec.EllipticCurvePublicKey | None:
    if not text:
        return None
    try:
        key = load_der_public_key(b64decode(text))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise ValueError("The option 'webhook_public_key' must be the base64 key that SendGrid shows.")
    return key


def _mailbox(mailbox: Mailbox) -> dict[str, str]:
    name = header_text(mailbox.name)
    return {"email": checked_address(mailbox.address)} | ({"name": name} if name else {})


def _read_event(event: Any) -> Evidence:
    name, kind, reason = text_at(event, "event"), text_at(event, "type"), text_at(event, "reason")
    outcome, cause = _EVENTS.get(name, http.UNFAMILIAR)
    if name == "bounce":
        cause = _BOUNCES.get(kind, cause)
        if cause is Cause.BAD_ADDRESS:
            cause = diagnosed(cause, f"{text_at(event, 'status')} {reason}")
    elif name == "dropped" and reason.strip() in ("Bounced Address", "Invalid"):
        cause = Cause.BAD_ADDRESS
    return Evidence(
        outcome,
        cause,
        status_of(name, kind),
        raw(event),
        provider_id=text_at(event, "sg_message_id").partition(".")[0],
        reference=text_at(event, "reference"),
        event_id=text_at(event, "sg_event_id"),
        occurred_at=time_at(event, "timestamp"),
    )
