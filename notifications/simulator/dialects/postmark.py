from typing import Any

from aiohttp import web
from pydantic_core import from_json, to_json

from notifications.simulator.dialects import base
from notifications.simulator.dialects.base import News, Refusal, Submission, Webhook, respond
from notifications.simulator.record import Answer, Received

_RECORDS = {
    News.HARD_BOUNCE: ("Bounce", "HardBounce"),
    News.SOFT_BOUNCE: ("Bounce", "SoftBounce"),
    News.COMPLAINT: ("SpamComplaint", "SpamComplaint"),
}


def _error(status: int, code: int, message: str) -> Refusal:
    return status, {"ErrorCode": code, "Message": message}


def _bounce_id(message: Received) -> int:
    return int(message.provider_id, 16)


class Postmark(base.Dialect):
    send_paths = ("/email",)
    credentials = ("X-Postmark-Server-Token", base.API_KEY)
    refusals = {
        Answer.RATE_LIMIT: _error(429, 429, "Rate limit exceeded"),
        Answer.SERVER_ERROR: _error(500, 500, "Internal error"),
        Answer.TEMPORARY: _error(422, 100, "Down for maintenance"),
        Answer.BAD_ADDRESS: _error(422, 300, "Invalid 'To' address."),
        Answer.OPTED_OUT: _error(422, 406, "The recipient is inactive."),
        Answer.CONTENT_REJECTED: _error(422, 411, "Forbidden attachment type."),
        Answer.ACCOUNT_REFUSED: _error(401, 10, "Bad or missing server token."),
    }

    def options(self) -> dict[str, Any]:
        return {"server_token": base.API_KEY, "webhook_password": base.WEBHOOK_SECRET}

    def read(self, body: bytes, content_type: str) -> Submission:
        email = from_json(body)
        return Submission(dict(email.get("Metadata", {})).get("reference", ""), email["To"])

    def accepted(self, message: Received) -> web.Response:
        facts = {"To": message.destination, "MessageID": message.provider_id}
        return respond(200, facts | {"SubmittedAt": base.iso_time(message), "ErrorCode": 0, "Message": "OK"})

    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        match request.path.strip("/").split("/"):
            case ["messages", "outbound"]:
                wanted = request.query.get("metadata_reference")
                found = [_summary(one) for one in self.account.received if one.reference == wanted]
                return respond(200, {"TotalCount": len(found), "Messages": found})
            case ["messages", "outbound", message_id, "details"]:
                if not (message := self.account.by_id.get(message_id)):
                    return respond(*_error(422, 701, "This message was not found."))
                events = [_history(message, news) for news in base.look_up(message)[1:]]
                return respond(200, _summary(message) | {"MessageEvents": events})
            case ["bounces", bounce_id] if message := self.account.by_id.get(f"{int(bounce_id):032x}"):
                return respond(200, self.event(message, base.story_of(message)[-1]))
        return None

    def event(self, message: Received, news: News) -> Any:
        facts = {"MessageID": message.provider_id, "Metadata": {"reference": message.reference}}
        at = base.iso_time(message)
        if news not in _RECORDS:
            return facts | {"RecordType": "Delivery", "Recipient": message.destination, "DeliveredAt": at}
        record, kind = _RECORDS[news]
        bounce = {"RecordType": record, "ID": _bounce_id(message), "Type": kind, "BouncedAt": at}
        return facts | bounce | {"Email": message.destination, "Details": base.DIAGNOSTICS.get(news, "")}

    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        login = {"Authorization": base.basic("postmark", base.WEBHOOK_SECRET)}
        return Webhook(url, base.JSON | login, to_json(event))


def _summary(message: Received) -> dict[str, Any]:
    return {"MessageID": message.provider_id, "Status": "Sent", "Metadata": {"reference": message.reference}}


def _history(message: Received, news: News) -> dict[str, Any]:
    kind, details = (
        ("Bounced", {"BounceID": str(_bounce_id(message))}) if news in _RECORDS else ("Delivered", {})
    )
    return {"Type": kind, "ReceivedAt": base.iso_time(message), "Details": details}
