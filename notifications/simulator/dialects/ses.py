import hashlib
import hmac
import re
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from pydantic_core import from_json, to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

REGION = "us-east-1"
TOPIC_ARN = f"arn:aws:sns:{REGION}:000000000000:simulator"
ACCESS_KEY_ID = "SIMULATORACCESSKEY"

_AUTHORIZATION = re.compile(
    rf"AWS4-HMAC-SHA256 Credential={ACCESS_KEY_ID}/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
)
_EVENTS = {News.PENDING: "Send", News.DELIVERED: "Delivery", News.COMPLAINT: "Complaint"}
_BOUNCES = base.BOUNCE_TYPES | {News.WITHHELD: ("Permanent", "OnAccountSuppressionList")}


def _error(status: int, name: str) -> Refusal:
    return status, {"__type": name, "message": name}


@cache
def _identity() -> tuple[rsa.RSAPrivateKey, bytes, str]:
    """SNS's key, its certificate, and the path of that."""
    key = rsa.generate_private_key(65537, 2048)
    name, now = x509.Name.from_rfc4514_string("CN=simulator"), datetime.now(UTC)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(name, name, key.public_key(), serial, now, now + timedelta(days=365))
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    return key, certificate, f"/SimpleNotificationService-{serial:x}.pem"


class Ses(base.Dialect):
    """SES, and on the same port the two things that SNS serves: its certificate, and confirmation."""

    send_paths = ("/v2/email/outbound-emails",)
    refusals = {
        Answer.RATE_LIMIT: _error(429, "TooManyRequestsException"),
        Answer.SERVER_ERROR: _error(500, "InternalFailure"),
        Answer.CONTENT_REJECTED: _error(400, "MessageRejected"),
        Answer.ACCOUNT_REFUSED: _error(403, "InvalidSignatureException"),
    }

    def options(self) -> dict[str, Any]:
        keys = {"access_key_id": ACCESS_KEY_ID, "secret_access_key": base.API_KEY}
        return keys | {"region": REGION, "topic_arn": TOPIC_ARN, "sns_url": self.url, "insights": True}

    def is_authorised(self, request: web.BaseRequest, body: bytes) -> bool:
        if not request.path.startswith("/v2/"):
            return True
        if not (proof := _AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))):
            return False
        scope, names, signature = proof.groups()
        headers = "".join(f"{name}:{request.headers.get(name, '')}\n" for name in names.split(";"))
        parts = (request.method, request.path, request.query_string, headers, names, _sha256(body))
        canonical = _sha256("\n".join(parts).encode())
        key = f"AWS4{base.API_KEY}".encode()
        signed = f"AWS4-HMAC-SHA256\n{request.headers.get('X-Amz-Date')}\n{scope}\n{canonical}"
        for step in (scope[:8], REGION, "ses", "aws4_request", signed):
            key = hmac.digest(key, step.encode(), "sha256")
        return key.hex() == signature

    def read(self, body: bytes, content_type: str) -> Submission:
        email = from_json(body)
        tags = {tag["Name"]: tag["Value"] for tag in email.get("EmailTags", ())}
        return Submission(tags.get("reference", ""), email["Destination"]["ToAddresses"][0])

    def accepted(self, message: Received) -> web.Response:
        return respond(200, {"MessageId": message.provider_id})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path == "/v2/email/account":
            return respond(200, {"SendingEnabled": True})
        if request.query.get("Action") == "ConfirmSubscription":
            return web.Response(text="<ConfirmSubscriptionResponse/>", content_type="text/xml")
        if request.path.endswith(".pem"):
            _, certificate, path = _identity()
            return web.Response(body=certificate) if request.path == path else None
        if not (
            message := self.account.by_id.get(request.path.removeprefix("/v2/email/insights/").strip("/"))
        ):
            return None
        events = [_insight(message, news) for news in base.look_up(message)]
        insights = [{"Destination": message.destination, "Events": events}]
        return respond(200, {"MessageId": message.provider_id, "Insights": insights})

    def event(self, message: Received, news: News) -> Any:
        name = _EVENTS.get(news, "Bounce")
        facts: dict[str, Any] = {"timestamp": base.iso_time(message)}
        if news in _BOUNCES:
            recipient = {"emailAddress": message.destination, "diagnosticCode": base.DIAGNOSTICS.get(news)}
            facts["bounceType"], facts["bounceSubType"] = _BOUNCES[news]
            facts["bouncedRecipients"] = [recipient]
        mail = {"messageId": message.provider_id, "tags": {"reference": [message.reference]}}
        return {"eventType": name, "mail": mail, name.lower(): facts}

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        fields = {"Type": "Notification", "MessageId": event_id, "Message": to_json(event).decode()}
        return self.envelope(fields, url)

    def envelope(self, fields: dict[str, str], url: str, version: str = "2") -> Webhook:
        """Any SNS message, signed."""
        key, _, path = _identity()
        fields = {"TopicArn": TOPIC_ARN, "Timestamp": datetime.now(UTC).isoformat(), **fields}
        signed = "".join(f"{name}\n{fields[name]}\n" for name in sorted(fields)).encode()
        signature = key.sign(signed, padding.PKCS1v15(), hashes.SHA1() if version == "1" else hashes.SHA256())
        proof = {
            "SignatureVersion": version,
            "Signature": b64encode(signature),
            "SigningCertURL": self.url + path,
        }
        return Webhook(url, {"Content-Type": "text/plain; charset=UTF-8"}, to_json(fields | proof))


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _insight(message: Received, news: News) -> dict[str, Any]:
    event: dict[str, Any] = {"Timestamp": message.arrived_at, "Type": _EVENTS.get(news, "Bounce").upper()}
    if news in _BOUNCES:
        kind, subkind = _BOUNCES[news]
        said = base.DIAGNOSTICS.get(news, "")
        event["Details"] = {
            "Bounce": {"BounceType": kind.upper(), "BounceSubType": subkind, "DiagnosticCode": said}
        }
    return event
