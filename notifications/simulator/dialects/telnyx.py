import secrets
import time
from base64 import b64encode
from typing import Any

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic_core import from_json, to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

_KEY = Ed25519PrivateKey.from_private_bytes(base.WEBHOOK_SECRET.encode().ljust(32))
_STATUSES = {
    News.PENDING: ("sent", ""),
    News.DELIVERED: ("delivered", ""),
    News.COMPLAINT: ("delivered", ""),
    News.HARD_BOUNCE: ("delivery_failed", "40001"),
    News.SOFT_BOUNCE: ("delivery_failed", "40008"),
    News.WITHHELD: ("sending_failed", "40300"),
}


def _error(status: int, code: int, title: str) -> Refusal:
    return status, {"errors": [{"code": str(code), "title": title}]}


class Telnyx(base.Dialect):
    send_paths = ("/v2/messages",)
    refusals = {
        Answer.RATE_LIMIT: _error(429, 10011, "Too many requests"),
        Answer.SERVER_ERROR: _error(500, 10007, "Unexpected error"),
        Answer.TEMPORARY: _error(400, 40006, "The carrier is unavailable"),
        Answer.BAD_ADDRESS: _error(400, 40310, "Invalid 'to' address"),
        Answer.OPTED_OUT: _error(400, 40300, "Blocked due to STOP message"),
        Answer.CONTENT_REJECTED: _error(400, 40322, "Blocked due to content"),
        Answer.ACCOUNT_REFUSED: _error(401, 10009, "Authentication failed"),
    }
    key_in_use = _error(409, 10036, "A request with this idempotency key is running")
    key_reused = _error(422, 10027, "The idempotency key was used with another request")

    def options(self) -> dict[str, Any]:
        key = b64encode(_KEY.public_key().public_bytes_raw()).decode()
        return {"api_key": base.API_KEY, "sender": base.OUR_NUMBER, "webhook_public_key": key}

    def read(self, body: bytes, content_type: str) -> Submission:
        sms = dict(from_json(body))
        callback = sms.get("webhook_url", "")
        return Submission(base.reference_in(callback), sms["to"], sms["text"], callback)

    def accepted(self, message: Received) -> web.Response:
        return respond(200, {"data": _resource(message, "queued", "")})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path == "/v2/messaging_profiles":
            return respond(200, {"data": []})
        if not (message := self.account.by_id.get(request.path.removeprefix("/v2/messages/"))):
            return None
        return respond(200, {"data": _resource(message, *_STATUSES[base.look_up(message)[-1]])})

    def event(self, message: Received, news: News) -> Any:
        data = {
            "id": base.event_id(message, news),
            "event_type": "message.finalized",
            "occurred_at": base.iso_time(message),
            "payload": _resource(message, *_STATUSES[news]),
        }
        return {"data": data, "meta": {"attempt": 1}}

    def inbound(self, origin: str, text: str, url: str) -> Webhook:
        numbers = {"from": {"phone_number": origin}, "to": [{"phone_number": base.OUR_NUMBER}]}
        payload = numbers | {"id": secrets.token_hex(16), "direction": "inbound", "text": text}
        data = {"id": secrets.token_hex(16), "event_type": "message.received", "payload": payload}
        return self.sign({"data": data}, "", url)

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        body, now = to_json(event), str(int(time.time()))
        signature = b64encode(_KEY.sign(f"{now}|".encode() + body)).decode()
        return Webhook(
            url, base.JSON | {"telnyx-timestamp": now, "telnyx-signature-ed25519": signature}, body
        )


def _resource(message: Received, status: str, code: str) -> dict[str, Any]:
    return {
        "record_type": "message",
        "id": message.provider_id,
        "direction": "outbound",
        "to": [{"phone_number": message.destination, "status": status}],
        "text": message.text,
        "webhook_url": message.callback_url or None,
        "errors": [{"code": code, "title": "Not delivered"}] if code else [],
    }
