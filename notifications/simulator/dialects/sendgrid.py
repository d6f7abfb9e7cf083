import time
from base64 import b64encode
from typing import Any

from aiohttp import web
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic_core import from_json, to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

_KEY = ec.derive_private_key(int.from_bytes(base.WEBHOOK_SECRET.encode()), ec.SECP256R1())
_PROOF = "X-Twilio-Email-Event-Webhook"
_EVENTS = {
    News.PENDING: {"event": "processed"},
    News.DELIVERED: {"event": "delivered", "ip": "127.0.0.1", "response": "250 OK"},
    News.HARD_BOUNCE: {"event": "bounce", "type": "bounce", "reason": base.DIAGNOSTICS[News.HARD_BOUNCE]},
    News.SOFT_BOUNCE: {"event": "bounce", "type": "blocked", "reason": base.DIAGNOSTICS[News.SOFT_BOUNCE]},
    News.WITHHELD: {"event": "dropped", "reason": "Unsubscribed Address"},
    News.COMPLAINT: {"event": "spamreport"},
}
_ACTIVITY = {News.PENDING: "processed", News.DELIVERED: "delivered", News.COMPLAINT: "delivered"}


def _error(status: int, message: str, field: str = "") -> Refusal:
    return status, {"errors": [{"message": message, "field": field}]}


class SendGrid(base.Dialect):
    send_paths = ("/v3/mail/send",)
    refusals = {
        Answer.RATE_LIMIT: _error(429, "Too many requests"),
        Answer.SERVER_ERROR: _error(500, "Internal error"),
        Answer.CONTENT_REJECTED: _error(400, "The content is not acceptable", "content"),
        Answer.ACCOUNT_REFUSED: _error(401, "The key is not valid"),
    }

    def options(self) -> dict[str, Any]:
        key = _KEY.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return {
            "api_key": base.API_KEY,
            "webhook_public_key": b64encode(key).decode(),
            "email_activity": True,
        }

    def read(self, body: bytes, content_type: str) -> Submission:
        first = dict(from_json(body)["personalizations"][0])
        return Submission(dict(first.get("custom_args", {})).get("reference", ""), first["to"][0]["email"])

    def accepted(self, message: Received) -> web.Response:
        return web.Response(status=202, headers={"X-Message-Id": message.provider_id})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path == "/v3/scopes":
            return respond(200, {"scopes": ["mail.send"]})
        if request.path == "/v3/messages":
            wanted = self.account.by_id.get(request.query["query"].split('"')[1].removesuffix("%"))
            found = [{"status": _ACTIVITY.get(base.look_up(wanted)[-1], "not_delivered")}] if wanted else []
            return respond(200, {"messages": found})
        if request.path == "/v3/logs":
            search = from_json(body)
            newest = self.sent_to(search["query"].split("'")[1])[: search["limit"]]
            return respond(200, {"messages": [_summary(message) for message in newest]})
        if not (message := self.account.by_id.get(request.path.removeprefix("/v3/logs/").partition(".")[0])):
            return None
        events = [self.event(message, news)[0] for news in base.look_up(message)]
        details = {
            "api_key_id": "",
            "client_ip": "127.0.0.1",
            "custom_args": {"reference": message.reference},
        }
        return respond(200, _summary(message) | details | {"events": events})

    def event(self, message: Received, news: News) -> Any:
        facts = {
            "email": message.destination,
            "timestamp": int(message.arrived_at),
            "smtp-id": f"<{message.provider_id}@simulator>",
            "sg_message_id": f"{message.provider_id}.recvd-0",
            "sg_event_id": base.event_id(message, news),
            "reference": message.reference,
        }
        return [facts | _EVENTS[news]]

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        body, now = to_json(event), str(int(time.time()))
        signature = b64encode(_KEY.sign(now.encode() + body, ec.ECDSA(hashes.SHA256()))).decode()
        return Webhook(url, base.JSON | {f"{_PROOF}-Timestamp": now, f"{_PROOF}-Signature": signature}, body)


def _summary(message: Received) -> dict[str, Any]:
    return {
        "sg_message_id": f"{message.provider_id}.recvd-0",
        "sg_message_id_created_at": base.iso_time(message),
        "from_email": base.SENDER,
        "to_email": message.destination,
        "subject": "",
        "status": "processed",
    }
