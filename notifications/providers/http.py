"""What the HTTP adapters share: the meaning of status codes, and failed lookups."""

import math
import time
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any, ClassVar

from yarl import URL

from notifications.evidence import Evidence
from notifications.exceptions import UnreadableInput
from notifications.providers.base import MessageT, Provider
from notifications.providers.documents import parse, status_of, text_at, time_at
from notifications.providers.transport import Reply, Transport
from notifications.states import Cause, Outcome

Meaning = tuple[Outcome, Cause]
ACCEPTED: Meaning = (Outcome.ACCEPTED, Cause.NONE)
DELIVERED: Meaning = (Outcome.DELIVERED, Cause.NONE)
COMPLAINED: Meaning = (Outcome.COMPLAINED, Cause.NONE)
NO_NEWS: Meaning = (Outcome.NO_NEWS, Cause.NONE)
UNFAMILIAR: Meaning = (Outcome.NO_NEWS, Cause.UNFAMILIAR)
# The provider would not try, as the address is on a list of its own. That does not show it to be dead.
WITHHELD: Meaning = (Outcome.FAILED, Cause.REJECTED)

CLOCK_SKEW = timedelta(seconds=5)  # how far before its attempt a search looks for a message
MAX_DETAIL_BYTES = 4000
MAX_RETRY_AFTER = 3600.0

_CAUSE_BY_STATUS = {
    # A moved or missing endpoint means a wrong base_url, domain or account.
    **dict.fromkeys((301, 307, 308, 401, 402, 403, 404, 405, 407), Cause.ACCOUNT),
    413: Cause.REJECTED,
    429: Cause.RATE_LIMITED,
}


def option(name: str, value: object, *, required: bool = True) -> str:
    """A credential or name, without the line break that a secrets file leaves on it."""
    if value is not None and not isinstance(value, str):
        raise ValueError(f"The option {name!r} must be text.")
    text = (value or "").strip()
    if required and not text:
        raise ValueError(f"The option {name!r} is required.")
    if not (text.isascii() and text.isprintable()):
        raise ValueError(f"The option {name!r} may hold only printable ASCII characters.")
    return text


def origin_option(name: str, value: object) -> URL:
    url = URL(option(name, value))
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password or url.query:
        raise ValueError(f"The option {name!r} must be an http(s) address without credentials or a query.")
    return url


def basic_auth(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"The option {name!r} must be True or False.")
    return value


def not_found() -> Evidence:
    return Evidence(Outcome.NO_NEWS, status="not_found")


class HttpProvider(Provider[MessageT]):
    """A subclass sets `send_url`, and writes `build` and `read_error`."""

    content_type: ClassVar[str] = "application/json"
    id_path: ClassVar[tuple[str, ...]] = ("id",)  # where a successful reply holds the provider's id
    send_url: URL

    def __init__(self, *, base_url: str, auth: Mapping[str, str], **common: Any) -> None:
        super().__init__(**common)
        self.base_url = origin_option("base_url", base_url)
        self.headers = {"User-Agent": "django-notifications", "Accept": "application/json", **auth}
        self.post_headers = {**self.headers, "Content-Type": self.content_type}
        self.transport = Transport(self.timeout)

    @abstractmethod
    def read_error(self, reply: Reply, document: Any) -> tuple[str, Cause | None]:
        """The provider's code for a refusal, and its cause if that says more than the HTTP status."""

    def send_headers(self, message: MessageT) -> Mapping[str, str]:
        if self.capabilities.key_window:
            return {**self.post_headers, "Idempotency-Key": message.reference}
        return self.post_headers

    def read_success(self, reply: Reply, document: Any) -> Evidence:
        return self.accepted_as(text_at(document, *self.id_path), reply)

    async def request(
        self,
        url: URL,
        headers: Mapping[str, str],
        payload: bytes | None = None,
        still_ours: Callable[[], bool] | None = None,
    ) -> Reply | Evidence:
        return await self.transport.request(url, headers, payload, still_ours)

    async def send(self, message: MessageT, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        reply = await self.request(self.send_url, self.send_headers(message), payload, still_ours)
        if isinstance(reply, Evidence):
            return reply
        read = self.read_success if 200 <= reply.status < 300 else self.read_failure
        return read(reply, _document(reply))

    def accepted_as(self, provider_id: str, reply: Reply) -> Evidence:
        if 0 < len(provider_id) <= 200 and provider_id.isprintable():
            return Evidence(Outcome.ACCEPTED, status=str(reply.status), provider_id=provider_id)
        return Evidence(Outcome.UNKNOWN, Cause.PROVIDER_DOWN, f"{reply.status}:unreadable", _detail(reply))

    def read_failure(self, reply: Reply, document: Any) -> Evidence:
        code, cause = self.read_error(reply, document)
        outcome = Outcome.REFUSED
        if reply.status >= 500 or reply.status in (302, 303, 408):
            outcome, cause = Outcome.UNKNOWN, Cause.PROVIDER_DOWN
        elif self.capabilities.key_window and (
            cause is Cause.KEY_CONFLICT or (reply.status == 409 and not cause)
        ):
            # An earlier request with this key has been taken, or is still running.
            outcome, cause = Outcome.UNKNOWN, cause or Cause.TEMPORARY
        return Evidence(
            outcome,
            cause or _CAUSE_BY_STATUS.get(reply.status, Cause.UNFAMILIAR),
            status_of(str(reply.status), code),
            _detail(reply),
            retry_after=_retry_after(reply),
        )

    async def fetch(self, url: URL, payload: bytes | None = None) -> dict[str, Any] | Evidence:
        """The JSON object at that address, or NO_NEWS with the reason."""
        reply = await self.request(url, self.headers if payload is None else self.post_headers, payload)
        if isinstance(reply, Evidence):
            failure = reply
        elif reply.status == 404:
            return not_found()
        elif reply.status != 200:
            failure = self.read_failure(reply, _document(reply))
        elif isinstance(document := _document(reply), dict):
            return document
        else:
            failure = Evidence(Outcome.NO_NEWS, Cause.PROVIDER_DOWN, "200:unreadable")
        failure.outcome = Outcome.NO_NEWS
        return failure

    async def probe(self, url: URL) -> Evidence:
        """For `check_credentials`: whether a harmless GET succeeds."""
        found = await self.fetch(url)
        if isinstance(found, dict):
            return Evidence(Outcome.ACCEPTED, status="200")
        return Evidence(Outcome.REFUSED, found.cause or Cause.ACCOUNT, found.status, found.detail)

    async def close(self) -> None:
        await self.transport.close()


def _document(reply: Reply) -> Any:
    try:
        return parse(reply.body) if reply.body else None
    except UnreadableInput:
        return None


def _detail(reply: Reply) -> str:
    return reply.body[:MAX_DETAIL_BYTES].decode(errors="replace")


def _retry_after(reply: Reply) -> float | None:
    # The reset headers come with every reply, and mean a wait only on a 429.
    resets = ("RateLimit-Reset", "X-RateLimit-Reset") if reply.status == 429 else ()
    for name in ("Retry-After", *resets):
        seconds = math.inf
        with suppress(ValueError):
            seconds = float(reply.headers.get(name, ""))
        if not seconds < 1e9:  # a date or an epoch, where others give a wait
            if (moment := time_at(reply.headers, name)) is None:
                continue
            seconds = moment.timestamp() - time.time()
        return min(max(seconds, 0.0), MAX_RETRY_AFTER)
    return None
