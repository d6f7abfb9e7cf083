import hmac
import time
from base64 import b64encode
from typing import Any

from aiohttp import web
from pydantic_core import from_json, to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

_EVENTS = {
    News.PENDING: "sent",
    News.DELIVERED: "delivered",
    News.HARD_BOUNCE: "bounced",
    News.SOFT_BOUNCE: "bounced",
    News.WITHHELD: "suppressed",
    News.COMPLAINT: "complained",
}


def _error(status: int, name: str) -> Refusal:
    return status, {"statusCode": status, "name": name, "message": name.replace("_", " ")}


class Resend(base.Dialect):
    send_paths = ("/emails",)
    refusals = {
        Answer.RATE_LIMIT: _error(429, "rate_limit_exceeded"),
        Answer.SERVER_ERROR: _error(500, "application_error"),
        Answer.CONTENT_REJECTED: _error(422, "validation_error"),
        Answer.ACCOUNT_REFUSED: _error(403, "invalid_api_key"),
    }
    key_in_use = _error(409, "concurrent_idempotent_requests")
    key_reused = _error(409, "invalid_idempotent_request")

    def options(self) -> dict[str, Any]:
        secret = b64encode(base.WEBHOOK_SECRET.encode()).decode()
        return {"api_key": base.API_KEY, "webhook_secret": f"whsec_{secret}"}

    def read(self, body: bytes, content_type: str) -> Submission:
        email = from_json(body)
        to = email["to"]
        tags = {tag["name"]: tag["value"] for tag in email.get("tags", ())}
        return Submission(tags.get("reference", ""), to if isinstance(to, str) else to[0])

    def accepted(self, message: Received) -> web.Response:
        return respond(200, {"id": message.provider_id})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path == "/domains":
            return respond(200, {"object": "list", "data": []})
        if not (message := self.account.by_id.get(request.path.removeprefix("/emails/"))):
            return None
        event = _EVENTS[base.look_up(message)[-1]]
        return respond(200, {"object": "email", "id": message.provider_id, "last_event": event})

    def event(self, message: Received, news: News) -> Any:
        data: dict[str, Any] = {
            "email_id": message.provider_id,
            "created_at": base.iso_time(message),
            "from": base.SENDER,
            "to": [message.destination],
            "subject": "",
            "tags": {"reference": message.reference},
        }
        if news in base.BOUNCE_TYPES:
            kind, subkind = base.BOUNCE_TYPES[news]
            said = base.DIAGNOSTICS[news]
            data["bounce"] = {"type": kind, "subType": subkind, "message": said, "diagnosticCode": [said]}
        return {"type": f"email.{_EVENTS[news]}", "created_at": data["created_at"], "data": data}

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        body, delivery, now = to_json(event), f"msg_{event_id}", str(int(time.time()))
        digest = hmac.digest(base.WEBHOOK_SECRET.encode(), f"{delivery}.{now}.".encode() + body, "sha256")
        signature = f"v1,{b64encode(digest).decode()}"
        proof = {"svix-id": delivery, "svix-timestamp": now, "svix-signature": signature}
        return Webhook(url, base.JSON | proof, body)
