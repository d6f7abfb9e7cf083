"""Twilio: no idempotency key, but lookup by id and a search by recipient, time and text."""

import hmac
from base64 import b64encode
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from yarl import URL

from notifications.evidence import Evidence, InboundText
from notifications.exceptions import RenderError, WebhookRefused
from notifications.messages import Sms
from notifications.providers import http, webhooks
from notifications.providers.base import Capabilities, WebhookRequest
from notifications.providers.documents import list_at, raw, status_of, text_at, time_at
from notifications.providers.transport import Reply
from notifications.states import Cause, Channel, Outcome

MAX_CHARACTERS = 1600
MAX_SEARCH_PAGES = 5
MAX_WEBHOOK_FIELDS = 200

_CODES = {
    **dict.fromkeys((21211, 30006), Cause.BAD_ADDRESS),
    21610: Cause.OPTED_OUT,
    **dict.fromkeys((21614, 30003, 30005), Cause.UNREACHABLE),
    **dict.fromkeys((21408, 21608, 21617, 30004, 30007, 30019, 30450), Cause.REJECTED),
    **dict.fromkeys((20003, 20005, 21212, 21606, 21703, 30002, 30032, 30034), Cause.ACCOUNT),
    **dict.fromkeys((20429, 21611, 30001, 30022, 30023), Cause.RATE_LIMITED),
    **dict.fromkeys((21612, 30017, 30036), Cause.TEMPORARY),
}
_CAUSES = {str(code): cause for code, cause in _CODES.items()}
_STATUSES = {
    **dict.fromkeys(("accepted", "scheduled", "queued", "sending", "sent"), http.ACCEPTED),
    **dict.fromkeys(("delivered", "read"), http.DELIVERED),
    "undelivered": (Outcome.BOUNCED, Cause.UNFAMILIAR),
    "failed": (Outcome.FAILED, Cause.UNFAMILIAR),
    "canceled": http.WITHHELD,
}


class Twilio(http.HttpProvider[Sms]):
    channel = Channel.SMS
    capabilities = Capabilities(lookup=True, search=True, webhooks=True)
    content_type = "application/x-www-form-urlencoded"
    id_path = ("sid",)

    def __init__(
        self,
        *,
        account_sid: str,
        auth_token: str = "",
        api_key: str = "",
        api_secret: str = "",
        sender: str = "",
        messaging_service_sid: str = "",
        base_url: str = "https://api.twilio.com",
        **common: Any,
    ) -> None:
        account = http.option("account_sid", account_sid)
        self._auth_token = http.option("auth_token", auth_token, required=not api_key)
        login = account, self._auth_token
        if api_key:
            login = http.option("api_key", api_key), http.option("api_secret", api_secret)
        super().__init__(base_url=base_url, auth={"Authorization": http.basic_auth(*login)}, **common)
        self._service = http.option("messaging_service_sid", messaging_service_sid, required=False)
        self._sender = http.option("sender", sender, required=not self._service)
        self._account_url = self.base_url / "2010-04-01" / "Accounts" / account
        self.send_url = self._account_url / "Messages.json"

    def build(self, message: Sms) -> bytes:
        if len(message.text) > MAX_CHARACTERS:
            raise RenderError(f"Twilio takes at most {MAX_CHARACTERS} characters in one text.")
        form = {"To": message.destination, "Body": message.text}
        if sender := message.sender or self._sender:
            form["From"] = sender
        if self._service:
            form["MessagingServiceSid"] = self._service
        if self.webhook_url:
            # Without the fragment, Twilio does not repeat a callback that met a 5xx or a timeout.
            form["StatusCallback"] = (
                webhooks.callback_url(self.webhook_url, message.reference) + "#rc=3&rp=all"
            )
        return urlencode(form).encode()

    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        code = text_at(document, "code")
        return code, _CAUSES.get(code)

    async def lookup(self, provider_id: str) -> Evidence:
        found = await self.fetch(self._account_url / "Messages" / f"{provider_id}.json")
        return found if isinstance(found, Evidence) else _read_resource(found)

    async def search(self, message: Sms, since: datetime) -> list[Evidence]:
        # No date filter: it works on the time of sending, which a queued message lacks. Newest come first.
        url = self.send_url.with_query(To=message.destination, PageSize=100)
        matches: list[Evidence] = []
        for _ in range(MAX_SEARCH_PAGES):
            page = await self.fetch(url)
            if isinstance(page, Evidence):
                return matches or [page]
            recent = [
                one for one in list_at(page, "messages") if _created_since(one, since - http.CLOCK_SKEW)
            ]
            matches += [_read_resource(one) for one in recent if _is_same(one, message)]
            following = text_at(page, "next_page_uri").partition("?")[2]
            if not (recent and following):
                break
            url = self.send_url.join(URL(f"?{following}"))
        return matches or [http.not_found()]

    async def check_credentials(self) -> Evidence:
        return await self.probe(self.send_url.with_query(PageSize=1))

    @property
    def verifies_webhooks(self) -> bool:
        return bool(self._auth_token)

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        webhooks.require_secret(self._auth_token, "auth_token")
        try:
            pairs = parse_qsl(
                request.body.decode(), keep_blank_values=True, max_num_fields=MAX_WEBHOOK_FIELDS
            )
        except ValueError:
            raise WebhookRefused(f"The body is not a form of up to {MAX_WEBHOOK_FIELDS} fields.") from None
        signed = "".join(name + value for name, value in sorted(set(pairs)))
        digests = (
            hmac.digest(self._auth_token.encode(), (url + signed).encode(errors="replace"), "sha1")
            for url in _spellings(request.url)
        )
        given = request.headers.get("x-twilio-signature", "")
        webhooks.require_match([given], (b64encode(digest).decode() for digest in digests))
        form = dict(pairs)
        sid = text_at(form, "MessageSid") or text_at(form, "SmsSid")
        status = text_at(form, "MessageStatus") or text_at(form, "SmsStatus")
        if status == "received" and text_at(form, "From"):
            return [InboundText(form["From"], text_at(form, "To"), text_at(form, "Body"), sid)]
        evidence = _read_status(sid, status, text_at(form, "ErrorCode"), raw(form))
        evidence.reference = webhooks.reference_in(request.url)
        evidence.event_id = sid and f"{sid}:{status}"
        return [evidence]


def _spellings(url: str) -> list[str]:
    """Twilio signs some callbacks with the port in the address, and some without."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}")]


def _created_since(resource: Any, since: datetime) -> bool:
    created = time_at(resource, "date_created")
    return created is not None and created >= since


def _is_same(resource: Any, message: Sms) -> bool:
    return (
        text_at(resource, "direction").startswith("outbound")
        and text_at(resource, "to") == message.destination
        and text_at(resource, "body").strip() == message.text.strip()
    )


def _read_resource(resource: Any) -> Evidence:
    sid, status, code, detail = (
        text_at(resource, name) for name in ("sid", "status", "error_code", "error_message")
    )
    evidence = _read_status(sid, status, code, detail)
    evidence.occurred_at = time_at(resource, "date_updated")
    return evidence


def _read_status(sid: str, status: str, code: str, detail: str) -> Evidence:
    outcome, cause = _STATUSES.get(status, http.UNFAMILIAR)
    if outcome in (Outcome.BOUNCED, Outcome.FAILED):
        cause = _CAUSES.get(code, cause)
    return Evidence(outcome, cause, status_of(status, code), detail, provider_id=sid)
