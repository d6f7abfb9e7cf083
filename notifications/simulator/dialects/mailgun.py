import hashlib
import hmac
import re
import time
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

DOMAIN = "mail.example.com"

_FIELD = re.compile(rb'\r\nContent-Disposition: form-data; name="([^"]+)".*?\r\n\r\n(.*)\r\n', re.DOTALL)
_FAILED = {"event": "failed", "severity": "permanent"}
_EVENTS = {
    News.PENDING: {"event": "accepted"},
    News.DELIVERED: {"event": "delivered"},
    News.HARD_BOUNCE: _FAILED | {"reason": "bounce"},
    News.SOFT_BOUNCE: _FAILED | {"reason": "generic"},
    News.WITHHELD: _FAILED | {"reason": "suppress-unsubscribe"},
    News.COMPLAINT: {"event": "complained"},
}


class Mailgun(base.Dialect):
    send_paths = (f"/v3/{DOMAIN}/messages.mime",)
    credentials = ("Authorization", base.basic("api", base.API_KEY))
    id_format = f"{{}}@{DOMAIN}"
    refusals = {
        Answer.RATE_LIMIT: (429, {"message": "Request limit exceeded"}),
        Answer.SERVER_ERROR: (500, {"message": "Internal error"}),
        Answer.BAD_ADDRESS: (400, {"message": "to parameter is not a valid address."}),
        Answer.CONTENT_REJECTED: (400, {"message": "The message is not acceptable"}),
        Answer.ACCOUNT_REFUSED: (401, "Forbidden"),
    }

    def options(self) -> dict[str, Any]:
        return {"api_key": base.API_KEY, "domain": DOMAIN, "webhook_signing_key": base.WEBHOOK_SECRET}

    def read(self, body: bytes, content_type: str) -> Submission:
        parts = body.split(b"--" + content_type.split("boundary=")[1].encode())
        form = {field[1]: field[2] for part in parts if (field := _FIELD.fullmatch(part))}
        return Submission(form.get(b"v:reference", b"").decode(), form[b"to"].decode())

    def accepted(self, message: Received) -> web.Response:
        return respond(200, {"id": f"<{message.provider_id}>", "message": "Queued. Thank you."})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path != f"/v3/{DOMAIN}/events":
            return None
        named = self.account.by_id.get(request.query.get("message-id", ""))
        messages = [named] if named else self.sent_to(request.query.get("recipient", ""))
        items = [self.event(message, news) for message in messages for news in base.look_up(message)]
        return respond(200, {"items": items[: int(request.query.get("limit", 100))], "paging": {}})

    def event(self, message: Received, news: News) -> Any:
        facts = {
            "id": base.event_id(message, news),
            "timestamp": message.arrived_at,
            "recipient": message.destination,
            "user-variables": {"reference": message.reference},
            "message": {
                "headers": {"message-id": message.provider_id, "from": base.SENDER},
                "attachments": [],
                "size": 0,
            },
            "delivery-status": {"message": base.DIAGNOSTICS.get(news, "")},
        }
        return facts | _EVENTS[news]

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        now, token = str(int(time.time())), hashlib.sha256(event_id.encode()).hexdigest()[:50]
        signature = hmac.digest(base.WEBHOOK_SECRET.encode(), (now + token).encode(), "sha256").hex()
        proof = {"timestamp": now, "token": token, "signature": signature}
        return Webhook(url, base.JSON, to_json({"signature": proof, "event-data": event}))
