"""Postmark: lookup by id, search by our reference, and webhooks behind a password."""

import re
from datetime import datetime
from typing import Any

from pydantic_core import to_json

from notifications.evidence import Evidence, InboundText
from notifications.messages import Email
from notifications.mime.headers import checked_address, header_text
from notifications.providers import fields, http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import list_at, raw, status_of, text_at, time_at
from notifications.providers.transport import Reply
from notifications.providers.verdicts import diagnosed, weightiest
from notifications.states import Cause, Channel, Outcome

_ERRORS = {
    **dict.fromkeys(("10", "400", "401", "405", "412", "413", "1235"), Cause.ACCOUNT),
    # 406 is an inactive recipient: a bounce, a complaint or a manual entry, and it does not say which.
    **dict.fromkeys(("300", "402", "403", "406", "409", "411"), Cause.REJECTED),
    "100": Cause.PROVIDER_DOWN,
}
_NAMED_FIELD = re.compile(r"(?:Invalid|Error parsing) '(To|From)'")
_EVENTS = {
    **dict.fromkeys(("Delivery", "Delivered"), http.DELIVERED),
    **dict.fromkeys(("Open", "Opened", "Click", "LinkClicked"), http.NO_NEWS),
    **dict.fromkeys(("SubscriptionChange", "SubscriptionChanged"), http.NO_NEWS),
    **dict.fromkeys(("Bounce", "Bounced"), (Outcome.BOUNCED, Cause.UNFAMILIAR)),
    "Transient": http.ACCEPTED,
    "SpamComplaint": http.COMPLAINED,
}
# Postmark files every reply to the return path as a bounce, even an out-of-office.
_BOUNCES = {
    **dict.fromkeys(("HardBounce", "BadEmailAddress"), (Outcome.BOUNCED, Cause.BAD_ADDRESS)),
    **dict.fromkeys(("SoftBounce", "DnsError"), (Outcome.BOUNCED, Cause.UNREACHABLE)),
    **dict.fromkeys(("Blocked", "DMARCPolicy", "SpamNotification"), (Outcome.BOUNCED, Cause.REJECTED)),
    **dict.fromkeys(("SMTPApiError", "TemplateRenderingFailed", "ManuallyDeactivated"), http.WITHHELD),
    **dict.fromkeys(("AutoResponder", "AddressChange", "ChallengeVerification"), http.NO_NEWS),
    **dict.fromkeys(("OpenRelayTest", "Subscribe", "Unsubscribe", "Unconfirmed"), http.NO_NEWS),
    "VirusNotification": (Outcome.BOUNCED, Cause.REJECTED),
    "Transient": http.ACCEPTED,
    "SpamComplaint": http.COMPLAINED,
}


class Postmark(http.HttpProvider[Email]):
    channel = Channel.EMAIL
    capabilities = Capabilities(lookup=True, search=True, webhooks=True)
    id_path = ("MessageID",)

    def __init__(
        self,
        *,
        server_token: str,
        message_stream: str = "outbound",
        webhook_username: str = "postmark",
        webhook_password: str = "",
        base_url: str = "https://api.postmarkapp.com",
        **common: Any,
    ) -> None:
        auth = {"X-Postmark-Server-Token": http.option("server_token", server_token)}
        super().__init__(base_url=base_url, auth=auth, **common)
        self.send_url = self.base_url / "email"
        self._outbound = self.base_url / "messages/outbound"
        self._stream = http.option("message_stream", message_stream)
        password = http.option("webhook_password", webhook_password, required=False)
        username = http.option("webhook_username", webhook_username)
        self._webhook_login = password and http.basic_auth(username, password)

    def build(self, message: Email) -> bytes:
        fields.refuse_alternatives(message, "Postmark")
        headers = fields.headers_with_id(message)
        payload: dict[str, Any] = {
            "From": fields.mailbox_text(message.sender),
            "To": checked_address(message.destination),
            "Subject": header_text(message.subject),
            "TextBody": message.text,
            "Headers": [{"Name": name, "Value": value} for name, value in headers.items()],
            "Metadata": {"reference": message.reference},
            "MessageStream": self._stream,
        }
        if message.html:
            payload["HtmlBody"] = message.html
        if message.reply_to:
            payload["ReplyTo"] = ", ".join(map(fields.mailbox_text, message.reply_to))
        if message.attachments:
            payload["Attachments"] = [
                {"Name": part.filename, "Content": fields.encoded(part), "ContentType": part.content_type}
                | ({"ContentID": f"cid:{part.content_id}"} if part.content_id else {})
                for part in message.attachments
            ]
        return to_json(payload)

    def read_success(self, reply: Reply, document: Any) -> Evidence:
        if text_at(document, "ErrorCode") not in ("", "0") and not text_at(document, "MessageID"):
            return self.read_failure(reply, document)
        return super().read_success(reply, document)

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        code = text_at(document, "ErrorCode")
        if code == "300" and (field := _NAMED_FIELD.match(text_at(document, "Message"))):
            return code, Cause.BAD_ADDRESS if field[1] == "To" else Cause.ACCOUNT
        return code, _ERRORS.get(code)

    async def lookup(self, provider_id: str) -> Evidence:
        found = await self.fetch(self._outbound / provider_id / "details")
        if isinstance(found, Evidence):
            return http.not_found() if found.status.endswith(":701") else found
        status = text_at(found, "Status")  # none of its values means delivered
        known = status.lower() in ("queued", "sent", "processed")
        history = [Evidence(*(http.ACCEPTED if known else http.UNFAMILIAR), status_of(status))]
        for event in list_at(found, "MessageEvents"):
            if (bounce_id := text_at(event, "Details", "BounceID")).isdecimal():
                bounce = await self.fetch(self.base_url / "bounces" / bounce_id)  # only this tells its kind
                if isinstance(bounce, Evidence):
                    return bounce
                history.append(_read_record(bounce | {"RecordType": "Bounce"}))
            else:
                history.append(_read_history(event))
        evidence = weightiest(history)
        evidence.provider_id = provider_id
        return evidence

    async def search(self, message: Email, since: datetime) -> list[Evidence]:
        filters = {"metadata_reference": message.reference, "messagestream": self._stream}
        page = await self.fetch(self._outbound.with_query(count=10, offset=0, **filters))
        if isinstance(page, Evidence):
            return [page]
        return [
            Evidence(Outcome.ACCEPTED, status="found", provider_id=found_id, reference=message.reference)
            for found in list_at(page, "Messages")
            if text_at(found, "Metadata", "reference") == message.reference
            and (found_id := text_at(found, "MessageID"))
        ] or [http.not_found()]

    async def check_credentials(self) -> Evidence:
        return await self.probe(self._outbound.with_query(count=1, offset=0))

    @property
    def verifies_webhooks(self) -> bool:
        return bool(self._webhook_login)

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        login = webhooks.require_secret(self._webhook_login, "webhook_password")
        webhooks.require_match([request.headers.get("authorization", "")], [login])
        return [_read_record(record) for record in webhooks.events_in(request.body)]


def _read_history(event: Any) -> Evidence:
    name = text_at(event, "Type")
    meaning = _EVENTS.get(name, http.UNFAMILIAR)
    return Evidence(*meaning, status_of(name), raw(event), occurred_at=time_at(event, "ReceivedAt"))


def _read_record(record: dict[str, Any]) -> Evidence:
    name, kind, message_id = (text_at(record, key) for key in ("RecordType", "Type", "MessageID"))
    outcome, cause = _EVENTS.get(name, http.UNFAMILIAR)
    if name == "Bounce":
        outcome, cause = _BOUNCES.get(kind, (outcome, cause))
        if cause is Cause.BAD_ADDRESS:
            cause = diagnosed(cause, text_at(record, "Details"))
    when = next((key for key in ("DeliveredAt", "BouncedAt", "ChangedAt") if key in record), "ReceivedAt")
    return Evidence(
        outcome,
        cause,
        status_of(name, kind),
        raw(record),
        provider_id=message_id,
        reference=text_at(record, "Metadata", "reference"),
        event_id=message_id and f"{message_id}:{name}:{text_at(record, 'ID') or text_at(record, when)}",
        occurred_at=time_at(record, when),
    )
