import hmac
import secrets
from base64 import b64encode
from email.utils import formatdate
from typing import Any
from urllib.parse import parse_qsl, urlencode

from aiohttp import web

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

ACCOUNT_SID = "AC" + "0" * 32
MESSAGES = f"/2010-04-01/Accounts/{ACCOUNT_SID}/Messages"

_STATUSES = {
    News.PENDING: ("sent", None),
    News.DELIVERED: ("delivered", None),
    News.COMPLAINT: ("delivered", None),
    News.HARD_BOUNCE: ("undelivered", 30006),
    News.SOFT_BOUNCE: ("undelivered", 30003),
    News.WITHHELD: ("failed", 21610),
}


def _error(status: int, code: int, message: str) -> Refusal:
    return status, {"status": status, "code": code, "message": message}


class Twilio(base.Dialect):
    send_paths = (f"{MESSAGES}.json",)
    credentials = ("Authorization", base.basic(ACCOUNT_SID, base.API_KEY))
    id_format = "SM{}"
    refusals = {
        Answer.RATE_LIMIT: _error(429, 20429, "Too many requests"),
        Answer.SERVER_ERROR: _error(500, 20500, "Internal error"),
        Answer.TEMPORARY: _error(400, 21612, "No route at present"),
        Answer.BAD_ADDRESS: _error(400, 21211, "Not a phone number"),
        Answer.OPTED_OUT: _error(400, 21610, "The recipient has unsubscribed"),
        Answer.CONTENT_REJECTED: _error(400, 21617, "The body is too long"),
        Answer.ACCOUNT_REFUSED: _error(401, 20003, "Authenticate"),
    }

    def options(self) -> dict[str, Any]:
        return {"account_sid": ACCOUNT_SID, "auth_token": base.API_KEY, "sender": base.OUR_NUMBER}

    def read(self, body: bytes, content_type: str) -> Submission:
        form = dict(parse_qsl(body.decode()))
        callback = form.get("StatusCallback", "").partition("#")[0]
        return Submission(base.reference_in(callback), form["To"], form["Body"], callback)

    def accepted(self, message: Received) -> web.Response:
        return respond(201, _resource(message, "queued", None))

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if request.path in self.send_paths:
            return self._list(request)
        sid = request.path.removeprefix(f"{MESSAGES}/").removesuffix(".json")
        if not (message := self.account.by_id.get(sid)):
            return None
        return respond(200, _looked_up(message))

    def _list(self, request: web.BaseRequest) -> web.Response:
        page, size = int(request.query.get("Page", 0)), int(request.query.get("PageSize", 50))
        rest = self.sent_to(request.query.get("To", ""))[page * size :]
        following = str(request.rel_url.update_query(Page=page + 1)) if len(rest) > size else None
        return respond(
            200, {"messages": [_looked_up(one) for one in rest[:size]], "next_page_uri": following}
        )

    def event(self, message: Received, news: News) -> Any:
        status, code = _STATUSES[news]
        form = {"MessageSid": message.provider_id, "MessageStatus": status, "To": message.destination}
        return form | ({"ErrorCode": str(code)} if code else {})

    def inbound(self, origin: str, text: str, url: str) -> Webhook:
        form = {"MessageSid": f"SM{secrets.token_hex(16)}", "SmsStatus": "received", "Body": text}
        return self.sign(form | {"From": origin, "To": base.OUR_NUMBER}, "", url)

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        signed = url + "".join(name + event[name] for name in sorted(event))
        signature = b64encode(hmac.digest(base.API_KEY.encode(), signed.encode(), "sha1")).decode()
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-Twilio-Signature": signature}
        return Webhook(url, headers, urlencode(event).encode())


def _looked_up(message: Received) -> dict[str, Any]:
    return _resource(message, *_STATUSES[base.look_up(message)[-1]])


def _resource(message: Received, status: str, code: int | None) -> dict[str, Any]:
    arrived = formatdate(message.arrived_at).replace("-0000", "+0000")
    return {
        "sid": message.provider_id,
        "account_sid": ACCOUNT_SID,
        "direction": "outbound-api",
        "to": message.destination,
        "body": message.text,
        "status": status,
        "error_code": code,
        "error_message": None,
        "date_created": arrived,
        "date_updated": arrived,
    }
