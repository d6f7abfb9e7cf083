"""Amazon SES: raw MIME, events through SNS, and lookup if Virtual Deliverability Manager is on."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import to_json
from yarl import URL

from notifications.evidence import Evidence, InboundText
from notifications.exceptions import RenderError
from notifications.messages import Email
from notifications.mime import build_mime
from notifications.mime.headers import checked_address
from notifications.providers import http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import list_at, raw, status_of, text_at, time_at, value_at
from notifications.providers.sigv4 import Signer
from notifications.providers.sns import Topic, aws_origin
from notifications.providers.transport import Reply
from notifications.providers.verdicts import bounce_cause, weightiest
from notifications.states import Cause, Channel, Outcome

_ERRORS = {
    "AccountSuspendedException": Cause.ACCOUNT,
    "SendingPausedException": Cause.ACCOUNT,
    "MailFromDomainNotVerifiedException": Cause.ACCOUNT,
    "LimitExceededException": Cause.RATE_LIMITED,
    "ThrottlingException": Cause.RATE_LIMITED,
    "MessageRejected": Cause.REJECTED,
    "BadRequestException": Cause.REJECTED,
}
_EVENTS = {
    **dict.fromkeys(("send", "deliverydelay"), http.ACCEPTED),
    **dict.fromkeys(("open", "click", "subscription"), http.NO_NEWS),
    **dict.fromkeys(("reject", "renderingfailure"), (Outcome.FAILED, Cause.REJECTED)),
    "delivery": http.DELIVERED,
    "complaint": http.COMPLAINED,
    "bounce": (Outcome.BOUNCED, Cause.UNFAMILIAR),
}


class Ses(http.HttpProvider[Email]):
    channel = Channel.EMAIL
    capabilities = Capabilities(webhooks=True)
    id_path = ("MessageId",)

    def __init__(
        self,
        *,
        region: str,
        access_key_id: str = "",
        secret_access_key: str = "",
        configuration_set: str = "",
        topic_arn: str = "",
        insights: bool = False,
        base_url: str = "",
        sns_url: str = "",
        **common: Any,
    ) -> None:
        region = http.option("region", region)
        if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):
            raise ValueError("The option 'region' must name an AWS region, such as eu-west-1.")
        super().__init__(base_url=base_url or aws_origin("email", region), auth={}, **common)
        self.send_url = self.base_url / "v2/email/outbound-emails"
        self._signer = Signer(
            region,
            http.option("access_key_id", access_key_id, required=False),
            http.option("secret_access_key", secret_access_key, required=False),
            self.timeout,
        )
        self._configuration_set = http.option("configuration_set", configuration_set, required=False)
        self._topic = Topic(http.option("topic_arn", topic_arn), sns_url) if topic_arn else None
        if http.switch("insights", insights):
            self.capabilities = Capabilities(lookup=True, webhooks=True, lookup_rate=1)

    def build(self, message: Email) -> bytes:
        if not message.destination.isascii():
            raise RenderError("SES takes no address with characters outside ASCII.")
        payload: dict[str, Any] = {
            "Destination": {"ToAddresses": [checked_address(message.destination)]},
            "Content": {"Raw": {"Data": b64encode(build_mime(message))}},
            "EmailTags": [{"Name": "reference", "Value": message.reference}],
        }
        if self._configuration_set:
            payload["ConfigurationSetName"] = self._configuration_set
        return to_json(payload)

    async def request(
        self,
        url: URL,
        headers: Mapping[str, str],
        payload: bytes | None = None,
        still_ours: Callable[[], bool] | None = None,
    ) -> Reply | Evidence:
        signed = await self._signer.sign(url, headers, payload)
        if isinstance(signed, Evidence):
            return signed
        return await super().request(url, signed, payload, still_ours)

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        name = reply.headers.get("X-Amzn-ErrorType") or text_at(document, "__type")
        name = name.partition(":")[0].rpartition("#")[2]
        if name == "MessageRejected" and b"not verified" in reply.body:  # the sender, or a sandboxed account
            return name, Cause.ACCOUNT
        return name, _ERRORS.get(name)

    async def lookup(self, provider_id: str) -> Evidence:
        found = await self.fetch(self.base_url / "v2/email/insights" / f"{provider_id}/")
        if isinstance(found, Evidence):
            return found
        evidence = weightiest(map(_read_insight, list_at(found, "Insights", 0, "Events")))
        evidence.provider_id = provider_id
        return evidence

    async def check_credentials(self) -> Evidence | None:
        evidence = await self.probe(self.base_url / "v2/email/account")
        # The key is real, but its policy does not say whether it may send.
        return None if evidence.status.endswith(":AccessDeniedException") else evidence

    @property
    def verifies_webhooks(self) -> bool:
        return self._topic is not None

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        envelope = webhooks.require_secret(self._topic, "topic_arn").receive(request)
        message = text_at(envelope, "Message").lstrip()
        if not message.startswith(("{", "[")):  # SES tests a new topic with a sentence
            return []
        return [
            _read_event(event, f"{text_at(envelope, 'MessageId')}:{position}")
            for position, event in enumerate(webhooks.events_in(message))
        ]


def _judge(name: str, kind: str, subkind: str, diagnostic: str, feedback: str) -> Evidence:
    """Events and insights tell the same things, in different spellings."""
    name = re.sub(r"[ _]", "", name).lower()
    outcome, cause = _EVENTS.get(name, http.UNFAMILIAR)
    if outcome is Outcome.BOUNCED:
        cause = bounce_cause(kind.capitalize(), subkind, diagnostic)
    elif outcome is Outcome.COMPLAINED and feedback == "not-spam":
        outcome = Outcome.NO_NEWS
    return Evidence(outcome, cause, status_of(name, kind, subkind))


def _read_insight(event: Any) -> Evidence:
    bounce = value_at(event, "Details", "Bounce")
    evidence = _judge(
        text_at(event, "Type"),
        text_at(bounce, "BounceType"),
        text_at(bounce, "BounceSubType"),
        text_at(bounce, "DiagnosticCode"),
        text_at(event, "Details", "Complaint", "ComplaintFeedbackType"),
    )
    evidence.detail, evidence.occurred_at = raw(event), time_at(event, "Timestamp")
    return evidence


def _read_event(event: dict[str, Any], event_id: str) -> Evidence:
    name = text_at(event, "eventType") or text_at(event, "notificationType")
    evidence = _judge(
        name,
        text_at(event, "bounce", "bounceType"),
        text_at(event, "bounce", "bounceSubType"),
        text_at(event, "bounce", "bouncedRecipients", 0, "diagnosticCode"),
        text_at(event, "complaint", "complaintFeedbackType"),
    )
    evidence.detail, evidence.event_id = raw(event), event_id
    evidence.provider_id = text_at(event, "mail", "messageId")
    evidence.reference = text_at(event, "mail", "tags", "reference", 0)
    evidence.occurred_at = time_at(event, name[:1].lower() + name[1:], "timestamp")
    return evidence
